/* Choosing the operating system and its kernels. */
#pragma once

#include "distro/repos.h"
#include "recipe/request.h"

/* What every choice is made with. */

struct resolver {
    struct arena *arena;
    const struct recipes *recipes;
    struct index_client client;
};

/*
 * By --os, and for what that leaves open, by the recipes' table of kernels. It refuses the kernel
 * of a system that has no recipe.
 */
int target_choose(const struct resolver *resolver, const struct request *request,
                  struct target *ret);

/* The target for this release, if --os allows it. `wanted` may be NULL. */
bool target_of(struct arena *arena, const char *wanted, const struct os_recipe *os,
               const struct os_release *release, const struct arch *arch, struct target *ret);

/* Says which other systems ship the series that the user asked for. */
void target_note_others(const struct resolver *resolver, const struct target *target,
                        const char *wanted);

/* kernel_find(), or an error that lists the nearest. */
int kernel_choose(struct arena *arena, const struct target *target,
                  const struct kernel_offers *offers, const char *wanted, const char *flavor,
                  const struct kernel_offer **ret);

/* Checks that the system has a flavor of this name, if one is given. */
int kernel_check_flavor(struct arena *arena, const struct target *target, const char *flavor);

/* Sets a NULL `*arch` if the kernels name one. Fails if they name another, or two. */
int kernel_name_arch(const struct recipes *recipes, const struct strings *kernels,
                     const struct arch **arch);

/* The target's flavor whose suffix it has, or NULL. */
const char *kernel_name_flavor(struct arena *arena, const struct target *target,
                               const char *kernel);

/* For a target that the kernel chose: warns if other systems have kernels of the same name. */
void kernel_name_warn_shared(const struct resolver *resolver, const struct request *request,
                             const struct target *target, const char *kernel);
