/* The SBOM: all that was shipped, applied or built with, and how each relates to the artifact. */
#pragma once

#include "artifact/artifact.h"

/* A file that nvbuild has made: `driver` itself, or with an image's lock the disk that holds it. */
struct subject {
    const struct lock *lock;
    const struct artifact *driver;
    struct identity identity;
    const char *name, *sha256;
    struct lock_inputs base_packages; /* installed in a node image's base */
};

/* An SPDX 2.3 document. */
json_t *sbom_make(struct arena *arena, const struct subject *subject);

/* What a document says of its subject's build. It has no build id if it says nothing. */
struct identity sbom_identity(struct arena *arena, const char *text);
