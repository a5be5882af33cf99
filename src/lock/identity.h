/* What makes two builds the same: all that shapes the payload, and who signed it. */
#pragma once

#include "lock/lock.h"
#include "protocol/parts.h"

struct identity {
    const char *build_id; /* NULL for what the first release built */
    const char *aspects;  /* "kernel=HASH driver=HASH ...", which tells what has changed */
    const char *signer;   /* the certificate's SHA-256; NULL if unsigned */
    struct part_ids ids;  /* only from identity_of() */
};

/*
 * Where a file is found, what it is called there, the formats and the test's guest do not count.
 * nvbuild's agent, units and packing code do. `definition` is the hash of what a node image's
 * definition adds to its lock, or NULL. The caller sets the signer.
 */
struct identity identity_of(struct arena *arena, const struct lock *lock, const char *definition);

/* The names of the aspects that differ; the signer is none of them. */
struct strings identity_changes(struct arena *arena, const struct identity *before,
                                const struct identity *now);

/* As annotations of an OCI manifest; none if there is no build id. Reading takes NULL too. */
json_t *identity_to_json(const struct identity *identity);
struct identity identity_from_json(struct arena *arena, const json_t *annotations);

#define ANNOTATION_SIGNER "nvbuild.signer"
