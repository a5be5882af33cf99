#include "import/import.h"

static bool has(struct arena *arena, const char *directory, const char *name)
{
    return access(path_join(arena, directory, name), F_OK) == 0;
}

/* Reads a text file, less a byte order mark and with Unix line ends. Returns 1 if it changed. */
static int read_plain(struct arena *arena, const char *path, const char **ret)
{
    autobuffer struct buffer content = {0};

    TRY(file_read(path, DOCUMENT_SIZE_LIMIT, &content));
    const char *text = buffer_text(&content);
    if (strlen(text) != content.size)
        return fail(STATUS_INPUT, "%s is not plain text\nSave it as UTF-8.", path);
    const char *line_end = strchr(text, '\n') ? "\r\n" : "\r";
    *ret = arena_strdup(arena, text_replace(arena, after_byte_order_mark(text), line_end, "\n"));
    return !text_equal(*ret, text);
}

static int amend_dkms_conf(struct arena *arena, const char *place, struct directory_copy *copy)
{
    const char *text;
    int changed = read_plain(arena, path_join(arena, copy->top, "dkms.conf"), &text);

    if (changed > 0)
        copy->amended =
            (struct directory_part){.to = path_join(arena, place, "dkms.conf"), .text = text};
    return changed;
}

static int import_module(struct arena *arena, const struct cache *cache, const char *directory,
                         const struct lock *lock, struct lock_inputs *inputs)
{
    struct lock_input input = {.role = INPUT_EXTRA_MODULE, .version = "local"};
    struct directory_copy copy = {.skip_objects = true, .keep_prebuilt = true};

    TRY(directory_find(arena, "extra-module", directory, &copy.top));
    if (!has(arena, copy.top, "dkms.conf") && !has(arena, copy.top, "Kbuild") &&
        !has(arena, copy.top, "Makefile"))
        return fail(STATUS_INPUT,
                    "--extra-module %s has no dkms.conf, Kbuild or Makefile\nName the directory of "
                    "the module's source.",
                    directory);
    /* It becomes part of a path that make sees. */
    char *name = arena_strdup(arena, path_name(copy.top));
    for (char *c = name; *c; c++)
        if (!text_is_word((char[]){'a', *c, '\0'} + (c == name)))
            *c = 'x';
    input.blob.name = path_join(arena, INPUT_EXTRA_MODULE, name);
    if (list_any(other, inputs, text_equal(other->blob.name, input.blob.name)))
        return fail(STATUS_USAGE, "two directories of --extra-module are named %s\nRename one.",
                    name);
    const char *place = path_join(arena, EXTRA_MODULES_DIR, name);
    list_add(arena, &copy.parts, (struct directory_part){copy.top, place, NULL});
    if (has(arena, copy.top, "dkms.conf"))
        TRY(amend_dkms_conf(arena, place, &copy));
    TRY(directory_import(arena, cache, &copy, &input));
    const struct lock_input *locked = lock ? inputs_find(&lock->inputs, input.blob.name) : NULL;
    if (locked && !text_equal(locked->blob.sha256, input.blob.sha256)) {
        /* An older lock hashes the directory with no object file, and dkms.conf as it is. */
        copy.keep_prebuilt = false;
        copy.amended = (struct directory_part){0};
        TRY(directory_import(arena, cache, &copy, &input));
    }
    log_line("extra", "%s, from %s", name, directory);
    list_add(arena, inputs, input);
    return 0;
}

static int import_symvers(struct arena *arena, const struct cache *cache, const char *path,
                          struct lock_inputs *inputs)
{
    struct lock_input input = {
        .blob = {.name = INPUT_SYMVERS}, .role = INPUT_SYMVERS, .version = "local"};
    struct directory_copy copy = {0};
    const char *text;

    TRY(read_plain(arena, path, &text));
    if (!text_matches(text, "^0x[0-9a-f]+\t[A-Za-z0-9_]+\t[^\t]+\tEXPORT_"))
        return fail(STATUS_INPUT,
                    "--symvers %s is not a Module.symvers\nAn OFED stack keeps its own below "
                    "/usr/src/ofa_kernel.",
                    path);
    if (!strstr(text, "\tib_register_peer_memory_client\t"))
        log_warning("%s has no ib_register_peer_memory_client, so nvidia-peermem will not load",
                    path);
    list_add(arena, &copy.parts, (struct directory_part){.to = SYMVERS_PATH, .text = text});
    TRY(directory_import(arena, cache, &copy, &input));
    list_add(arena, inputs, input);
    return 0;
}

int companions_import(struct arena *arena, const struct cache *cache, const struct request *request,
                      const struct lock *lock, struct lock_inputs *ret)
{
    *ret = (struct lock_inputs){0};
    list_each (directory, &request->extra_modules)
        TRY(import_module(arena, cache, *directory, lock, ret));
    if (request->symvers && request->kernels.count > 1)
        return fail(STATUS_USAGE,
                    "--symvers holds the symbols for one kernel\nRun one build for each.");
    return request->symvers ? import_symvers(arena, cache, request->symvers, ret) : 0;
}

struct strings companions_packages(struct arena *arena, const struct target *target,
                                   const struct arch *runs_on, const struct request *request)
{
    struct strings packages = {0};

    list_each (directory, &request->extra_modules) {
        strings_merge(arena, &packages, &target->os->extra_module_packages);
        if (target->arch != runs_on)
            list_each (name, &target->os->cross.extra_module_packages)
                strings_add_once(arena, &packages, target_expand(arena, target, *name));
        if (has(arena, *directory, "CMakeLists.txt"))
            strings_add_once(arena, &packages, "cmake");
    }
    return packages;
}
