#include "sandbox/seccomp.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/file.h"

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#else
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#endif

/* x32 calls have this bit, and other numbers than the ones below. */
#define FIRST_FOREIGN_CALL 0x40000000

#define REFUSE BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define DENY(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), REFUSE

static struct sock_filter filter[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_FOREIGN_CALL, 0, 1),
    REFUSE,
    /* io_uring can open sockets too. */
    DENY(socket),
    DENY(socketpair),
    DENY(io_uring_setup),
    /* Neither namespaces nor chroot hide the caller's kernel keyrings. */
    DENY(keyctl),
    DENY(add_key),
    DENY(request_key),
    /* Killing the process group must reach everything. */
    DENY(setsid),
    DENY(setpgid),
    DENY(ptrace),
    DENY(process_vm_readv),
    DENY(process_vm_writev),
    DENY(unshare),
    DENY(setns),
    DENY(mount),
    DENY(chroot),
    DENY(bpf),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

int seccomp_install(void)
{
    const struct sock_fprog program = {.len = ARRAY_SIZE(filter), .filter = filter};

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        return fail(STATUS_OTHER, "cannot install a seccomp filter: %m");
    return 0;
}

int seccomp_export(void)
{
    return file_in_memory(filter, sizeof(filter));
}
