/* The SELinux labels of a system extension, whose directories lend theirs to the merged /usr. */
#pragma once

#include "lock/lock.h"

/* Whether the target has Fedora's policy, or one that comes from it. */
bool selinux_is_usual(const struct lock *lock);

/* The label that this policy gives the path. `verify` holds stored extensions to it. */
const char *selinux_label(const char *path, mode_t mode);
