#include <sys/statvfs.h>

#include "installer/store.h"

/* The host's depmod, on another root. */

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

static int copy_index_file(const struct sysroot *root, int fd, const char *directory,
                           const char *name)
{
    automapping struct mapping content = {0};

    TRY(tree_map(fd, name, &content));
    const struct root_file file = {.path = path_join(root->arena, directory, name),
                                   .mode = 0644,
                                   .size = (int64_t)content.size};
    return sysroot_put(root, &file, content.data);
}

/* A package's script may run with no /proc, and its root is the running one. */
static int link_entries(const struct sysroot *root, const char *path, int copy_fd)
{
    const char *directory = root->is_live ? path_join(root->arena, "/", path) : "/proc/self/fd/3";

    strings_each (name, root_list(root, path))
        if (symlinkat(path_join(root->arena, directory, name), copy_fd, name) < 0)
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
    autoclose int base_fd = TRY(tree_open_root(base));
    autoclose int copy_fd = TRY(tree_make_directories(base_fd, path));
    TRY(link_entries(root, path, copy_fd));
    /* Some builds of kmod look below /usr. */
    if (symlinkat(".", base_fd, "usr") < 0)
        return fail(STATUS_OTHER, "cannot create a link in %s: %m", base);
    TRY(process_expect_of(arena,
                          (struct process){.argv = TEXTS(depmod, "--basedir", base, "--", release),
                                           .extra_fd = modules_fd,
                                           .prepare = use_system_umask},
                          NULL));
    strings_each (name, tree_list(arena, copy_fd, "."))
        if (!tree_link(arena, copy_fd, name))
            TRY(copy_index_file(root, copy_fd, path, name));
    return 0;
}

/* Giving the drivers in the store, and all else that nvbuild writes, their SELinux labels. */

#define CONFIG_PATH "etc/selinux/config"
#define OURS "/" NODE_DATA_DIRECTORY "/"

/* With --modules both. A service may load a module only if it has the label of /usr/lib/modules. */
#define BOTH_FLAVORS "/" NODE_DATA_DIRECTORY "/modules"

