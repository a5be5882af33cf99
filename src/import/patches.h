/* The user's own patches, which the lock holds whole. */
#pragma once

#include "lock/lock.h"

/*
 * Adds the patches of the --patch arguments, each "[open:|proprietary:]PATH" of a file, a directory
 * or a quilt series. Refuses one that has nothing for the lock's flavors, so those must be chosen.
 */
int patches_resolve(struct arena *arena, const struct strings *arguments, struct lock *lock);

/* `ret` gets the first argument that differs from what the lock holds, or NULL if none does. */
int patches_compare(struct arena *arena, const struct strings *arguments, const struct lock *lock,
                    const char **ret);
