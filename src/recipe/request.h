/* What the user asks to have built. */
#pragma once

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

/* The kernels that one entry of a matrix asks for. */

#define ALL_KERNELS INT64_MAX

struct kernel_choice {
    const char *name; /* as for --kernel */
    int64_t last;     /* how many of its newest matches; 0 leaves the choice to resolve */
};

struct kernel_set {
    LIST(struct kernel_choice) choices;
    bool is_one_artifact;
    struct strings excluded; /* each as for --kernel */
    const char *only;        /* one release that a shard picks out, or NULL */
};
