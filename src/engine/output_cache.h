/* A build that was made before: the cache remembers the hashes of its outputs. */
#pragma once

#include "engine/outputs.h"
#include "pack/pack.h"

/* Returns 1 if the output directory holds them all intact, and lists them, less the lock; else 0.
 */
int outputs_recall(const struct cache *cache, const struct pack_job *job, struct outputs *outputs);

/* After they are published. */
int outputs_remember(const struct cache *cache, const struct pack_job *job,
                     const struct outputs *outputs);
