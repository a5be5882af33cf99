/* The kernels that one entry of a matrix asks for. */
#pragma once

#include "base/text.h"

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
