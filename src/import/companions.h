/* --extra-module and --symvers. */
#pragma once

#include "distro/target.h"
#include "recipe/request.h"

/* Checks them, and copies them into the cache. `lock` is the one to build from, or NULL. */
int companions_import(struct arena *arena, const struct cache *cache, const struct request *request,
                      const struct lock *lock, struct lock_inputs *ret);

/* What a buildroot of the architecture `runs_on` needs for them, beyond what it has. */
struct strings companions_packages(struct arena *arena, const struct target *target,
                                   const struct arch *runs_on, const struct request *request);
