/* The stages from a request or a definition to published artifacts and node images. */
#pragma once

#include "engine/build/publish.h"
#include "engine/context.h"

/* The stages from a request to published artifacts. */

struct build_options {
    struct signing_options signing;
    const char *output; /* the directory */
    const char *log;    /* NULL for one in the cache */
    int jobs;
    bool rebuild;   /* compile, even if the cache has the modules */
    bool keep_work; /* compile, and leave the buildroot */
};

int build_run(struct arena *arena, const struct context_options *sources,
              const struct build_options *options, struct build_result *result);

/* Keeps the latest buildroot for the next build. The caller makes and removes the directory. */
struct buildroot_cache {
    struct work_directory work;
    struct hash key;
};

/* What is ready before a build's first download. All but the lock may be NULL. */
struct build_inputs {
    const struct lock *lock;
    const struct signer *signer;
    struct early_unpack *early;
    struct buildroot_cache *buildroots;
};

/* The part of build_run() that follows resolve, for a caller that has the lock and the key. */
int build_from_lock(const struct context *context, const struct build_options *options,
                    const struct build_inputs *inputs, struct build_result *result);

struct sign_options {
    const char *artifact;
    const char *sha256; /* that it must have, in lower case */
    struct signing_options signing;
    const char *output; /* the directory */
    const char *cache;  /* NULL for the user's own */
};

int sign_run(struct arena *arena, const struct sign_options *options, struct build_result *result);

/* From a definition to a bootable node image. */

struct image_options {
    const struct definition *definition;
    struct build_options build;
    const char *write_lock; /* write the lock to this path, and do no more; or NULL */
    bool only_resolves;
    const char *builder; /* a URI for the provenance, or NULL */
    bool force;          /* replace a driver in the base that another key signed */
};

struct image_result {
    struct lock lock;
    struct identity identity; /* without the signer */
    struct build_result disks;
    struct build_result driver; /* its arena is NULL until the driver's build has begun */
};

int image_run(struct arena *arena, const struct context_options *sources,
              const struct image_options *options, struct image_result *ret);

/* The disks' name, without a suffix. */
const char *image_name(struct arena *arena, const struct definition *definition,
                       const struct lock *lock, bool is_signed);
