/* Whether an artifact fits a root file system. */
#include <sys/statvfs.h>

#include "base/log.h"
#include "base/system.h"
#include "base/tree.h"
#include "installer/checks.h"
#include "protocol/other_drivers.h"

/* Returns 1 if the versions are the same. An extension may be staged for another. */
static int check_system(const struct sysroot *root, const struct plan *plan)
{
    const char *release = sysroot_text(
        root, sysroot_has(root, "etc/os-release") ? "etc/os-release" : "usr/lib/os-release");
    const char *id = os_release_value(root->arena, release, "ID");
    const char *version = os_release_value(root->arena, release, "VERSION_ID");

    if (!id)
        return fail(STATUS_TARGET,
                    "%s is not a root file system: it has no os-release file\nGive --root the "
                    "directory that holds the system's etc and usr.",
                    root->path);
    if (text_equal(id, plan->os_id) && !text_equal(version, plan->os_version) &&
        plan->is_extension) {
        log_warning("%s holds %s:%s; the extension is staged, and merges only once that is %s:%s",
                    root->path, id, version ? version : "unknown", id, plan->os_version);
        return 0;
    }
    if (!text_equal(id, plan->os_id) || !text_equal(version, plan->os_version))
        return fail(STATUS_TARGET,
                    "%s holds %s:%s, and the artifact is for %s:%s\nBuild one with the right --os.",
                    root->path, id, version ? version : "unknown", plan->os_id, plan->os_version);
    return 1;
}

static int check_architecture(const struct sysroot *root, const struct plan *plan)
{
    if (root->machine == 0)
        return fail(STATUS_TARGET, "cannot tell the architecture of %s: it has no readable /bin/sh",
                    root->path);
    if (root->machine != plan->arch->elf_machine)
        return fail(STATUS_TARGET,
                    "%s is not an %s system\nBuild an artifact with the right --arch.", root->path,
                    plan->arch->name);
    return 0;
}

/* The kernel looks for firmware below /lib, and the artifact puts it below /usr/lib. */
static int check_merged_usr(const struct sysroot *root)
{
    autoclose int top = tree_open(root->fd, "lib", O_PATH),
                  usr = tree_open(root->fd, "usr/lib", O_PATH);
    struct stat a, b;

    if (top < 0 || usr < 0 || fstat(top, &a) < 0 || fstat(usr, &b) < 0 || a.st_ino != b.st_ino)
        return fail(STATUS_TARGET,
                    "in %s, /lib is not a link to /usr/lib\nInstall the package usrmerge there.",
                    root->path);
    return 0;
}

static int check_other_drivers(const struct sysroot *root)
{
    const char *cure =
        other_driver_cure(&(struct module_root){root->arena, root->fd, .open = tree_open});

    return cure ? fail(STATUS_TARGET,
                       "%s has the distribution's NVIDIA driver\n%s, and install again.",
                       root->path, cure)
                : 0;
}

int plan_check(const struct sysroot *root, const struct plan *plan)
{
    const int is_current = check_system(root, plan);

    TRY(is_current);
    TRY(check_architecture(root, plan));
    TRY(check_merged_usr(root));
    TRY(check_other_drivers(root));
    return is_current;
}

static int fail_unserved(const struct sysroot *root, const struct situation *situation,
                         const struct plan *plan, const char *kernel)
{
    const char *which = text_equal(kernel, situation->kernels.running) ? "running" : "default";

    if (strings_contain(&plan->kernels, kernel) && policy_fail(situation, kernel) < 0)
        return fail(STATUS_TARGET,
                    "in %s, the %s kernel %s would have no driver: %s Or pass --force.", root->path,
                    which, kernel, error_text());
    return fail(STATUS_TARGET,
                "in %s, the %s kernel %s would have no driver; the artifact is for %s\n"
                "Build one with --kernel %s too, or pass --force.",
                root->path, which, kernel, strings_join(root->arena, &plan->kernels, ", "), kernel);
}

int plan_check_kernels(const struct sysroot *root, const struct situation *situation,
                       const struct plan *plan, const struct plan_options *options)
{
    const struct root_kernels *kernels = &situation->kernels;
    const char *next = options->minds_next_kernel ? kernels->next : NULL;
    bool has_kernel = false;

    if (kernels->doubt && next)
        log_note("%s is taken for the kernel that boots next, but %s", next, kernels->doubt);
    list_each (kernel, &kernels->installed) {
        const bool is_own = strings_contain(&plan->kernels, *kernel);
        has_kernel |= is_own;
        /* An extension replaces every other driver. */
        if (plan->is_extension ? is_own : policy_choose(situation, *kernel).driver != NULL)
            continue;
        if (!options->force && (text_equal(*kernel, kernels->running) || text_equal(*kernel, next)))
            return fail_unserved(root, situation, plan, *kernel);
        log_note("the kernel %s has no driver", *kernel);
    }
    if (!has_kernel && (!situation->store.current || kernels->installed.count == 0))
        log_warning(
            "%s has none of the artifact's kernels, such as %s; the driver loads with no other",
            root->path, plan->kernels.items[0]);
    return 0;
}

/* Nearly all goes to one directory. Each file may need a block for its end, and one for its link.
 */
int plan_check_space(const struct sysroot *root, const struct plan *plan,
                     const struct import *import)
{
    const char *directory = plan->is_extension ? EXTENSIONS_DIRECTORY : STORE_DIRECTORY;
    struct statvfs disk;

    while (!sysroot_has(root, directory))
        directory = path_parent(root->arena, directory);
    autoclose int fd = tree_open(root->fd, directory, O_PATH);
    if (fstatvfs(fd, &disk) < 0)
        return fail(STATUS_OTHER, "cannot tell the free space in %s: %m", root->path);
    const int64_t block = (int64_t)disk.f_frsize, room = (int64_t)disk.f_bavail * block;
    int64_t needed = import_size(import, block);
    list_each (planned, &plan->files)
        if (!planned->is_in_place)
            needed += planned->file.size + 2 * block;
    /* A file system with no set size, such as ramfs, says that it has no blocks. */
    if (disk.f_blocks == 0 || needed <= room)
        return 0;
    return fail(STATUS_OTHER,
                "the driver needs %s in %s, where %s is free; nothing was changed\n"
                "Free some space there. The installed driver stays beside the new one.",
                size_text(needed).text, path_join(root->arena, root->path, directory),
                size_text(room).text);
}
