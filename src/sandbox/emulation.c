#include "sandbox/emulation.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>

#include "base/file.h"
#include "base/pattern.h"
#include "sandbox/sandbox.h"

#define BINFMT_FOLDER "/proc/sys/fs/binfmt_misc"

static bool put(const char *path, const char *text)
{
    autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

int emulation_enter(const char *rule)
{
    char user[32], group[32];

    snprintf(user, sizeof(user), "0 %u 1", geteuid());
    snprintf(group, sizeof(group), "0 %u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 || !put("/proc/self/setgroups", "deny") ||
        !put("/proc/self/uid_map", user) || !put("/proc/self/gid_map", group) ||
        mount("none", BINFMT_FOLDER, "binfmt_misc", 0, NULL) < 0 ||
        !put(BINFMT_FOLDER "/register", rule))
        return fail(STATUS_OTHER, "cannot register it without root: %m");
    return 0;
}

/* With the flag F, the kernel holds the emulator open, so it need not be in the buildroot. */
static bool host_emulates(struct arena *arena, const struct arch *arch)
{
    autobuffer struct buffer entry = {0};

    return file_read(arena_printf(arena, BINFMT_FOLDER "/qemu-%s", arch->name), 4096, &entry) ==
               0 &&
           starts_with(buffer_text(&entry), "enabled") &&
           text_matches(buffer_text(&entry), "^flags: .*F");
}

static int try_rule(const void *rule)
{
    return emulation_enter(rule);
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
    const struct process probe = {.argv = (const char *[]){qemu, "--version", NULL},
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
