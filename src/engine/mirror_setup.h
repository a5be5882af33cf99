/* Deciding each mirror's address: the user's, else the host's apt mirror, else the recipe's. */
#pragma once

#include "recipe/recipes.h"

/* `overrides` are "NAME=URL"; of two for one name, the later counts. */
int mirrors_setup(struct arena *arena, const struct recipes *recipes,
                  const struct strings *overrides, struct mirrors *ret);

/* The user's files for TLS, each "NAME=FILE"; of two for one name, the later counts. */
struct tls_settings {
    struct strings certificates, keys, authorities;
};

/* After mirrors_setup(). They take the place of the files that it found on the host. */
int mirrors_use_tls(struct arena *arena, const struct tls_settings *settings,
                    struct mirrors *mirrors);

/* Refuses a name that neither the recipes nor a lock's inputs (which may be NULL) have. */
int mirrors_check_names(struct arena *arena, const struct recipes *recipes,
                        const struct lock_inputs *locked, const struct mirrors *mirrors);
