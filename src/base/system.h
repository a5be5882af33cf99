/* Facts about an installed system, from the text of its files. */
#pragma once

#include "base/text.h"

/* A variable of an os-release file, without quotes; NULL if it is not set. */
const char *os_release_value(struct arena *arena, const char *text, const char *name);

/* An option's value in the text of a kernel's .config, without quotes; NULL if it is not set. */
const char *kernel_config_value(struct arena *arena, const char *config, const char *option);
bool kernel_config_enabled(struct arena *arena, const char *config, const char *option);

/* The 14 of "gcc-14 (Debian 14.2.0-19) 14.2.0" or of "clang version 14.0.6"; else -1. */
long compiler_major_version(struct arena *arena, const char *description);

/* The ELF machine of a root file system's /bin/sh; 0 if it has none. */
uint16_t elf_machine_of_root(int root_fd);

#define DPKG_STATUS_PATH "var/lib/dpkg/status"

/* The text of a root's os-release file; "" if it has none. */
const char *os_release_of(struct arena *arena, int root_fd);

/* A directory that only headers or DKMS left behind has no modules.order, and is no kernel. */
bool kernel_is_installed(int root_fd, const char *release);

/* Oldest first. */
struct strings installed_kernels(struct arena *arena, int root_fd);

struct kbuild_helper {
    const char *path;   /* below the build directory */
    const char *option; /* of the .config that calls for it; NULL if every kernel does */
};

/* The last has no path. */
extern const struct kbuild_helper kbuild_helpers[];
