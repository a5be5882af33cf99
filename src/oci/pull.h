/* Taking any image from a registry, for one architecture. */
#pragma once

#include "oci/registry.h"

struct pull {
    const char *tag; /* or a digest */
    const struct arch *arch;
    const char *name; /* that a runtime is to know it by */
};

/*
 * Writes an OCI layout in a tar, which is the same whenever the digest is. Gives the digest that
 * the tag stands for.
 */
int oci_pull(struct registry *registry, const struct pull *pull, int fd, const char **ret_digest);
