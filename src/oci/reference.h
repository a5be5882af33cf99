/* Image references: [REGISTRY/]REPOSITORY[:TAG], by Docker's rules. */
#pragma once

#include "base/base.h"

#define DOCKER_HUB "docker.io"

struct oci_reference {
    const char *registry; /* host[:port] */
    const char *repository;
    const char *tag; /* or NULL */
};

int oci_reference_parse(struct arena *arena, const char *text, struct oci_reference *ret);

/* With '_' for each character that a tag cannot have, as Node Feature Discovery does in labels. */
const char *oci_tag_from(struct arena *arena, const char *text);

/* It may end in "@sha256:HEX". `*ret_digest` is NULL if it does not. */
int oci_reference_parse_pinned(struct arena *arena, const char *text, struct oci_reference *ret,
                               const char **ret_digest);
