#include "installer/sysroot.h"

const char *module_load_mark(struct arena *arena, const char *root, const char *module)
{
    struct stat info = {0};

    stat(arena_printf(arena, "%s/sys/module/%s", root, module), &info);
    return arena_printf(arena, "%llu:", (unsigned long long)info.st_ino);
}

struct loaded_build loaded_read(struct arena *arena, const char *root)
{
    const char *text = file_text(arena, path_join(arena, root, LOADED_FILE));
    const char *rest = after_prefix(text, module_load_mark(arena, root, "nvidia"));
    const struct strings words = text_split(arena, rest ?: "", " \n");
    return words.count > 0 ? (struct loaded_build){words.items[0], words.items[1]}
                           : (struct loaded_build){0};
}

int loaded_note(struct arena *arena, const char *root, struct loaded_build build)
{
    const char *mark = module_load_mark(arena, root, "nvidia"),
               *path = path_join(arena, root, LOADED_FILE);
    const struct loaded_build noted = loaded_read(arena, root);

    if (text_equal(mark, "0:") || !build.modules_id ||
        (text_equal(noted.modules_id, build.modules_id) &&
         text_equal(noted.build_id, build.build_id)))
        return 0;
    const char *text =
        arena_printf(arena, "%s%s %s\n", mark, build.modules_id, build.build_id ?: "");
    TRY(make_directories(path_parent(arena, path), 0755));
    return file_write(path, 0644, text, strlen(text));
}
