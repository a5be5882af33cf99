/* A root's kernels, and which of them boots next. */
#pragma once

#include "installer/sysroot.h"

struct root_kernels {
    struct strings installed; /* oldest first */
    const char *running;      /* NULL for a root that does not run */
    const char *next;         /* NULL if none is installed */
    const char *doubt;        /* why `next` is only a guess; NULL if it is known */
};

struct root_kernels kernels_of(const struct sysroot *root);
