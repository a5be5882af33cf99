/* The inputs of a node image, beyond its driver's. */
#pragma once

#include "recipe/definition.h"
#include "resolve/target.h"

/* Adds them to a driver's lock. `base_sha256` is that of the definition's base, or NULL. */
int resolve_image(const struct resolver *resolver, const struct definition *definition,
                  const char *base_sha256, struct lock *lock);

/* Checks that a stored lock is this definition's, and caches its local inputs. */
int resolve_image_from_lock(const struct resolver *resolver, const struct definition *definition,
                            const char *base_sha256, const struct lock *lock);

/* Copies a file of this host into the cache, and sets the blob's hash and size. */
int import_file(struct arena *arena, const struct cache *cache, const char *path,
                struct blob *blob);
