/* The secret that seals what nvbuild makes and keeps in a cache, so that nobody else's is used. */
#pragma once

#include "crypto/digest.h"

/*
 * From NVBUILD_CACHE_SECRET, else from a file in the user's state directory, which this makes if it
 * is missing. With neither, it is good for this run alone.
 */
int cache_secret(struct arena *arena, struct hash *ret);
