#include "engine/build/matrix.h"

#include <fnmatch.h>

#define CHANGE_KEY "key"
#define CHANGE_SIGNATURE "signature"
#define CHANGE_COPY "copy"

static void compare(struct arena *arena, const struct identity *found,
                    const struct wanted_build *wanted, struct presence *presence)
{
    const char *signer = wanted->identity.signer;

    strings_each (change, identity_changes(arena, found, &wanted->identity))
        strings_add_once(arena, &presence->changes, change);
    if (found->build_id && !wanted->is_unsigned &&
        (!found->signer || (signer && !text_equal(signer, found->signer))))
        strings_add_once(arena, &presence->changes, CHANGE_KEY);
}

static bool mentions(struct arena *arena, const char *name, const char *word)
{
    const char *padded = arena_printf(arena, "-%s-", text_replace(arena, name, "+", "_"));

    return strstr(padded, arena_printf(arena, "-%s-", oci_tag_from(arena, word))) != NULL;
}

/* Names and tags have the driver's version and the kernel's release, so the others tell. */
static void explain_absence(struct arena *arena, const struct strings *others,
                            const struct lock *lock, struct presence *ret)
{
    const char *release = lock->kernels.items[lock->kernels.count - 1].release;
    bool has_driver = false, has_kernel = false, has_pair = false;

    list_each (name, others) {
        autoarena struct arena scratch = {0};
        const bool driver = mentions(&scratch, *name, lock->driver_version);
        const bool kernel = mentions(&scratch, *name, release);
        has_driver |= driver;
        has_kernel |= kernel;
        has_pair |= driver && kernel && lock->kernels.count == 1;
    }
    ret->is_absent = true;
    ret->changes = text_split(arena,
                              has_pair     ? "setting"
                              : has_driver ? "kernel"
                              : has_kernel ? "driver"
                                           : "kernel driver",
                              " ");
    ret->reason = has_pair     ? "new setting or architecture"
                  : has_driver ? "new kernel for this driver"
                  : has_kernel ? "new driver for this kernel"
                               : "new kernel and driver";
}

static void conclude(struct arena *arena, bool is_whole, bool is_signed, struct presence *presence)
{
    if (presence->changes.count > 0) {
        presence->reason =
            arena_printf(arena, "new %s", strings_join(arena, &presence->changes, ", "));
    } else if (!is_whole) {
        list_add(arena, &presence->changes, CHANGE_COPY);
        presence->reason = "the earlier copy is damaged or incomplete";
    } else if (!is_signed) {
        list_add(arena, &presence->changes, CHANGE_SIGNATURE);
        presence->reason = "no signature in the registry";
    }
}

/* A file that cannot be read is just not intact. */
static bool is_intact(struct arena *arena, const char *directory, const char *name,
                      const char *checksums)
{
    const char *path = path_join(arena, directory, name);
    autoclose int fd = file_open(path);
    struct hash hash;

    return fd >= 0 && sha256_of_file(fd, path, &hash) == 0 &&
           strstr(checksums, arena_printf(arena, "%s  %s\n", hash.hex, name));
}

/* The first name that matches, else the pattern itself. */
static const char *find_name(const struct strings *names, const char *pattern)
{
    return list_lookup(name, names, fnmatch(pattern, *name, 0) == 0, *name) ?: pattern;
}

static void compare_file(struct arena *arena, const char *directory, const char *name,
                         const struct wanted_build *wanted, struct presence *presence)
{
    const char *sbom = file_text(arena, arena_printf(arena, "%s/%s" SBOM_SUFFIX, directory, name));
    const struct identity found = sbom_identity(arena, sbom);

    /* A part's package has no build id, and its name says all. */
    if (found.build_id || !starts_with(name, PACKAGE_NAME_START))
        compare(arena, &found, wanted, presence);
}

