/* Locking the kernels that a request names, with all that comes from their OS's archive. */
#pragma once

#include "distro/repos.h"
#include "import/kernel_tree.h"
#include "recipe/request.h"
#include "resolve/target.h"

/* Also sets the lock's OS version, which a kernel may make more exact. */
int kernels_lock(const struct resolver *resolver, const struct request *request,
                 const struct target *target, struct lock *lock);

int kernels_lock_tree(const struct resolver *resolver, const struct request *request,
                      const struct target *target, const struct kernel_tree *tree,
                      struct lock *lock);

/* As resolve_kernel_set(), for a target that is chosen. */
int kernels_of_set(const struct resolver *resolver, const struct target *target,
                   const struct kernel_set *set, struct request *request);
