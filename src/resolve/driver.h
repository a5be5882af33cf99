/* Choosing the driver, from the catalog or a local runfile. */
#pragma once

#include "resolve/target.h"

/* Whether --driver names a kind of branch: lts, production or latest. */
bool driver_is_alias(const char *wanted);

/* Whether --driver allows this version. An alias moves on, so it allows any branch of its kind. */
bool driver_matches(const struct recipes *recipes, const char *wanted, const char *version);

/*
 * An exact version if there is one, else the newest with that prefix. For a whole branch, that is
 * its newest data-center release. `wanted` may also be an alias. An error lists the nearest
 * versions.
 */
int driver_choose(struct arena *arena, const struct recipes *recipes, const char *wanted,
                  const struct arch *arch, const struct driver_release **ret);

/* The lock's input for a release; its hash is NULL if the catalog has none. */
struct lock_input driver_input(struct arena *arena, const struct recipes *recipes,
                               const struct driver_release *release);

/* Checks a local runfile and caches it. If the catalog knows it, so does the input. */
int driver_import(const struct resolver *resolver, const char *path, const struct arch *arch,
                  struct lock_input *ret);

/* For a release with no published hash: downloads the runfile, and sets its hash and size. */
int driver_learn_hash(const struct resolver *resolver, struct blob *blob);
