#include "sandbox/sandbox.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "builtin/builtin.h"

#define BINFMT_DIRECTORY "/proc/sys/fs/binfmt_misc"

/* qemu-user through a binfmt_misc of one's own, from Linux 6.7 on. The host's is not touched. */

static bool put(const char *path, const char *text)
{
    autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

/* For a child, before it executes bubblewrap. */
static int binfmt_enter(const char *rule)
{
    char user[32], group[32];

    snprintf(user, sizeof(user), "0 %u 1", geteuid());
    snprintf(group, sizeof(group), "0 %u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 || !put("/proc/self/setgroups", "deny") ||
        !put("/proc/self/uid_map", user) || !put("/proc/self/gid_map", group) ||
        mount("none", BINFMT_DIRECTORY, "binfmt_misc", 0, NULL) < 0 ||
        !put(BINFMT_DIRECTORY "/register", rule))
        return fail(STATUS_OTHER, "cannot register it without root: %m");
    return 0;
}

#define USER_ID "1000"
#define SEARCH_PATH "/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin"

static const char *const environment[] = {
    ("PATH=" SEARCH_PATH),
    "HOME=/tmp",
    "PWD=/build",
    "LC_ALL=C",
    "TZ=UTC",
    "SOURCE_DATE_EPOCH=0",
    "KBUILD_BUILD_TIMESTAMP=Thu Jan  1 00:00:00 UTC 1970",
    "KBUILD_BUILD_USER=nvbuild",
    "KBUILD_BUILD_HOST=nvbuild",
    NULL,
};

static void add_isolation(struct arena *arena, struct strings *argv, const char *bwrap,
                          const char *id)
{
    strings_add(arena, argv, bwrap, "--unshare-all", "--unshare-user", "--die-with-parent");
    strings_add(arena, argv, "--uid", id, "--gid", id, "--cap-drop", "ALL");
    list_add(arena, argv, "--new-session");
}

/* Returns 1 if bubblewrap works here; else 0, with the reason. */
static int try_bubblewrap(struct arena *arena, const char *bwrap, const char **reason)
{
    autobuffer struct buffer output = {0};
    struct strings argv = {0};

    *reason = "bwrap is not installed";
    if (!bwrap)
        return 0;
    add_isolation(arena, &argv, bwrap, USER_ID);
    strings_add(arena, &argv, "--ro-bind", "/", "/", "--", bwrap, "--version");
    int status = TRY(process_run(&(struct process){.argv = argv.items,
                                                   .environment = environment,
                                                   .on_line = collect_lines,
                                                   .line_context = &output}));
    *reason = arena_strdup(arena, buffer_text(&output));
    return status == 0;
}

/* bubblewrap binds these. If one were a file, programs would read what others wrote to it. */
static int check_devices(void)
{
    static const struct {
        const char *path;
        unsigned minor;
    } devices[] = {{"/dev/null", 3},
                   {"/dev/zero", 5},
                   {"/dev/full", 7},
                   {"/dev/random", 8},
                   {"/dev/urandom", 9}};

    for (size_t i = 0; i < ARRAY_SIZE(devices); i++) {
        struct stat info;
        if (stat(devices[i].path, &info) == 0 &&
            (!S_ISCHR(info.st_mode) || info.st_rdev != makedev(1, devices[i].minor)))
            return fail(STATUS_OTHER,
                        "this host's %s is not the device that it should be\n"
                        "As root, remove it and run: mknod -m 666 %s c 1 %u",
                        devices[i].path, devices[i].path, devices[i].minor);
    }
    return 0;
}

int sandbox_choose(struct arena *arena, const char *kind, struct sandbox *ret)
{
    const char *bwrap = program_find(arena, "bwrap"), *reason = "the plain chroot needs root";

    if (!text_equal(kind, "chroot") && TRY(try_bubblewrap(arena, bwrap, &reason))) {
        *ret = (struct sandbox){.bwrap = bwrap, .owner = (uid_t)-1, .root_fd = -1};
        return check_devices();
    }
    if (!text_equal(kind, "bubblewrap") && geteuid() == 0) {
        *ret = (struct sandbox){.owner = chroot_user(), .root_fd = -1};
        return chroot_check();
    }
    return fail(STATUS_OTHER, "cannot make a sandbox for the compile: %s\n%s", reason,
                !bwrap ? "Install the package bubblewrap."
                       : "In a container, run nvbuild as root: it then needs no namespaces.\n"
                         "On a host, allow user namespaces (on Ubuntu 24.04 and later: sudo sysctl "
                         "kernel.apparmor_restrict_unprivileged_userns=0).");
}

const char *sandbox_name(const struct sandbox *sandbox)
{
    return sandbox->emulation ? "bubblewrap under qemu-user"
           : sandbox->bwrap   ? "bubblewrap"
                              : "plain chroot";
}

/* Whatever a package or an earlier program left under the name goes first: it may be a link. */
static int fresh_directory(const struct sandbox *sandbox, const char *name, uid_t owner)
{
    if (!tree_remove(sandbox->root_fd, name))
        return fail(STATUS_OTHER, "cannot empty %s/%s: %m", sandbox->root, name);
    autoclose int fd = TRY(tree_make_directories(sandbox->root_fd, name));
    if (fchown(fd, owner, owner) < 0)
        return fail(STATUS_OTHER, "cannot set the owner of %s/%s: %m", sandbox->root, name);
    return 0;
}

static int make_null_device(const struct sandbox *sandbox)
{
    /* bubblewrap needs only a file to mount the host's device on. */
    mode_t type = sandbox->bwrap ? S_IFREG : S_IFCHR;

    if (mknodat(sandbox->root_fd, "dev/null", type | 0600, makedev(1, 3)) < 0 ||
        fchmodat(sandbox->root_fd, "dev/null", 0666, 0) < 0)
        return fail(STATUS_OTHER,
                    "cannot create %s/dev/null: %m\n"
                    "The plain chroot needs the capability MKNOD.",
                    sandbox->root);
    autoclose int fd = openat(sandbox->root_fd, "dev/null", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return fail(STATUS_OTHER,
                    "cannot open %s/dev/null: %m\n"
                    "Put --cache on a file system that is not mounted nodev.",
                    sandbox->root);
    return 0;
}

/*
 * objtool will not start unless it finds the end of its stack here, which serves only to word a
 * crash report. A real /proc would show the host, and the plain chroot could not mount one.
 */
static int make_proc_stub(const struct sandbox *sandbox)
{
    static const char maps[] = "7ffffffde000-7ffffffff000 rw-p 00000000 00:00 0 [stack]\n";

    TRY(fresh_directory(sandbox, "proc", (uid_t)-1));
    return tree_write_text(sandbox->root_fd, "proc/self/maps", maps);
}

int sandbox_clear_build(const struct sandbox *sandbox)
{
    return fresh_directory(sandbox, "build", sandbox->owner);
}

int sandbox_reset(struct sandbox *sandbox, const char *root, int root_fd)
{
    struct statvfs disk;

    if (fstatvfs(root_fd, &disk) == 0 && (disk.f_flag & ST_NOEXEC))
        return fail(STATUS_OTHER,
                    "%s is on a file system that is mounted noexec, so no compiler can run there\n"
                    "Name another directory with --cache.",
                    root);
    sandbox->root = root;
    sandbox->root_fd = root_fd;
    TRY(sandbox_clear_build(sandbox));
    TRY(fresh_directory(sandbox, "tmp", sandbox->owner));
    TRY(fresh_directory(sandbox, "dev", (uid_t)-1));
    TRY(make_proc_stub(sandbox));
    return make_null_device(sandbox);
}

int sandbox_put(const struct sandbox *sandbox, const char *name, const char *text)
{
    autoarena struct arena arena = {0};

    return tree_write_text(sandbox->root_fd, path_join(&arena, "tmp", name), text);
}

int sandbox_install(const struct sandbox *sandbox, const char *path, const char *builtin_name)
{
    const struct builtin_file *program = builtin_find(builtin_name);
    autoclose int fd = TRY(tree_create(sandbox->root_fd, path));

    TRY(fd_write_all(fd, path, program->data, program->size));
    return fchmod(fd, 0755) < 0 ? fail(STATUS_OTHER, "cannot make %s executable: %m", path) : 0;
}

const char *sandbox_search_path(struct arena *arena, const struct sandbox *sandbox)
{
    return sandbox->prefix ? arena_printf(arena, "/%s/bin:" SEARCH_PATH, sandbox->prefix)
                           : SEARCH_PATH;
}

static int prepare_child(const void *context)
{
    const struct sandbox *sandbox = context;

    umask(022);
    if (sandbox->emulation)
        return binfmt_enter(sandbox->emulation);
    return sandbox->bwrap ? 0 : chroot_enter(sandbox->root, "/build", sandbox->owner);
}

struct watch {
    const char *root;
    line_handler *on_line;
    void *context;
    bool disk_is_full;
};

/* A program that deletes its output after the failure leaves no other sign of it. */
static void watch_line(void *context, const char *line)
{
    struct watch *watch = context;

    watch->disk_is_full |=
        strstr(line, "No space left on device") || strstr(line, "quota exceeded");
    if (watch->on_line)
        watch->on_line(watch->context, line);
}

static bool watch_disk(void *context)
{
    struct watch *watch = context;
    struct statvfs disk;

    watch->disk_is_full |= statvfs(watch->root, &disk) == 0 && disk.f_blocks > 0 &&
                           (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) == 0;
    return watch->disk_is_full;
}

/* A full disk is no fault of the driver, and one of its probes would take it for an answer. */
static int run_watched(const char *root, struct process process)
{
    struct watch watch = {root, process.on_line, process.line_context, false};

    process.environment = environment;
    process.prepare = prepare_child;
    process.on_line = watch_line;
    process.line_context = &watch;
    process.should_stop = watch_disk;
    int status = TRY(process_run(&process));
    if (status != 0 ? watch_disk(&watch) : watch.disk_is_full)
        return fail(STATUS_OTHER,
                    "cannot write in %s: No space left on device\n"
                    "Free about 4 GB there, or move the cache with --cache.",
                    root);
    return status;
}

int sandbox_run(const struct sandbox *sandbox, const char *const *argv, line_handler *on_line,
                void *context)
{
    autoarena struct arena arena = {0};
    autoclose int filter_fd = -1;
    struct strings command = {0};

    if (sandbox->bwrap) {
        filter_fd = TRY(filter_export(FILTER_COMPILE));
        add_isolation(&arena, &command, sandbox->bwrap, USER_ID);
        strings_add(&arena, &command, "--seccomp", "3", "--ro-bind", sandbox->root, "/");
        strings_add(&arena, &command, "--bind", path_join(&arena, sandbox->root, "build"),
                    "/build");
        strings_add(&arena, &command, "--bind", path_join(&arena, sandbox->root, "tmp"), "/tmp");
        strings_add(&arena, &command, "--dev-bind", "/dev/null", "/dev/null");
        strings_add(&arena, &command, "--chdir", "/build", "--");
    }
    strings_add(&arena, &command, "/usr/bin/env", "--");
    /* With no /proc, the loader cannot follow a program's $ORIGIN to its libraries. */
    if (sandbox->prefix)
        strings_add(&arena, &command,
                    arena_printf(&arena, "PATH=%s", sandbox_search_path(&arena, sandbox)),
                    arena_printf(&arena, "LD_LIBRARY_PATH=/%s/lib", sandbox->prefix));
    strings_add_all(&arena, &command, argv);
    return run_watched(sandbox->root, (struct process){
                                          .argv = command.items,
                                          .extra_fd = sandbox->bwrap ? filter_fd : 0,
                                          .on_line = on_line,
                                          .line_context = context,
                                          .prepare_context = sandbox,
                                      });
}

int sandbox_run_system(const struct sandbox *sandbox, const char *root, const char *stage,
                       const char *const *argv, line_handler *on_line, void *context)
{
    autoarena struct arena arena = {0};
    autoclose int filter_fd = TRY(filter_export(FILTER_SYSTEM));
    struct strings command = {0};

    add_isolation(&arena, &command, sandbox->bwrap, "0");
    strings_add(&arena, &command, "--seccomp", "3");
    /* Not for the compile, which never asks: podman's seccomp profile forbids setting one. */
    strings_add(&arena, &command, "--hostname", "nvbuild");
    strings_add(&arena, &command, "--bind", root, "/", "--proc", "/proc", "--dev", "/dev",
                "--tmpfs", "/run");
    strings_add(&arena, &command, "--bind", stage, SANDBOX_STAGE, "--chdir", SANDBOX_STAGE, "--");
    /* A time of 0 would end up in the system's files, such as the age of its passwords. */
    strings_add(&arena, &command, "/usr/bin/env", "-u", "SOURCE_DATE_EPOCH", "--");
    strings_add_all(&arena, &command, argv);
    return run_watched(root, (struct process){
                                 .argv = command.items,
                                 .extra_fd = filter_fd,
                                 .on_line = on_line,
                                 .line_context = context,
                                 .prepare_context = sandbox,
                             });
}

/* Finding a way to run another architecture's programs. */

/* With the flag F, the kernel holds the emulator open, so it need not be in the buildroot. */
static bool host_emulates(struct arena *arena, const struct arch *arch)
{
    const char *entry =
        file_text(arena, arena_printf(arena, BINFMT_DIRECTORY "/qemu-%s", arch->name));

    return starts_with(entry, "enabled") && text_matches(entry, "^flags: .*F");
}

static int try_rule(const void *rule)
{
    return binfmt_enter(rule);
}

int sandbox_prepare_for(struct arena *arena, struct sandbox *sandbox, const struct arch *arch)
{
    const char *qemu = program_find(arena, arena_printf(arena, "qemu-%s-static", arch->name));

    if (arch == arch_host() || host_emulates(arena, arch))
        return 0;
    if (!qemu)
        return fail(STATUS_OTHER,
                    "the compiler is an %s program, and this %s host has no qemu-user for it\n"
                    "Install the package qemu-user-static, or build on an %s host.",
                    arch->name, arch_host()->name, arch->name);
    /* From the ELF type on: an executable or a shared object, for that machine. */
    sandbox->emulation =
        arena_printf(arena, ":nvbuild:M:16:\\x02\\x00\\x%02x\\x00:\\xfe\\xff\\xff\\xff:%s:F",
                     arch->elf_machine, qemu);
    const struct process probe = {.argv = TEXTS(qemu, "--version"),
                                  .prepare = try_rule,
                                  .prepare_context = sandbox->emulation};
    if (sandbox->bwrap && process_expect_of(arena, probe, NULL) == 0)
        return 0;
    TRY(interrupt_check());
    return fail(STATUS_OTHER,
                "the compiler is an %s program, and the kernel does not pass those to qemu-user\n"
                "On the host, run `systemctl restart systemd-binfmt`; from Linux 6.7 on, user "
                "namespaces are enough.",
                arch->name);
}
