/* A matrix file, expanded into its targets. docs/definitions.md describes it. */
#pragma once

#include "document/value.h"
#include "recipe/request.h"

struct matrix_target {
    const char *os, *kernel_flavor; /* either may be NULL */
    const char *kernel;             /* the set in words; NULL if it is empty */
    struct kernel_set kernels;
    const char *driver; /* a version, or the path of a runfile */
    const struct arch *arch;
    bool names_arch; /* else it is the host's, unless the kernel or a GPU says otherwise */
    const struct value *options; /* its system's, which go before the file's */
    const char *image;           /* the path of a node image's definition, which says all else */
};

struct matrix {
    const struct value *options;
    LIST(struct matrix_target) targets; /* those that can share a buildroot are neighbors */
};

/* The file alone decides the targets and their order, so every shard sees the same list. */
int matrix_read(struct arena *arena, const char *path, struct matrix *ret);

const char *matrix_target_name(struct arena *arena, const struct matrix_target *target);
