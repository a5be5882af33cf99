/* Which kinds of the driver's modules something has or needs. */
#pragma once

/* A set of bits. A variable that is called `flavor` holds one of them at most. */
enum flavors {
    FLAVORS_UNSET,
    FLAVORS_OPEN,
    FLAVORS_PROPRIETARY,
    FLAVORS_BOTH,
};

#define FLAVOR_CHOICES "open proprietary"
#define MODULES_CHOICES FLAVOR_CHOICES " both"

/* One flavor's name is also that of its directory in an artifact. NULL for FLAVORS_UNSET. */
const char *flavors_name(enum flavors flavors);

/* FLAVORS_UNSET for NULL, and for any other name. */
enum flavors flavors_named(const char *name);

/* The set's first flavor after this one, which may be FLAVORS_UNSET; FLAVORS_UNSET if it has none.
 */
enum flavors flavors_next(enum flavors set, enum flavors after);

#define flavors_each(flavor, set)                                                                  \
    for (enum flavors(flavor) = FLAVORS_UNSET; ((flavor) = flavors_next(set, flavor));)
