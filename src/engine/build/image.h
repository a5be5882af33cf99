/* From a definition to a bootable node image. */
#pragma once

#include "engine/build/build.h"
#include "recipe/definition.h"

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
