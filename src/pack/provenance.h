/* SLSA provenance 1.0: what was asked for and what went in, as the lock has it. */
#pragma once

#include "crypto/key.h"
#include "pack/sbom.h"

/* The predicate. `builder` is a URI for the system that ran the build, or NULL. */
json_t *provenance_make(struct arena *arena, const struct subject *subject, const X509 *certificate,
                        const char *builder);

/* What it claims; NULL where it does not say. `provenance` may be NULL. */
X509 *provenance_certificate(json_t *provenance);
const char *provenance_driver(struct arena *arena, json_t *provenance);