int presence_in_directory(struct arena *arena, const char *directory,
                          const struct wanted_build *wanted, struct presence *ret)
{
    autoclose int directory_fd = tree_open_root(directory);
    const char *checksums = tree_text(arena, directory_fd, CHECKSUMS_NAME);
    const struct strings others = tree_list(arena, directory_fd, ".");
    bool is_whole = true, has_any = false;

    *ret = (struct presence){0};
    list_each (pattern, &wanted->names) {
        const char *name = strchr(*pattern, '?') ? find_name(&others, *pattern) : *pattern;
        const char *sbom = arena_printf(arena, "%s" SBOM_SUFFIX, name);
        has_any |= !starts_with(name, PACKAGE_NAME_START) &&
                   (strings_contain(&others, name) || strings_contain(&others, sbom));
        if (is_intact(arena, directory, sbom, checksums) &&
            is_intact(arena, directory, name, checksums))
            compare_file(arena, directory, name, wanted, ret);
        else
            is_whole = false;
    }
    /* Another build's packages have other names, and its metapackage tells how it differs. */
    list_each (pattern, &wanted->metapackages) {
        const char *name = find_name(&others, *pattern);
        has_any |= is_whole || name != *pattern;
        if (!is_whole && strings_contain(&others, arena_printf(arena, "%s" SBOM_SUFFIX, name)))
            compare_file(arena, directory, name, wanted, ret);
    }
    if (has_any)
        conclude(arena, is_whole, true, ret);
    else
        explain_absence(arena, &others, wanted->lock, ret);
    return interrupt_check();
}

void presence_in_repository(struct arena *arena, const struct repository *repository,
                            const struct format *format, const struct wanted_build *wanted,
                            struct presence *ret)
{
    const struct lock *lock = wanted->lock;
    const struct parts parts = parts_of(arena, lock, format);
    struct manifest manifest = {.format = format,
                                .lock = *lock,
                                .ids = wanted->identity.ids,
                                .build_id = wanted->identity.build_id};
    bool is_whole = repository->has_whole_metadata, has_any = false;

    *ret = (struct presence){0};
    list_each (part, &parts) {
        if (part->kind != PART_META && part->kind != PART_RELEASE)
            continue;
        manifest.part = *part;
        const struct native_package own = native_package_of(arena, &manifest, 0);
        const struct listed_package *latest =
            repository_latest(repository, own.name, own.arch, own.version);
        is_whole &= latest && (latest->is_retired ||
                               (latest->is_indexed && repository_can_serve(repository, latest)));
        if (!latest)
            continue;
        has_any = true;
        compare(arena, &latest->identity, wanted, ret);
        if (strtoll(latest->revision, NULL, 10) < lock->package_revision)
            strings_add_once(arena, &ret->changes, "setting");
        manifest.signer_sha256 = latest->identity.signer;
    }
    /* A metapackage depends on the newest kernel's modules alone. */
    list_each (kernel, &lock->kernels) {
        manifest.part = (struct part){PART_MODULES, kernel->release};
        const struct listed_package *modules = repository_latest(
            repository, native_package_of(arena, &manifest, 0).name, lock->arch, NULL);
        is_whole &= !modules || modules->is_intact || modules->is_retired;
    }
    const struct strings others =
        strings_select(arena, package, &repository->packages, package->kind == PART_RELEASE,
                       arena_printf(arena, "%s-%s", package->driver, package->kernel));
    if (has_any)
        conclude(arena, is_whole, true, ret);
    else
        explain_absence(arena, &others, lock, ret);
}

int presence_in_registry(struct registry *registry, const struct strings *tags,
                         const struct wanted_build *wanted, struct presence *ret)
{
    size_t found = 0;
    int is_signed = 1;

    *ret = (struct presence){0};
    list_each (tag, &wanted->names) {
        struct tag_state state;
        TRY(tag_read(registry, *tag, &state));
        const struct tag_member *member = tag_find(&state, wanted->lock->arch);
        if (!member)
            continue;
        const struct identity identity = member_identity(registry->arena, member);
        found++;
        compare(registry->arena, &identity, wanted, ret);
        if (wanted->needs_evidence && is_signed && ret->changes.count == 0)
            is_signed = TRY(evidence_is_signed(registry, state.digest, wanted->certificate));
    }
    if (found > 0)
        conclude(registry->arena, found == wanted->names.count, is_signed, ret);
    else
        explain_absence(registry->arena, tags, wanted->lock, ret);
    return 0;
}
