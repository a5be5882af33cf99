#include "sandbox/binfmt.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>

#include "base/file.h"

static bool put(const char *path, const char *text)
{
    autoclose int fd = open(path, O_WRONLY | O_CLOEXEC);

    return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

int binfmt_enter(const char *rule)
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
