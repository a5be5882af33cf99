/* Booting an artifact or a node image in a VM: once for each of its kernels and flavors. */
#pragma once

#include "artifact/artifact.h"
#include "engine/context.h"
#include "vm/vm.h"

struct test_options {
    const char *path;
    const char *certificate; /* that the nodes trust; NULL for the artifact's own */
    const char *script;      /* a file of the user's own checks, or NULL */
    const char *log;         /* NULL for one in the cache */
    const char *model;       /* of the GPUs; NULL for the default */
    int gpus;                /* negative for the default */
    int timeout_seconds;
    bool try_kvm;
    bool allows_skip; /* what cannot be booted is a skipped check, and no failure */
    bool bare;        /* a system extension gets only what systemd needs to merge it */
};

struct test_result {
    struct checklist checklist;
    const char *log; /* NULL if nothing was booted, as the artifact failed verify */
};

/* The request's OS and kernels choose the guests. A failed check is a result, and no failure. */
int test_run(struct arena *arena, const struct context_options *sources,
             const struct test_options *options, struct test_result *ret);

/* The guest of `nvbuild test`: made once from a lock's packages, and then taken from the cache. */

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
