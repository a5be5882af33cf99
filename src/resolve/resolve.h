/* The resolve stage: from what the user asked for to a lock. It prints each choice that it makes.
 */
#pragma once

#include "recipe/recipes.h"

/* NULL or empty wherever the user left the choice open. */
struct request {
    struct strings kernels;
    const char *driver, *runfile;
    const char *os; /* "id" or "id:version" */
    const char *kernel_flavor;
    const struct arch *arch;
    const char *modules, *profile;
    struct strings formats;
    struct strings patches; /* "[open:|proprietary:]FILE" */
};

struct resolver {
    struct arena *arena;
    const struct recipes *recipes;
    const struct fetcher *fetcher;
    struct strings keyrings; /* beside the recipe's */
    bool allow_expired;
};

int resolve(const struct resolver *resolver, const struct request *request, struct lock *ret);

/* Reads a lock, and checks that the request says nothing else. Caches the request's runfile. */
int resolve_from_lock(const struct resolver *resolver, const struct request *request,
                      const char *path, struct lock *ret);
