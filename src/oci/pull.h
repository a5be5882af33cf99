/* Taking any image from a registry, for one architecture. */
#pragma once

#include "oci/registry.h"

struct pull {
    const char *tag; /* or a digest */
    const struct arch *arch;
    const char *name; /* that a runtime is to know it by */
};

struct found_image {
    const char *digest;   /* that the tag stands for, which may be an index's */
    struct oci_blob blob; /* the manifest: the architecture's, if there is an index */
    const struct value *manifest;
};

int oci_find_image(struct registry *registry, const struct pull *pull, struct found_image *ret);

/* Downloads what a manifest's entry describes into an empty file, and checks it. */
int oci_get_blob(struct registry *registry, const struct value *descriptor, int fd,
                 struct oci_blob *ret);

/*
 * Writes an OCI layout in a tar, which is the same whenever the digest is. Gives the digest that
 * the tag stands for.
 */
int oci_pull(struct registry *registry, const struct pull *pull, int fd, const char **ret_digest);
