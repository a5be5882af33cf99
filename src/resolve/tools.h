/* What an OS may have to borrow from another's archive: a tree's toolchain, and the runtime. */
#pragma once

#include "resolve/kernel_tree.h"
#include "resolve/source.h"

/* Gives the kernel a buildroot with the tree's compiler: the request's, or a borrowed one. */
int tools_lock_toolchain(const struct resolver *resolver, const struct target *target,
                         const struct kernel_tree *tree, const struct request *request,
                         struct lock_kernel *kernel, struct lock *lock);

/* Copies a --toolchain into the cache. Returns 1 for a whole root, or 0 for a compiler's prefix. */
int tools_import(const struct resolver *resolver, const char *folder, struct lock_input *ret);

/* `source` is the target's if that is open, else NULL. */
int tools_lock_runtime(const struct resolver *resolver, const struct target *target,
                       struct source *source, struct lock *lock);
