/* What must follow a change of a root's files. Nothing from an offline root is executed. */
#pragma once

#include "installer/sysroot.h"

/* The module index of each of the record's kernels, and the linker cache. */
int sysroot_update_indexes(const struct sysroot *root);

/* Has a running systemd read its units again. */
int sysroot_reload_units(struct sysroot *root);

/* What follows the indexes: SELinux's labels, the units, and the initramfs if it lags. What it
 * cannot run, it reports. */
int sysroot_integrate(struct sysroot *root);

/* Writes a kernel's module index. Each of its files is whole at every instant. */
int depmod_run(const struct sysroot *root, const char *release);

/* For `struct process`: what a program writes in a root is for all its users to read. */
int use_system_umask(const void *unused);
