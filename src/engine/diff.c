#include "engine/artifacts.h"

struct fact {
    const char *topic, *name, *value;
    const char *sha256; /* tells two of one value apart; may be NULL */
};

struct side {
    struct arena *arena;
    struct manifest manifest; /* of a lock, only `lock` is set */
    LIST(struct fact) facts;
};

/* A lock is JSON, which no artifact's file starts like. */
static bool is_lock(const char *path)
{
    autoclose int fd = file_open(path);
    char start[64] = "";

    return fd >= 0 && pread(fd, start, sizeof(start) - 1, 0) > 0 &&
           start[strspn(start, "\xef\xbb\xbf \t\r\n")] == '{';
}

static int open_side(const struct pull_options *remote, const char *path, struct side *side)
{
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    const char *digest;

    if (is_reference(side->arena, path))
        return catalog_inspect(side->arena, remote, path, &side->manifest, &digest);
    if (is_lock(path))
        return lock_read(side->arena, path, &side->manifest.lock);
    TRY(artifact_open(side->arena, path, ARTIFACT_METADATA, &artifact));
    side->manifest = artifact.manifest;
    return 0;
}

static void add(struct side *side, struct fact fact)
{
    if (fact.value && *fact.value)
        list_add(side->arena, &side->facts, fact);
}

static void add_value(struct side *side, const char *topic, const char *name, const char *value)
{
    add(side, (struct fact){topic, name, value, NULL});
}

static void add_request(struct side *side)
{
    const struct lock *lock = &side->manifest.lock;
    struct arena *arena = side->arena;
    const struct strings formats = formats_names(arena, &lock->formats);

    struct strings kernels = strings_map(arena, kernel, &lock->kernels, kernel->release);
    add(side, (struct fact){"driver", NULL, lock->driver_version, lock_driver(lock)->blob.sha256});
    add_value(side, "os", NULL, arena_printf(arena, "%s:%s", lock->os_id, lock->os_version));
    add_value(side, "arch", NULL, lock->arch->name);
    add_value(side, "kernels", NULL, strings_join(arena, &kernels, ", "));
    add_value(side, "modules", NULL, flavors_name(lock->modules));
    add_value(side, "profile", NULL, profile_name(lock->profile));
    add_value(side, "formats", NULL, strings_join(arena, &formats, ", "));
    add_value(side, "gpus", NULL, strings_join(arena, &lock->gpus, ", "));
    add_value(side, "options", "stock-build", lock->stock_build ? "on" : NULL);
    add_value(side, "options", "btf", lock->btf ? "on" : NULL);
    add_value(side, "options", "debug-symbols", lock->debug_symbols ? "on" : NULL);
    add_value(side, "options", "verity", lock->verity ? "on" : NULL);
    add_value(side, "options", "package-revision",
              lock->package_revision
                  ? arena_printf(arena, "%lld", (long long)lock->package_revision)
                  : NULL);
    list_each (setting, &lock->settings)
        add_value(side, "settings", setting->key, *setting->value ? setting->value : "(empty)");
    list_each (patch, &lock->patches)
        add(side, (struct fact){"patches", patch->name, flavors_name(patch->flavor ?: FLAVORS_BOTH),
                                text_id(arena, patch->text)});
    list_each (input, &lock->inputs) {
        const bool is_component = component_find(input->role) != NULL;
        if (input != lock_driver(lock))
            add(side, (struct fact){is_component ? "components" : input->role,
                                    is_component     ? input->role
                                    : input->package ? input->package
                                                     : input->blob.name,
                                    input->version, input->blob.sha256});
    }
}

/* So that a file keeps its name from one driver, and from one kernel, to the next. */
static const char *general_path(const struct side *side, const struct manifest_file *file)
{
    const struct lock *lock = &side->manifest.lock;
    const char *path = text_replace(side->arena, file->path, lock->driver_version, "VERSION");

    return file->kernel && lock->kernels.count == 1
               ? text_replace(side->arena, path, file->kernel, "KERNEL")
               : path;
}

static void add_result(struct side *side)
{
    const struct manifest *manifest = &side->manifest;
    struct arena *arena = side->arena;
    const struct strings fixes = manifest_fixes(arena, manifest);
    struct strings compilers = {0};

    list_each (kernel, &manifest->kernels)
        strings_add_once(arena, &compilers, kernel->compiler);
    add_value(side, "format", NULL, manifest->format->name);
    add(side, (struct fact){"signer", NULL, manifest->signer_subject, manifest->signer_sha256});
    add_value(side, "compiler", NULL, strings_join(arena, &compilers, ", "));
    add_value(side, "fixes", NULL, strings_join(arena, &fixes, ", "));
    add_value(side, "nvbuild", NULL, manifest->nvbuild_version);
    list_each (file, &manifest->files)
        add(side, (struct fact){"files", general_path(side, file),
                                file->target
                                    ?: arena_printf(arena, "%04o, %s", (unsigned)file->mode,
                                                    size_text(file->size).text),
                                file->sha256});
}

static const struct fact *counterpart(const struct side *side, const struct fact *wanted)
{
    const struct fact *found = NULL;

    /* The buildroots of two kernels may have two versions of one package. */
    list_each (fact, &side->facts)
        if (text_equal(fact->topic, wanted->topic) && text_equal(fact->name, wanted->name) &&
            (!found || text_equal(fact->sha256, wanted->sha256)))
            found = fact;
    return found;
}

static void compare(struct arena *arena, const struct fact *a, const struct fact *b,
                    struct differences *ret)
{
    struct difference difference = {a->topic, a->name, a->value, b ? b->value : NULL};

    if (b && text_equal(a->value, b->value)) {
        if (text_equal(a->sha256, b->sha256) || !a->sha256 || !b->sha256)
            return;
        difference.a = arena_printf(arena, "%s (%.8s)", a->value, a->sha256);
        difference.b = arena_printf(arena, "%s (%.8s)", b->value, b->sha256);
    }
    list_add(arena, ret, difference);
}

int diff_run(struct arena *arena, const struct pull_options *remote, const char *a_path,
             const char *b_path, struct differences *ret)
{
    struct side sides[] = {{.arena = arena}, {.arena = arena}}, *a = &sides[0], *b = &sides[1];
    struct strings topics = {0};

    TRY(open_side(remote, a_path, a));
    TRY(open_side(remote, b_path, b));
    for (struct side *side = a; side <= b; side++) {
        add_request(side);
        if (a->manifest.format && b->manifest.format)
            add_result(side);
        list_each (fact, &side->facts)
            strings_add_once(arena, &topics, fact->topic);
    }
    *ret = (struct differences){0};
    list_each (topic, &topics) {
        list_each (fact, &a->facts)
            if (text_equal(fact->topic, *topic))
                compare(arena, fact, counterpart(b, fact), ret);
        list_each (fact, &b->facts)
            if (text_equal(fact->topic, *topic) && !counterpart(a, fact))
                list_add(arena, ret,
                         (struct difference){fact->topic, fact->name, NULL, fact->value});
    }
    return 0;
}
