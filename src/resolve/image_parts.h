/* What a node image takes from elsewhere than its OS's archive: programs, and container images. */
#pragma once

#include "recipe/definition.h"
#include "resolve/resolver.h"

int image_parts_lock(const struct resolver *resolver, const struct definition *definition,
                     const struct target *target, struct lock *lock);

/* Puts those that no mirror has into the cache. Returns whether they are the lock's. */
int image_parts_match(const struct resolver *resolver, const struct definition *definition,
                      const struct lock *lock);

/* Copies a file of this host into the cache, and sets the blob's hash and size. */
int import_file(struct arena *arena, const struct cache *cache, const char *path,
                struct blob *blob);
