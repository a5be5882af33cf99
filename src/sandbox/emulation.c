/* Finding a way to run another architecture's programs. */
#include "base/file.h"
#include "base/pattern.h"
#include "sandbox/binfmt.h"
#include "sandbox/sandbox.h"

/* With the flag F, the kernel holds the emulator open, so it need not be in the buildroot. */
static bool host_emulates(struct arena *arena, const struct arch *arch)
{
    autobuffer struct buffer entry = {0};

    return file_read(arena_printf(arena, BINFMT_DIRECTORY "/qemu-%s", arch->name), 4096, &entry) ==
               0 &&
           starts_with(buffer_text(&entry), "enabled") &&
           text_matches(buffer_text(&entry), "^flags: .*F");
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
