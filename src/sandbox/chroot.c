#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sandbox/sandbox.h"

/* Between systemd's ranges, and below 65536, which is all that some containers map. */
enum {
    FIRST_USER = 60706,
    USER_COUNT = 400
};

uid_t chroot_user(void)
{
    return FIRST_USER + (uid_t)getpid() % USER_COUNT;
}

int chroot_check(void)
{
    static const struct {
        unsigned bit;
        const char *name;
    } needed[] = {
        {CAP_SYS_CHROOT, "SYS_CHROOT"}, {CAP_SETUID, "SETUID"}, {CAP_SETGID, "SETGID"},
        {CAP_CHOWN, "CHOWN"},           {CAP_MKNOD, "MKNOD"},   {CAP_DAC_OVERRIDE, "DAC_OVERRIDE"},
        {CAP_FOWNER, "FOWNER"},         {CAP_KILL, "KILL"},
    };
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};

    if (syscall(SYS_capget, &header, held) < 0)
        return fail(STATUS_OTHER, "cannot read this process's capabilities: %m");
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
        if (!(held[0].effective & 1U << needed[i].bit))
            return fail(STATUS_OTHER,
                        "cannot make a sandbox for the compile: the plain chroot needs the "
                        "capability %s\nGrant it (--cap-add %s), or allow user namespaces.",
                        needed[i].name, needed[i].name);
    return 0;
}

static void kill_group(int number)
{
    (void)number;
    kill(0, SIGKILL);
}

/*
 * With no PID namespace, nothing would end the compile if nvbuild were killed outright. So this
 * process stays behind to do it, and only its child returns.
 */
static int leave_supervisor(void)
{
    int status = 0;

    signal(SIGTERM, kill_group);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    pid_t child = fork();
    if (child < 0)
        return fail(STATUS_OTHER, "cannot fork: %m");
    if (child == 0) {
        signal(SIGTERM, SIG_DFL);
        return 0;
    }
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            _exit(1);
    _exit(exit_status_of(status));
}

static int drop_privileges(uid_t user)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

    /* This needs SETPCAP. Without it, no-new-privileges still keeps the set out of reach. */
    for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0;)
        capability++;
    if (setgroups(0, NULL) < 0 || setresgid(user, user, user) < 0 ||
        setresuid(user, user, user) < 0 || syscall(SYS_capset, &header, none) < 0)
        return fail(STATUS_OTHER, "cannot become user %u: %m", user);
    return 0;
}

int chroot_enter(const char *root, const char *directory, uid_t user)
{
    TRY(leave_supervisor());
    if (chroot(root) < 0 || chdir(directory) < 0)
        return fail(STATUS_OTHER, "cannot chroot to %s: %m", root);
    TRY(drop_privileges(user));
    return filter_install();
}
