/*
 * What reading an image's layer found, kept in the cache under the layer's digest. The driver's
 * layer is the same for every kernel, and reading it is most of verifying an image.
 */
#pragma once

#include "artifact/artifact.h"

/* Returns 1 with the entries of the first layer added, which can be examined and not mapped. */
int layer_recall(struct arena *arena, const struct cache *cache, struct artifact *artifact);

/* When the first layer has been read to ARTIFACT_FACTS, and no other yet. */
int layer_remember(const struct cache *cache, const struct artifact *artifact);
