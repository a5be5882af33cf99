/* The guest of `nvbuild test`: made once from a lock's packages, and then taken from the cache. */
#pragma once

#include "cli/context.h"
#include "vm/vm.h"

/* Puts the guest for this kernel at `root`, which must not exist yet. */
int guest_provide(const struct invocation *invocation, const struct context *context,
                  const struct vm_tools *tools, const struct lock *lock,
                  const struct lock_kernel *kernel, const char *root);

/* The module that makes stand-in GPUs, unsigned. */
int guest_compile_stand_in(const struct invocation *invocation, const struct context *context,
                           const struct lock *lock, const struct lock_kernel *kernel,
                           struct buffer *ret);
