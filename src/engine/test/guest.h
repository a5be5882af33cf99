/* The guest of `nvbuild test`: made once from a lock's packages, and then taken from the cache. */
#pragma once

#include "engine/context.h"
#include "recipe/recipes.h"
#include "vm/vm.h"

bool guest_is_locked(const struct lock *lock, const struct lock_kernel *kernel);

/* Puts the guest for this kernel, which must be locked, at `root`, which must not exist yet. */
int guest_provide(const struct context *context, const struct vm_tools *tools,
                  const struct lock *lock, const struct lock_kernel *kernel, const char *root);

/* The stand-in GPUs' module, unsigned, and the initramfs's init unless `ret_init` is NULL. */
int guest_compile(const struct context *context, const struct lock *lock,
                  const struct lock_kernel *kernel, struct buffer *ret_stand_in,
                  struct buffer *ret_init);

/*
 * Sets the boot's board and its number of GPUs. `model` is NULL and `boot->gpus` negative where the
 * user has not chosen.
 */
int board_choose(const struct recipes *recipes, const char *model, const struct lock *lock,
                 struct vm_boot *boot);

/* `shared` has what the options decide. A NULL certificate there means the image's own. */
int image_test_run(const struct context *context, const char *path, const char *model,
                   const struct vm_boot *shared, struct checklist *checklist);
