/*
 * Runs a command as root is confined in a default Docker container: Docker's default capabilities,
 * and a seccomp filter that forbids namespaces and mounts.
 */
#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#define BIT(capability) (UINT64_C(1) << (capability))

static const uint64_t kept =
    BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_FSETID) | BIT(CAP_FOWNER) | BIT(CAP_MKNOD) |
    BIT(CAP_NET_RAW) | BIT(CAP_SETGID) | BIT(CAP_SETUID) | BIT(CAP_SETFCAP) | BIT(CAP_SETPCAP) |
    BIT(CAP_NET_BIND_SERVICE) | BIT(CAP_SYS_CHROOT) | BIT(CAP_KILL) | BIT(CAP_AUDIT_WRITE);

static int forbid_namespaces(void)
{
    const int calls[] = {SCMP_SYS(unshare), SCMP_SYS(setns), SCMP_SYS(mount), SCMP_SYS(umount2),
                         SCMP_SYS(pivot_root)};
    const scmp_datum_t flags[] = {CLONE_NEWNS,  CLONE_NEWUSER, CLONE_NEWNET,   CLONE_NEWPID,
                                  CLONE_NEWUTS, CLONE_NEWIPC,  CLONE_NEWCGROUP};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    int failed = seccomp_attr_set(filter, SCMP_FLTATR_CTL_NNP, 0);

    for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), calls[i], 0);
    for (size_t i = 0; i < sizeof(flags) / sizeof(flags[0]); i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                                   SCMP_A0(SCMP_CMP_MASKED_EQ, flags[i], flags[i]));
    failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    return failed | seccomp_load(filter);
}

int main(int argc, char **argv)
{
    if (argc < 2 || forbid_namespaces() != 0) {
        fputs("like-docker: needs root and a command\n", stderr);
        return 125;
    }
    /* At exec, root gets just what is left in the bounding set. */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (!(kept & BIT(capability)) && prctl(PR_CAPBSET_DROP, capability) < 0)
            return 125;
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return 127;
}
