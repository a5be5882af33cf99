/* Image references: [REGISTRY/]REPOSITORY[:TAG], by Docker's rules. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define DOCKER_HUB "docker.io"

struct oci_reference {
    const char *registry; /* host[:port] */
    const char *repository;
    const char *tag; /* or NULL */
};

int oci_reference_parse(struct arena *arena, const char *text, struct oci_reference *ret);

/* With '_' for each character that a tag cannot have, as Node Feature Discovery does in labels. */
const char *oci_tag_from(struct arena *arena, const char *text);
