/* What confines a program: a plain chroot, and system call filters. */
#pragma once

#include "base/base.h"

enum filter {
    FILTER_COMPILE, /* also: no sockets, and no way out of the process group */
    FILTER_SYSTEM,  /* for package scripts, which have namespaces of their own for both */
};

/* Sets no-new-privileges and applies the compile's filter to this process. */
int filter_install(void);

/* A filter as a descriptor, for bubblewrap. */
int filter_export(enum filter kind);

/* A user id that no account or service has, so the compile can signal no other process. */
uid_t chroot_user(void);

/* Checks that this process has the capabilities that it takes. */
int chroot_check(void);

/* For a child that leads its own session, just before exec. */
int chroot_enter(const char *root, const char *directory, uid_t user);
