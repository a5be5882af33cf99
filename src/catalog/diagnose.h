/* What the recipes' diagnoses say of a driver and a kernel, and which driver to take instead. */
#pragma once

#include "recipe/recipes.h"

/* What is known of a kernel. */
struct kernel_traits {
    const struct lock_kernel *kernel;
    bool is_read;           /* else its version has to stand in for its headers */
    struct strings changes; /* the ids of the diagnoses whose `when` holds in its headers */
};

DEFINE_LIST(kernels_traits, struct kernel_traits);

/* Reads the kernel's headers, which are unpacked below the root. */
int traits_read(struct arena *arena, const struct recipes *recipes, int root_fd,
                const struct lock_kernel *kernel, struct kernel_traits *ret);

/* Whether anything in a kernel's headers could speak against the lock's driver. */
bool diagnoses_need_headers(const struct recipes *recipes, const struct lock *lock);

/* The causes for which this driver, with the lock's modules, is known not to build. */
DEFINE_LIST(diagnoses, const struct diagnosis *);
struct diagnoses diagnoses_against(struct arena *arena, const struct recipes *recipes,
                                   const struct lock *lock, const char *driver,
                                   const struct kernel_traits *kernel);

/*
 * A sentence that names the newest release of each supported branch that has no advisory, serves
 * the lock's architecture, modules and GPUs, and that no diagnosis refuses for any of the kernels.
 * With `must_be_newer`, only releases after the lock's count. NULL if there is none.
 */
const char *diagnoses_advise_driver(struct arena *arena, const struct recipes *recipes,
                                    const struct lock *lock, const struct kernels_traits *kernels,
                                    bool must_be_newer);
