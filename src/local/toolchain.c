#include "local/toolchain.h"

#include "base/tree.h"
#include "local/directory.h"

/* Of a root file system, a compile needs none of these. */
static const char unused_in_root[] = "boot build dev home media mnt proc root run src sys tmp var";

static bool root_has(int fd, const char *path)
{
    autoclose int found = tree_open(fd, path, O_PATH);

    return found >= 0;
}

int toolchain_import(struct arena *arena, const struct cache *cache, const char *directory,
                     struct lock_input *ret)
{
    struct directory_copy copy = {0};
    struct strings names;
    const char *top;

    TRY(directory_find(arena, "toolchain", directory, &top));
    autoclose int fd = tree_open_root(top);
    TRY(fd);
    bool is_root = root_has(fd, "usr/bin/env") && root_has(fd, "bin/sh");
    if (!is_root && !root_has(fd, "bin"))
        return fail(STATUS_INPUT,
                    "--toolchain %s has neither bin/ nor /usr/bin/env\n"
                    "Name a compiler's prefix, or the root of the image that built the kernel.",
                    directory);
    TRY(directory_list(arena, fd, top, &names));
    copy.top = is_root ? NULL : top;
    list_each (name, &names)
        if (is_root && !word_in(*name, unused_in_root))
            list_add(arena, &copy.parts,
                     (struct directory_part){path_join(arena, top, *name), *name, NULL});
    if (!is_root)
        list_add(arena, &copy.parts, (struct directory_part){top, TOOLCHAIN_DIR, NULL});
    *ret = (struct lock_input){
        .blob = {.name = "toolchain"}, .role = INPUT_TOOLCHAIN, .version = "local"};
    TRY(directory_import(arena, cache, &copy, ret));
    return is_root;
}
