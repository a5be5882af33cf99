/* The host's tools, run on a root file system. Nothing from an offline root is executed. */
#include <sys/statvfs.h>

#include "base/arch.h"
#include "base/pattern.h"
#include "base/process.h"
#include "base/system.h"
#include "base/tree.h"
#include "installer/depmod.h"
#include "installer/sysroot.h"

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

    if (root->is_live)
        return run(root, argv.items[0], argv.items);
    list_add(root->arena, &root->report.commands,
             arena_printf(root->arena, "chroot %s %s", root->path, command));
    return 0;
}

static int update_indexes(const struct sysroot *root)
{
    list_each (kernel, &root->record.kernels)
        if (sysroot_has(root, arena_printf(root->arena, "lib/modules/%s/modules.order", *kernel)))
            TRY(depmod_run(root->arena, root->fd, *kernel));
    /* This host's ldconfig would pass over every library; the agent runs the node's own at boot. */
    if (root->machine != arch_host()->elf_machine)
        return 0;
    /* -X: the artifact has its own links. With -r, ldconfig keeps to the root by itself. */
    return run(root, "libc-bin", (const char *[]){"ldconfig", "-X", "-r", root->path, NULL});
}

/* Such a system brings its initramfs and its labels in its image, and must not remake them. */
static bool is_image_based(const struct sysroot *root)
{
    struct statvfs usr;

    return root->is_live &&
           (sysroot_has(root, "run/ostree-booted") ||
            (!sysroot_has(root, "usr/bin/rpm") && !sysroot_has(root, "usr/bin/dpkg") &&
             statvfs("/usr", &usr) == 0 && (usr.f_flag & ST_RDONLY)));
}

int sysroot_integrate(struct sysroot *root)
{
    TRY(update_indexes(root));
    /* The initramfs has its own copy of modprobe.d, and would load nouveau. */
    if (sysroot_has(root, "usr/sbin/update-initramfs"))
        TRY(run_or_report(root, "update-initramfs -u -k all"));
    else if (sysroot_has(root, "usr/bin/dracut") && !is_image_based(root))
        TRY(run_or_report(root, "dracut --force --regenerate-all"));
    if (text_matches(sysroot_text(root, "etc/selinux/config"), "^SELINUX=(enforcing|permissive)") &&
        !is_image_based(root))
        TRY(run_or_report(root, "restorecon -R /usr /etc /var/lib"));
    if (root->is_live && sysroot_has(root, "run/systemd/system"))
        TRY(run_or_report(root, "systemctl daemon-reload"));
    return 0;
}

static int select_packages(const struct sysroot *root, const char *selection)
{
    const char *argv[] = {NULL,
                          arena_printf(root->arena, "--root=%s", root->path),
                          "--admindir=/proc/self/fd/3",
                          "--force-not-root",
                          "--log=/dev/null",
                          "--set-selections",
                          NULL};
    autobuffer struct buffer lines = {0};
    autobuffer struct buffer output = {0};

    if (root->record.held_packages.count == 0)
        return 0;
    list_each (package, &root->record.held_packages)
        buffer_printf(&lines, "%s %s\n", *package, selection);
    TRY(program_require(root->arena, "dpkg", "dpkg", &argv[0]));
    autoclose int database_fd = tree_open_for_program(root->fd, "var/lib/dpkg", ".");
    TRY(database_fd);
    autoclose int input = file_in_memory(lines.data, lines.size);
    TRY(input);
    int status = process_run(&(struct process){.argv = argv,
                                               .input_fd = input,
                                               .extra_fd = database_fd,
                                               .prepare = use_system_umask,
                                               .on_line = collect_lines,
                                               .line_context = &output});
    TRY(status);
    if (status != 0)
        return fail(STATUS_OTHER, "dpkg cannot mark the kernel packages\n%s", buffer_text(&output));
    return 0;
}

/* The metapackages matter most. That of the headers pulls the next kernel in too. */
int sysroot_hold_kernel(struct sysroot *root)
{
    struct installed_packages packages = dpkg_installed(
        root->arena, sysroot_text(root, DPKG_STATUS_PATH), "^linux-(image|headers|modules)-");

    if (packages.list.count == 0 && sysroot_has(root, "usr/bin/dnf")) {
        list_add(root->arena, &root->report.commands,
                 arena_printf(root->arena, "chroot %s dnf versionlock add 'kernel*'", root->path));
        return 0;
    }
    if (packages.list.count == 0)
        return fail(STATUS_TARGET, "--hold-kernel: dpkg knows of no kernel package in %s",
                    root->path);
    /* A hold that the user made stays theirs. */
    list_each (package, &packages.list)
        if (!package->held)
            strings_add_once(root->arena, &root->record.held_packages, package->name);
    TRY(sysroot_save_record(root));
    return select_packages(root, "hold");
}

int sysroot_release_kernel(struct sysroot *root)
{
    return select_packages(root, "install");
}
