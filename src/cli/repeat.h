/* A build that was made before: the cache remembers the hashes of its outputs. */
#pragma once

#include "cli/outputs.h"
#include "pack/pack.h"

/* Returns 1 if the output folder holds them all intact, and lists them, less the lock; else 0. */
int repeat_recall(const struct cache *cache, const struct pack_job *job, struct outputs *outputs);

/* After they are published. */
int repeat_remember(const struct cache *cache, const struct pack_job *job,
                    const struct outputs *outputs);
