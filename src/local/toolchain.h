/* --toolchain: the user's own compiler for a kernel tree. */
#pragma once

#include "lock/lock.h"

/* Where a compiler's prefix goes in the buildroot. */
#define TOOLCHAIN_DIR "opt/toolchain"

/* Copies a --toolchain into the cache. Returns 1 for a whole root, or 0 for a compiler's prefix. */
int toolchain_import(struct arena *arena, const struct cache *cache, const char *directory,
                     struct lock_input *ret);
