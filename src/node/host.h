/*
 * The node's files and programs. Paths are relative to its root, which is "/" unless --root names
 * a scratch tree; then programs, too, are taken from that tree alone.
 */
#pragma once

#include "installer/sysroot.h"
#include "protocol/node_files.h"

/* There once `start` has succeeded. What the node is like now, a reading says. */
#define STARTED_MARK STATE_DIRECTORY "/ready"

struct host {
    struct arena *arena;
    const char *root;  /* with no final slash, so "" for the running system */
    const char *outer; /* in a container, where the node's own root shows; else NULL */
    int fd;            /* of the root */
};

/* For those of the installer's functions that need no lock and no record. It borrows the
 * descriptor. */
struct sysroot host_sysroot(const struct host *host);

const char *host_path(const struct host *host, const char *path);

/* The content without outer white space; NULL if it cannot be read. */
const char *host_read(const struct host *host, const char *path);

/* host_read(), with "" for a file that cannot be read. */
const char *host_text(const struct host *host, const char *path) __attribute__((returns_nonnull));

/* Appends a file that may hold any bytes. Returns false if it cannot be read. */
bool host_bytes(const struct host *host, const char *path, struct buffer *ret);

/* Replaces a file atomically, unless it holds this text already. NULL removes it. */
int host_write(const struct host *host, const char *path, const char *text);

/* Writes to a file of the kernel's, which cannot be replaced. */
int host_tell(const struct host *host, const char *path, const char *text);

/* A program's path; NULL if the node has none. */
const char *host_program(const struct host *host, const char *name);

/* Runs a program by name, and fails with its output unless it exits 0. `ret_output` may be NULL. */
int host_run(const struct host *host, const char *const *argv, const char **ret_output);

/* Runs the node's modprobe, from outside any container. Returns 1, or 0 if there is none. */
int host_modprobe(const struct host *host, const char *const *arguments, const char **ret_output);

/* The modules that this one depends on; none if it cannot be read. */
struct strings host_module_depends(const struct host *host, const char *path);

/* Runs systemctl if systemd is running. Returns whether that succeeded. */
#define host_systemctl(host, ...) host_systemctl_argv(host, TEXTS("systemctl", __VA_ARGS__))
bool host_systemctl_argv(const struct host *host, const char *const *argv);

/* Why the last load failed. */
#define LOAD_FAILURE_FILE STATE_DIRECTORY "/load-failure"

/* The same for a module that the node can do without, unless it was blocked on purpose. */
#define OPTIONAL_FAILURE_FILE STATE_DIRECTORY "/optional-failure"

/* When the driver was started, and how many seconds that took. */
#define START_TIME_FILE STATE_DIRECTORY "/start-time"

/* The power settings that were last applied. */
#define POWER_FILE STATE_DIRECTORY "/power"

/* "KERNEL BUILD" that was to boot next even as this boot began, so a reboot does not lead there. */
#define MISSED_BOOT_FILE STATE_DIRECTORY "/missed-boot"

/* There while MIG instances are still to be made. It holds the last failure to do so. */
#define MIG_DUE_MARK STATE_DIRECTORY "/mig-due"

/* Returns a descriptor that keeps out all others who change the node. */
int state_lock(const struct host *host, bool waits);

/* The addresses of the GPUs that the driver has served since it was loaded. */
struct strings state_seen_gpus(const struct host *host);

/* Adds to them. NULL forgets them all. */
int state_note_gpus(const struct host *host, const struct strings *addresses);

/* Sets or removes the mark by which the units of this hardware's daemons start. */
int state_mark(const struct host *host, const char *hardware, bool is_set);
bool state_is_marked(const struct host *host, const char *hardware);

/* The seconds since that mark was set. */
double state_age(const struct host *host, const char *hardware);
