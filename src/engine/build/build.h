/* The stages from a request to published artifacts. */
#pragma once

#include "engine/build/publish.h"
#include "engine/context.h"
#include "engine/signing.h"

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
