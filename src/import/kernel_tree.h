/* --kernel-tree and --toolchain: a kernel's own build directory or headers, and its compiler. */
#pragma once

#include "lock/lock.h"

#define TREE_BUILD_DIR "usr/src/kernel/build"
#define TREE_SOURCE_DIR "usr/src/kernel/source"

struct kernel_tree {
    const char *build, *source; /* absolute; the same, unless it was built with O= */
    const char *config;         /* the text */
    const char *release, *version;
    const char *compiler; /* as it describes itself */
    const struct arch *arch;
    const struct arch *helpers_arch; /* that its own programs run on */
};

/* Checks that modules can be built against it. */
int kernel_tree_open(struct arena *arena, const char *path, struct kernel_tree *ret);

/* Copies what an external module's build reads into the cache, and never a key. */
int kernel_tree_import(struct arena *arena, const struct cache *cache,
                       const struct kernel_tree *tree, struct lock_input *ret);

struct tree_key {
    const char *key, *certificate; /* each NULL if the tree has none */
    bool forced; /* the kernel loads no module without a signature that it trusts */
};

struct tree_key kernel_tree_key(struct arena *arena, const struct kernel_tree *tree);

/* Where a compiler's prefix goes in the buildroot. */
#define TOOLCHAIN_DIR "opt/toolchain"

/* Copies a --toolchain into the cache. Returns 1 for a whole root, or 0 for a compiler's prefix. */
int toolchain_import(struct arena *arena, const struct cache *cache, const char *directory,
                     struct lock_input *ret);
