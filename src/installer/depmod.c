#include "installer/depmod.h"

#include "base/process.h"
#include "base/tree.h"

int use_system_umask(const void *unused)
{
    (void)unused;
    umask(022);
    return 0;
}

static void remove_directory(char **path)
{
    if (*path)
        tree_remove(AT_FDCWD, *path);
}

struct index_copy {
    const struct sysroot *root;
    const char *directory;
};

static int copy_index_file(void *context, int parent_fd, const char *name, const struct stat *info)
{
    const struct index_copy *copy = context;
    automapping struct mapping content = {0};

    if (!S_ISREG(info->st_mode))
        return 0;
    autoclose int fd = tree_open_file(parent_fd, name, O_RDONLY);
    TRY(fd);
    TRY(mapping_open_whole(&content, fd, name));
    const struct root_file file = {.path = path_join(copy->root->arena, copy->directory, name),
                                   .mode = 0644,
                                   .size = (int64_t)content.size};
    return sysroot_put(copy->root, &file, content.data);
}

/* A package's script may run with no /proc, and its root is the running one. */
static int link_entries(const struct sysroot *root, const char *path, int copy_fd)
{
    const char *directory = root->is_live ? path_join(root->arena, "/", path) : "/proc/self/fd/3";
    const struct strings names = sysroot_list(root, path);

    list_each (name, &names)
        if (symlinkat(path_join(root->arena, directory, *name), copy_fd, *name) < 0)
            return fail(STATUS_OTHER, "cannot create a link in %s: %m", temporary_directory());
    return 0;
}

/*
 * depmod works on a directory of links to the kernel's entries. In the root itself it would follow
 * links onto the host, leave a cut index on a full disk, and rename without syncing, after which a
 * power cut leaves XFS with an empty one.
 */
int depmod_run(const struct sysroot *root, const char *release)
{
    struct arena *arena = root->arena;
    const char *path = path_join(arena, "lib/modules", release), *depmod;
    autoclose int modules_fd = tree_open(root->fd, path, O_RDONLY | O_DIRECTORY);

    if (modules_fd < 0)
        return fail(STATUS_INPUT, "cannot open the directory %s: %m", path);
    TRY(program_require(arena, "depmod", "kmod", &depmod));
    scoped(remove_directory) char *base =
        mkdtemp(arena_printf(arena, "%s/nvbuild-XXXXXX", temporary_directory()));
    if (!base)
        return fail(STATUS_OTHER, "cannot create a directory in %s: %m", temporary_directory());
    autoclose int base_fd = tree_open_root(base);
    TRY(base_fd);
    autoclose int copy_fd = tree_make_directories(base_fd, path);
    TRY(copy_fd);
    TRY(link_entries(root, path, copy_fd));
    /* Some builds of kmod look below /usr. */
    if (symlinkat(".", base_fd, "usr") < 0)
        return fail(STATUS_OTHER, "cannot create a link in %s: %m", base);
    TRY(process_expect_of(
        arena,
        (struct process){.argv = (const char *[]){depmod, "--basedir", base, "--", release, NULL},
                         .extra_fd = modules_fd,
                         .prepare = use_system_umask},
        NULL));
    return tree_walk(copy_fd, copy_index_file, &(struct index_copy){root, path});
}
