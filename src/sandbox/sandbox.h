/*
 * Runs programs in a buildroot. They see no network, no host file and no host environment, have no
 * capability, and can write only to /build and /tmp. Both kinds show a program the same world, with
 * one fixed file for /proc and no device but /dev/null, so both compile the same bytes.
 */
#pragma once

#include "base/base.h"

#define SANDBOX_KINDS "auto bubblewrap chroot"

struct sandbox {
    const char *bwrap;     /* NULL for the plain chroot */
    uid_t owner;           /* of what programs may write; (uid_t)-1 means the caller */
    const char *emulation; /* a binfmt_misc rule to register for each run, or NULL */
    const char *root;
    int root_fd;        /* borrowed */
    const char *prefix; /* a directory inside whose bin/ and lib/ are searched first, or NULL */
};

/* Picks a kind that works on this host, or explains why none does. */
int sandbox_choose(struct arena *arena, const char *kind, struct sandbox *ret);
const char *sandbox_name(const struct sandbox *sandbox);

/* Arranges for qemu-user where a root's programs are of another architecture than the host. */
int sandbox_prepare_for(struct arena *arena, struct sandbox *sandbox, const struct arch *arch);

/* Gives the sandbox a root, and makes a fresh /build, /tmp, /proc and /dev in it. */
int sandbox_reset(struct sandbox *sandbox, const char *root, int root_fd);

/* Empties /build alone. */
int sandbox_clear_build(const struct sandbox *sandbox);

/* Puts a file in the sandbox's /tmp. */
int sandbox_put(const struct sandbox *sandbox, const char *name, const char *text);

/* Puts one of nvbuild's built-in programs at this path. */
int sandbox_install(const struct sandbox *sandbox, const char *path, const char *builtin_name);

/* The PATH inside. */
const char *sandbox_search_path(struct arena *arena, const struct sandbox *sandbox);

/* Runs argv in /build; argv[0] is looked up inside. Returns as process_run() does. */
int sandbox_run(const struct sandbox *sandbox, const char *const *argv, line_handler *on_line,
                void *context);

/*
 * For package scripts and disk tools, under bubblewrap alone. They too see no network, host file or
 * capability; but `root` is writable, it has /proc and the harmless devices, and `stage` is at
 * SANDBOX_STAGE.
 */
#define SANDBOX_STAGE "/run/stage"
int sandbox_run_system(const struct sandbox *sandbox, const char *root, const char *stage,
                       const char *const *argv, line_handler *on_line, void *context);

/* What confines a program: a plain chroot, and system call filters. */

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
