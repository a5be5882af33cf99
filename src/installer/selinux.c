#include "installer/selinux.h"

#include "base/pattern.h"
#include "base/system.h"
#include "base/tree.h"
#include "installer/store.h"

#define CONFIG_PATH "etc/selinux/config"
#define OURS "/" NODE_DATA_DIRECTORY "/"

/* With --modules both. A service may load a module only if it has the label of /usr/lib/modules. */
#define BOTH_FLAVORS "/" NODE_DATA_DIRECTORY "/modules"

/* No line's path is below another's, as releases of libselinux differ on which would count. */
static void add_equivalences(const struct sysroot *root, const char *driver, const char *below,
                             struct buffer *lines)
{
    const struct strings names =
        sysroot_list(root, arena_printf(root->arena, "%s%s", driver, below));

    list_each (name, &names) {
        const char *path = arena_printf(root->arena, "%s/%s", below, *name);
        if (starts_with(BOTH_FLAVORS, arena_printf(root->arena, "%s/", path)))
            add_equivalences(root, driver, path, lines);
        else if (text_equal(path, BOTH_FLAVORS))
            buffer_printf(lines, "/%s%s /usr/lib/modules\n", driver, path);
        else if (!starts_with(path, OURS) && !word_in(path + 1, RAN_MARK " " PACKAGE_MARK))
            buffer_printf(lines, "/%s%s %s\n", driver, path, path);
    }
}

static const char *contexts_directory(const struct sysroot *root)
{
    const char *policy =
        os_release_value(root->arena, sysroot_text(root, CONFIG_PATH), "SELINUXTYPE");

    return arena_printf(root->arena, "etc/selinux/%s/contexts/files", policy ? policy : "targeted");
}

int selinux_declare(const struct sysroot *root)
{
    struct arena *arena = root->arena;
    const char *directory = contexts_directory(root);
    const char *path = path_join(arena, directory, "file_contexts.subs"),
               *old = sysroot_text(root, path);
    const struct strings lines = text_split(arena, old, "\n"),
                         drivers = sysroot_list(root, STORE_DIRECTORY);
    autobuffer struct buffer text = {0};

    if (!sysroot_has(root, directory))
        return 0;
    list_each (line, &lines)
        if (!starts_with(*line, "/" STORE_DIRECTORY "/"))
            buffer_printf(&text, "%s\n", *line);
    list_each (driver, &drivers)
        if (sysroot_current_name(root))
            add_equivalences(root, path_join(arena, STORE_DIRECTORY, *driver), "", &text);
    return text_equal(old, buffer_text(&text)) ? 0
                                               : sysroot_write_text(root, path, buffer_text(&text));
}

static int add_stored(void *list, int parent_fd, const char *path, const struct stat *info)
{
    (void)parent_fd;
    (void)info;
    buffer_printf(list, OURS "%s\n", path);
    return 0;
}

/* The system's own files that an install rewrites. */
static struct strings indexes_of(const struct sysroot *root)
{
    struct strings paths = {0};

    list_add(root->arena, &paths, "/etc/ld.so.cache");
    list_add(root->arena, &paths,
             arena_printf(root->arena, "/%s/file_contexts.subs", contexts_directory(root)));
    list_each (kernel, &root->record.kernels) {
        const char *directory = path_join(root->arena, "/usr/lib/modules", *kernel);
        const struct strings names = sysroot_list(root, directory + 1);
        list_each (name, &names)
            if (text_matches(*name,
                             "^modules\\.(alias|dep|devname|softdep|symbols|weakdep|.*bin$)"))
                list_add(root->arena, &paths, path_join(root->arena, directory, *name));
    }
    return paths;
}

/* restorecon does nothing where the kernel has no SELinux, as on many hosts that build images. */
static const char *command_for(const struct sysroot *root, const char *options, const char *paths)
{
    return text_trim(root->arena,
                     root->is_live ? arena_printf(root->arena, "restorecon %s %s", options, paths)
                                   : arena_printf(root->arena, "setfiles %s /%s/file_contexts %s",
                                                  options, contexts_directory(root), paths));
}

/* Never with -R: others keep files in these directories too, and pods keep volumes near them. */
int selinux_command(const struct sysroot *root, const char **ret)
{
    const struct strings indexes = indexes_of(root);
    autoclose int fd = tree_open(root->fd, NODE_DATA_DIRECTORY, O_RDONLY | O_DIRECTORY);
    autobuffer struct buffer list = {0};

    *ret = NULL;
    if (!text_matches(sysroot_text(root, CONFIG_PATH), "^SELINUX=\"?(enforcing|permissive)"))
        return 0;
    if (root->record.files.count == 0 && !sysroot_current_name(root)) {
        *ret = command_for(root, "-i", strings_join(root->arena, &indexes, " "));
        return 0;
    }
    buffer_printf(&list, "%s\n", strings_join(root->arena, &indexes, "\n"));
    list_each (path, &root->record.directories)
        buffer_printf(&list, "/%s\n", *path);
    list_each (path, &root->record.files)
        buffer_printf(&list, "/%s\n", *path);
    list_each (path, &root->report.written)
        if (!starts_with(*path, STORE_DIRECTORY "/"))
            buffer_printf(&list, "/%s\n", *path);
    if (fd >= 0 && sysroot_has(root, STORE_DIRECTORY))
        TRY(tree_walk(fd, add_stored, &list));
    *ret = command_for(root, "-i -f /" WRITTEN_LIST, "");
    return sysroot_write_text(root, WRITTEN_LIST, list.data);
}
