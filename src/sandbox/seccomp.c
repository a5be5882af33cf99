#include "sandbox/sandbox.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>

DEFINE_SCOPED(void, seccomp_release)

static const int denied_to_all[] = {
    /* Neither namespaces nor chroot hide the caller's kernel keyrings. */
    SCMP_SYS(keyctl), SCMP_SYS(add_key), SCMP_SYS(request_key),
    /* A user namespace would give back every capability. */
    SCMP_SYS(unshare), SCMP_SYS(setns), SCMP_SYS(chroot), SCMP_SYS(pivot_root), SCMP_SYS(mount),
    SCMP_SYS(umount2), SCMP_SYS(open_tree), SCMP_SYS(move_mount), SCMP_SYS(fsopen),
    SCMP_SYS(fsconfig), SCMP_SYS(fsmount), SCMP_SYS(fspick), SCMP_SYS(mount_setattr),
    SCMP_SYS(open_by_handle_at),
    /* Other processes. */
    SCMP_SYS(ptrace), SCMP_SYS(process_vm_readv), SCMP_SYS(process_vm_writev),
    SCMP_SYS(pidfd_getfd),
    /* Large parts of the kernel that no build needs. io_uring can open sockets too. */
    SCMP_SYS(io_uring_setup), SCMP_SYS(bpf), SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd),
    SCMP_SYS(syslog)};

/* The plain chroot shares the host's network, and killing its process group must reach all. */
static const int denied_to_compile[] = {SCMP_SYS(socket), SCMP_SYS(socketpair), SCMP_SYS(setsid),
                                        SCMP_SYS(setpgid)};

/* These succeed at once. All that a sandbox writes is scratch, and mke2fs would wait for a
 * gigabyte. */
static const int syncing[] = {SCMP_SYS(fsync), SCMP_SYS(fdatasync), SCMP_SYS(sync),
                              SCMP_SYS(syncfs), SCMP_SYS(sync_file_range)};

static const scmp_datum_t namespaces[] = {CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,   CLONE_NEWNET,
                                          CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP};

static int fail_filter(int result)
{
    return fail(STATUS_OTHER, "cannot make a seccomp filter: %s", strerror(-result));
}

static int add_rules(scmp_filter_ctx filter, enum filter kind)
{
    const uint32_t refuse = SCMP_ACT_ERRNO(EPERM);

    TRY(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
    for (size_t i = 0; i < ARRAY_SIZE(denied_to_all); i++)
        TRY(seccomp_rule_add(filter, refuse, denied_to_all[i], 0));
    for (size_t i = 0; i < ARRAY_SIZE(syncing); i++)
        TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), syncing[i], 0));
    for (size_t i = 0; i < ARRAY_SIZE(namespaces); i++)
        TRY(seccomp_rule_add(filter, refuse, SCMP_SYS(clone), 1,
                             SCMP_A0(SCMP_CMP_MASKED_EQ, namespaces[i], namespaces[i])));
    /* A filter cannot see this call's flags. Told that it does not exist, libc uses clone(). */
    TRY(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0));
    /* A VM's channel to its host is in no network namespace. */
    if (kind == FILTER_SYSTEM)
        return seccomp_rule_add(filter, refuse, SCMP_SYS(socket), 1,
                                SCMP_A0(SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_VSOCK));
    for (size_t i = 0; i < ARRAY_SIZE(denied_to_compile); i++)
        TRY(seccomp_rule_add(filter, refuse, denied_to_compile[i], 0));
    return 0;
}

int filter_install(void)
{
    scoped(seccomp_release_scoped) void *filter = must_allocate(seccomp_init(SCMP_ACT_ALLOW));
    int result = add_rules(filter, FILTER_COMPILE);

    if (result == 0)
        result = seccomp_load(filter);
    return result < 0 ? fail_filter(result) : 0;
}

int filter_export(enum filter kind)
{
    scoped(seccomp_release_scoped) void *filter = must_allocate(seccomp_init(SCMP_ACT_ALLOW));
    autoclose int fd = TRY(file_in_memory(NULL, 0));

    int result = add_rules(filter, kind);
    if (result == 0)
        result = seccomp_export_bpf(filter, fd);
    if (result < 0)
        return fail_filter(result);
    lseek(fd, 0, SEEK_SET);
    return take_fd(&fd);
}
