/* Pushing images under a tag, with an index where there are several architectures. */
#pragma once

#include "oci/registry.h"

/* Annotations of an image's manifest. Images of one kind and different architectures can share a
 * tag. */
#define ANNOTATION_KIND "nvbuild.kind"
#define ANNOTATION_ARCH "nvbuild.arch"
#define ANNOTATION_LOCK "nvbuild.lock"

struct oci_images {
    LIST(const struct oci_image *) list;
};

struct push_result {
    const char *digest; /* of what the tag now names */
    struct strings architectures;
    int64_t uploaded_blobs, skipped_blobs;
};

/*
 * The images are of one kind, and each of another architecture. What the tag names now is kept for
 * the remaining architectures if it is of that kind too, and is otherwise replaced.
 */
int oci_push(struct registry *registry, const struct oci_images *images, const char *tag,
             struct push_result *ret);

/* The hash of the lock of what the tag names for this architecture; NULL if there is none. */
int oci_find_lock(struct registry *registry, const char *tag, const struct arch *arch,
                  const char **ret);
