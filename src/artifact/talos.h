/* Talos's rules for extensions, from its pkg/machinery/extensions at each release. */
#pragma once

#include "lock/lock.h"

/* The lock's version of Talos, in three parts. For a lock of another OS, 1.13.0. */
const char *talos_version(struct arena *arena, const struct lock *lock);

/* Whether that version is 1.MINOR or later. */
bool talos_is_since(const struct lock *lock, int minor);

/* In the one form that siderolabs/extensions-validator takes for a driver. */
const char *talos_extension_version(struct arena *arena, const struct lock *lock);

/* Whether an extension may have a file or link at this path below rootfs/. */
bool talos_allows(const struct lock *lock, const char *path);
