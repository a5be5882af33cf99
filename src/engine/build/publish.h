/* The output directory, and putting artifacts and their sidecars into it. */
#pragma once

#include "pack/pack.h"

/* The output directory. Nothing in it changes until every output is complete and verified. */

struct output {
    const char *format; /* NULL for all but artifacts */
    const char *path;
    struct strings sidecars;    /* paths */
    struct strings not_checked; /* as in its verdict */
    struct pending_file file;
    const char *target; /* of a link, which has no such file */
    bool exists;        /* it is in place already, and is only listed */
    struct hash sha256; /* empty until it is known */
    int64_t size;
};

struct outputs {
    struct arena *arena;
    const char *directory;
    bool directory_is_new;
    int directory_fd; /* open while the directory is locked */
    LIST(struct output *) files;
};

#define CHECKSUMS_NAME "SHA256SUMS"

/* Creates the directory and checks that it is writable. */
int outputs_open(struct arena *arena, const char *directory, struct outputs *outputs);

/* Starts a file, for the caller to write to its descriptor. */
int outputs_add(struct outputs *outputs, const char *name, const char *format, struct output **ret);

/* Adds a second name for an output whose hash is known. Returns its path. */
const char *outputs_add_link(struct outputs *outputs, const char *name,
                             const struct output *target);

bool outputs_have(const struct outputs *outputs, const char *name);

/* Keeps other runs from publishing until this one has, for a caller that reads the directory. */
int outputs_lock(struct outputs *outputs);

/* Gives the files their names, and adds them to SHA256SUMS, whose other lines stay. */
int outputs_publish(struct outputs *outputs);

/* Drops what was not published, and the directory if it is new and empty. */
void outputs_close(struct outputs *outputs);
#define autooutputs scoped(outputs_close)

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

/* Adds what each of the lock's formats makes, verified, with the SBOMs and the sidecars. */
int publish_add(struct outputs *outputs, const struct pack_job *job);

/* The same, for a payload from pack_reopen(). */
int publish_add_reopened(struct outputs *outputs, const struct pack_job *job);

/* For an output that is written and hashed. It sets the subject's name and hash. */
int publish_add_sbom(struct outputs *outputs, struct subject *subject, const struct output *output);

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
