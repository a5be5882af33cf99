/* The end of `build` and of `sign`: pack, verify, describe, and only then give the files names. */
#pragma once

#include "engine/build/outputs.h"
#include "pack/pack.h"
#include "pack/sbom.h"

/* These follow an artifact's whole name. */
#define SBOM_SUFFIX ".spdx.json"
#define OWN_LOCK_SUFFIX ".lock" /* its lock, once a later build has replaced the shared one */

struct published_artifact {
    const char *format, *path, *sbom;
    struct hash sha256;
    int64_t size;
    struct strings sidecars;    /* paths */
    struct strings not_checked; /* as in its verdict */
};

/* Each path is set as soon as it is known, so a failed build has some of them. */
struct build_result {
    struct arena *arena; /* the caller sets it; the other members live there */
    const char *log, *work, *lock, *checksums;
    const char *build_id;
    LIST(struct published_artifact) artifacts;
};

/* The outputs' name, without a suffix. */
const char *publish_name(struct arena *arena, const struct lock *lock, bool is_signed);

/* Adds the artifact or each of its packages, with their SBOMs and sidecars. */
int publish_add(struct outputs *outputs, const struct pack_job *job, const struct format *format);

/* The same, for a payload from pack_reopen(). */
int publish_add_reopened(struct outputs *outputs, const struct pack_job *job);

/* For an output that is written whole. It sets that one's hash, and the subject's name and hash. */
int publish_add_sbom(struct outputs *outputs, struct subject *subject, struct output *output);

/* Adds a file of text, and its path to `paths`. */
int publish_add_text(struct outputs *outputs, const char *name, const char *suffix,
                     const char *text, struct strings *paths);

/* Adds the lock and publishes everything. `given_lock` is the path it was read from, or NULL. */
int publish_finish(struct outputs *outputs, const struct pack_job *job, const char *given_lock,
                   struct build_result *result);

/* Returns 1 if the output directory has them all intact, and lists them, less the lock. */
int outputs_recall(const struct cache *cache, const struct pack_job *job, struct outputs *outputs);

/* After they are published. */
int outputs_remember(const struct cache *cache, const struct pack_job *job,
                     const struct outputs *outputs);
