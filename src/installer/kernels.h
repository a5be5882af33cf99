/* A root's kernels, and which of its drivers they still need. */
#pragma once

#include "installer/store.h"

struct root_kernels {
    struct strings installed;
    const char *running; /* NULL unless it is one of those */
    const char *next;    /* the one that boots by default; NULL if none is installed */
};

struct root_kernels kernels_of(const struct sysroot *root);

/* Whether the driver should be used from now on, in place of the current one. */
bool driver_takes_over(const struct sysroot *root, const struct store *store,
                       const struct stored_driver *driver);

/*
 * The drivers that an install of `added` may remove. It keeps packages, the current driver, the one
 * that was installed before, and for each kernel the best driver of each branch and flavor, and the
 * best that driver= names.
 */
struct stored_drivers drivers_unneeded(const struct sysroot *root, const struct store *store,
                                       const struct stored_driver *added);
