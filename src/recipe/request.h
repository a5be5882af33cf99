/* What the user asks to have built. */
#pragma once

#include "base/arch.h"
#include "format/format.h"
#include "lock/lock.h"

/* NULL or empty wherever the user left the choice open. */
struct request {
    struct strings kernels;
    const char *driver, *runfile;
    const char *kernel_tree, *toolchain; /* directories */
    const char *os;                      /* "id" or "id:version" */
    const char *kernel_flavor;
    const struct arch *arch;
    enum flavors modules;
    enum profile profile;
    struct strings gpus;
    struct strings extra_modules; /* directories */
    const char *symvers;
    struct formats formats;
    struct strings settings; /* "KEY=VALUE" */
    struct strings components;
    int package_revision; /* 0 if none is given */
    bool verity, require_supported;
    bool stock_build, btf, debug_symbols;
    struct strings patches; /* "[open:|proprietary:]FILE" */
};
