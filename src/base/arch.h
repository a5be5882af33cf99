/* Processor architectures, and what each ecosystem calls them. */
#pragma once

#include "base/arena.h"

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
