/* Facts about an installed system, and about processor architectures. */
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

/* Processor architectures, and what each ecosystem calls them. */

struct arch {
    const char *name;        /* as uname -m prints it */
    const char *alias;       /* Debian and OCI */
    const char *kbuild;      /* ARCH= */
    const char *source_name; /* the directory under arch/ in the kernel's headers */
    const char *systemd;     /* ARCHITECTURE= */
    const char *efi;         /* as in BOOTX64.EFI and shimx64.efi */
    const char *loader;      /* glibc's, where programs look for it */
    uint16_t elf_machine;
};

/* By name or alias, in any case; NULL if unknown. */
const struct arch *arch_find(const char *name);

/* The architecture that this program runs on. */
const struct arch *arch_host(void) __attribute__((returns_nonnull));
