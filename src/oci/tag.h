/* What a tag names: one image, or an index with an image for each architecture. */
#pragma once

#include "oci/registry.h"

/* An image's annotations. Images of one kind can share a tag, one for each architecture. */
#define ANNOTATION_KIND "nvbuild.kind"
#define ANNOTATION_ARCH "nvbuild.arch"
#define ANNOTATION_VERSION "org.opencontainers.image.version"
#define ANNOTATION_LOCK "nvbuild.lock"

struct tag_member {
    const char *kind;
    const struct arch *arch;
    struct oci_blob manifest;
};

struct tag_state {
    const char *digest;              /* NULL if there is no such tag */
    LIST(struct tag_member) members; /* only those that nvbuild made */
};

int tag_read(struct registry *registry, const char *tag, struct tag_state *ret);

/* NULL if it has none for this architecture. */
const struct tag_member *tag_find(const struct tag_state *state, const struct arch *arch);

/* Adds an image, if it is of the others' kind and of another architecture. Returns whether. */
bool tag_add(struct arena *arena, struct tag_state *state, const struct oci_blob *manifest);

/* Sorts the members, and returns the one's manifest or an index of them. */
struct oci_blob tag_top(struct arena *arena, struct tag_state *state);
