/* The buildroot stage: cached inputs are unpacked, and no script of theirs runs. */
#pragma once

#include "artifact/payload.h"

/* Unpacks these inputs whole. */
int root_unpack(const struct cache *cache, const struct lock_inputs *locked,
                const struct strings *inputs, int root_fd);

/* Unpacks the lock's runtime below the payload's root, and adds what images need of it. */
int runtime_unpack(struct arena *arena, const struct cache *cache, const struct lock *lock,
                   struct payload *payload);

/* Unpacks a kernel's headers and toolchain into an empty directory. */
int buildroot_unpack(const struct cache *cache, const struct lock_inputs *locked,
                     const struct lock_kernel *kernel, int root_fd);

/* Unpacks the lock's guest, with this kernel, into an empty directory. */
int guest_unpack(const struct cache *cache, const struct lock *lock,
                 const struct lock_kernel *kernel, int root_fd);
