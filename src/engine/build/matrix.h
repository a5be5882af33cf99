/* Resolves every target of a matrix, and then builds those that are missing. */
#pragma once

#include "catalog/catalog.h"
#include "engine/build/build.h"
#include "engine/registry/registry.h"
#include "repository/repository.h"

enum outcome {
    OUTCOME_PLANNED,
    OUTCOME_BUILT,
    OUTCOME_SKIPPED,
    OUTCOME_FAILED,
};

/* A target, and what became of it. Its lock waits in a file, so memory does not grow with them. */
struct matrix_job {
    /* The caller sets these. */
    const char *name;
    const char *shard; /* "I/N" or "I/N:KERNEL": the part of the matrix that is this target alone */
    struct request request;
    struct kernel_set kernels;           /* whose choices the request has as its kernels */
    const struct definition *definition; /* of a node image, or NULL */
    const struct arch *arch;

    const char *build_name, *os, *driver; /* NULL until it is resolved */
    const char *lock_path;
    struct hash lock_sha256;
    const char *build_id;
    struct strings kernel_releases;
    const char *formats;
    struct support support;      /* of its driver */
    struct strings tags;         /* those with the whole driver version */
    struct strings metapackages; /* patterns for their files, whatever the build */

    enum outcome outcome;
    const char *reason;
    struct strings changes; /* as in a presence */
    int status;             /* of a failure */
    const char *error;      /* its whole message */
    bool new_kernel;
    double seconds;
    struct build_result built;
    struct push_report pushed;
    struct repository_report published;
};

DEFINE_LIST(matrix_jobs, struct matrix_job);

struct matrix_options {
    struct build_options build;
    struct push_options push;             /* with no reference, nothing is pushed */
    struct repository_options repository; /* with no directory, nothing is published */
    bool dry_run;                         /* only plan */
    bool only_resolves;                   /* and do not even look for what is built */
};

/*
 * Each job's request takes the place of that in `sources`. A job with a set of kernels becomes one
 * for each. A job's failure stays with that job.
 */
int matrix_run(struct arena *arena, const struct context_options *sources,
               const struct matrix_options *options, struct matrix_jobs *jobs);

/* Whether a matrix's target has been built before, and if not, what is new. */

struct wanted_build {
    const struct lock *lock;
    struct identity identity; /* with no signer, any will do */
    bool is_unsigned;         /* then an unsigned one will do too */
    bool needs_evidence;      /* in a registry */
    const X509 *certificate;  /* the signer's, or NULL */
    struct strings names;     /* patterns for its files in a directory, or its tags in a registry */
    struct strings metapackages; /* patterns for their files, whatever the build */
};

struct presence {
    bool is_absent;         /* nothing has any of its names */
    struct strings changes; /* empty if it is there; else aspects, "key", "signature" or "copy" */
    const char *reason;     /* those in words, or NULL */
};

int presence_in_directory(struct arena *arena, const char *directory,
                          const struct wanted_build *wanted, struct presence *ret);

/* Of the lock's packages in this format. The repository has been read. */
void presence_in_repository(struct arena *arena, const struct repository *repository,
                            const struct format *format, const struct wanted_build *wanted,
                            struct presence *ret);

/* `tags` are all that the repository has. They only sharpen the reason. */
int presence_in_registry(struct registry *registry, const struct strings *tags,
                         const struct wanted_build *wanted, struct presence *ret);
