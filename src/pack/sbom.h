/* What is said of an artifact to others: its SBOM and its provenance. */
#pragma once

#include "artifact/artifact.h"

/* The SBOM: all that was shipped, applied or built with, and how each relates to the artifact. */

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

/* The predicate. `builder` is a URI for the system that ran the build, or NULL. */
json_t *provenance_make(struct arena *arena, const struct subject *subject, const X509 *certificate,
                        const char *builder);

/* What it claims; NULL where it does not say. `provenance` may be NULL. */
X509 *provenance_certificate(json_t *provenance);
const char *provenance_driver(struct arena *arena, json_t *provenance);
