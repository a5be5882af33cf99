/* The resolve stage: from a request to a lock. It prints each choice that it makes. */
#pragma once

#include "recipe/definition.h"
#include "resolve/target.h"

/* A lock that has its target, driver and options, and no kernel yet. */
struct resolution {
    struct lock lock;
    struct request request; /* with what the kernel tree and the GPUs imply */
    struct target *target;
    struct kernel_tree *tree;
};

/* The first step is quick. The second reads the indexes, and completes the lock. */
int resolve_driver(const struct resolver *resolver, const struct request *asked,
                   struct resolution *ret);
int resolve_kernels(const struct resolver *resolver, struct resolution *resolution,
                    struct lock *ret);

/*
 * Turns the request's kernels, which are the set's choices, into all that the set stands for,
 * oldest first. It also settles the request's OS.
 */
int resolve_kernel_set(const struct resolver *resolver, const struct kernel_set *set,
                       struct request *request);

/* Locks a kernel with a guest, and no driver: enough to boot. A NULL `os` means the base's. */
int resolve_guest(const struct resolver *resolver, const struct lock *base, const char *os,
                  const char *kernel, struct lock *ret);

/* The request's --set values, sorted. */
int resolve_settings(struct arena *arena, const struct request *request, struct node_settings *ret);

/* Reads a lock, and checks that the request says nothing else. Caches its local inputs. */
int resolve_from_lock(const struct resolver *resolver, const struct request *request,
                      const char *path, struct lock *ret);

/* Adds them to a driver's lock. `base_sha256` is that of the definition's base, or NULL. */
int resolve_image(const struct resolver *resolver, const struct definition *definition,
                  const char *base_sha256, struct lock *lock);

/* Checks that a stored lock is this definition's, and caches its local inputs. */
int resolve_image_from_lock(const struct resolver *resolver, const struct definition *definition,
                            const char *base_sha256, const struct lock *lock);

/* Copies a file of this host into the cache, and sets the blob's hash and size. */
int import_file(struct arena *arena, const struct cache *cache, const char *path,
                struct blob *blob);