/* No line's path is below another's, as releases of libselinux differ on which would count. */
static void add_equivalences(const struct sysroot *root, const char *driver, const char *below,
                             struct buffer *lines)
{
    strings_each (name, root_list(root, arena_printf(root->arena, "%s%s", driver, below))) {
        const char *path = arena_printf(root->arena, "%s/%s", below, name);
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
    const char *policy = os_release_value(root->arena, root_text(root, CONFIG_PATH), "SELINUXTYPE");

    return arena_printf(root->arena, "etc/selinux/%s/contexts/files", policy ?: "targeted");
}

/*
 * Has the root's policy label each stored file as it labels that file's usual place. These are the
 * lines that `semanage fcontext --equal` writes, so they outlast a relabeling and a policy update.
 */
static int selinux_declare(const struct sysroot *root)
{
    struct arena *arena = root->arena;
    const char *directory = contexts_directory(root);
    const char *path = path_join(arena, directory, "file_contexts.subs"),
               *old = root_text(root, path);
    autobuffer struct buffer text = {0};

    if (!root_has(root, directory))
        return 0;
    strings_each (line, text_split(arena, old, "\n"))
        if (!starts_with(line, "/" STORE_DIRECTORY "/"))
            buffer_printf(&text, "%s\n", line);
    strings_each (driver, root_list(root, STORE_DIRECTORY))
        if (sysroot_current_name(root))
            add_equivalences(root, path_join(arena, STORE_DIRECTORY, driver), "", &text);
    return text_equal(old, buffer_text(&text)) ? 0
                                               : sysroot_write_text(root, path, buffer_text(&text));
}

/* The system's own files that an install rewrites. */
static struct strings indexes_of(const struct sysroot *root)
{
    struct strings paths = strings_of(root->arena, "/etc/ld.so.cache");
    strings_printf(root->arena, &paths, "/%s/file_contexts.subs", contexts_directory(root));
    list_each (kernel, &root->record.kernels) {
        const char *directory = path_join(root->arena, "/usr/lib/modules", *kernel);
        strings_each (name, root_list(root, directory + 1))
            if (text_matches(name, "^modules\\.(alias|dep|devname|softdep|symbols|weakdep|.*bin$)"))
                list_add(root->arena, &paths, path_join(root->arena, directory, name));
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

/* Sets `ret` to the command that relabels what nvbuild has written and nothing else, or to NULL if
 * the root does not use SELinux. Never with -R: others keep files in these directories too, and
 * pods keep volumes near them. */
static int selinux_command(const struct sysroot *root, const char **ret)
{
    const struct strings indexes = indexes_of(root);
    autoclose int fd = tree_open(root->fd, NODE_DATA_DIRECTORY, O_RDONLY | O_DIRECTORY);
    autobuffer struct buffer list = {0};
    struct tree_entries stored = {0};

    *ret = NULL;
    if (!text_matches(root_text(root, CONFIG_PATH), "^SELINUX=\"?(enforcing|permissive)"))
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
    if (fd >= 0 && root_has(root, STORE_DIRECTORY))
        TRY(tree_scan(root->arena, fd, &stored));
    list_each (entry, &stored)
        buffer_printf(&list, OURS "%s\n", entry->path);
    *ret = command_for(root, "-i -f /" WRITTEN_LIST, "");
    return sysroot_write_text(root, WRITTEN_LIST, list.data);
}

#define MODPROBE_FILE "modprobe.d/nvbuild.conf"

static int run(const struct sysroot *root, const char *package, const char **argv)
{
    TRY(program_require(root->arena, argv[0], package, &argv[0]));
    return process_expect_of(root->arena,
                             (struct process){.argv = argv, .prepare = use_system_umask}, NULL);
}

/* For a program that must be the root's own: runs it on the live system, else reports it. */
static int run_or_report(struct sysroot *root, const char *command)
{
    struct strings argv = text_split(root->arena, command, " ");

    if (root->is_live && root->is_dry_run)
        return 0;
    if (root->is_live)
        return run(root, argv.items[0], argv.items);
    strings_printf(root->arena, &root->report.commands, "chroot %s %s", root->path, command);
    return 0;
}

int sysroot_update_indexes(const struct sysroot *root)
{
    if (root->is_dry_run)
        return 0;
    list_each (kernel, &root->record.kernels)
        if (kernel_is_installed(root->fd, *kernel))
            TRY(depmod_run(root, *kernel));
    /* This host's ldconfig would pass over every library; the agent runs the node's own at boot. */
    if (root->machine != arch_host()->elf_machine)
        return 0;
    /* -X: the artifact has its own links. With -r, ldconfig keeps to the root by itself. */
    return run(root, "libc-bin", TEXTS("ldconfig", "-X", "-r", root->path));
}

/* Such a system brings its initramfs and its labels in its image, and must not remake them. */
static bool is_image_based(const struct sysroot *root)
{
    struct statvfs usr;

    return root->is_live && (root_has(root, "run/ostree-booted") ||
                             (!root_has(root, "usr/bin/rpm") && !root_has(root, "usr/bin/dpkg") &&
                              statvfs("/usr", &usr) == 0 && (usr.f_flag & ST_RDONLY)));
}

int sysroot_reload_units(struct sysroot *root)
{
    return root->is_live && root_has(root, "run/systemd/system")
               ? run_or_report(root, "systemctl daemon-reload")
               : 0;
}

/* The initramfs has its own copy of modprobe.d, and would load nouveau. Of ours it has no more. */
static int update_initramfs(struct sysroot *root)
{
    const char *basis = arena_printf(root->arena, "%s%s", root_text(root, "usr/lib/" MODPROBE_FILE),
                                     root_text(root, "etc/" MODPROBE_FILE));
    const char *command = root_has(root, "usr/sbin/update-initramfs") ? "update-initramfs -u -k all"
                          : root_has(root, "usr/bin/dracut") && !is_image_based(root)
                              ? "dracut --force --regenerate-all"
                              : NULL;

    if (!command || (*basis && text_equal(basis, root_text(root, INITRAMFS_BASIS))))
        return 0;
    TRY(run_or_report(root, command));
    return root->is_live ? sysroot_write_text(root, INITRAMFS_BASIS, basis) : 0;
}

int sysroot_integrate(struct sysroot *root)
{
    const char *relabeling;

    TRY(selinux_declare(root));
    TRY(selinux_command(root, &relabeling));
    if (relabeling && !is_image_based(root))
        TRY(run_or_report(root, relabeling));
    TRY(sysroot_reload_units(root));
    return update_initramfs(root);
}
