/* The host's depmod, on another root. */
#pragma once

#include "installer/sysroot.h"

/* Writes a kernel's module index. Each of its files is whole at every instant. */
int depmod_run(const struct sysroot *root, const char *release);

/* For `struct process`: what a program writes in a root is for all its users to read. */
int use_system_umask(const void *unused);
