/*
 * The sandbox for root in a container that forbids namespaces. With no mounts to be had, the
 * buildroot is read-only because root owns it and the compile runs as a user who owns nothing else.
 */
#pragma once

#include "base/base.h"

/* A user id that no account or service has, so the compile can signal no other process. */
uid_t chroot_user(void);

/* Checks that this process has the capabilities that it takes. */
int chroot_check(void);

/* For a child that leads its own session, just before exec. */
int chroot_enter(const char *root, const char *directory, uid_t user);
