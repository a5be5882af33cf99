/* The user's own directories as inputs: each becomes a tar in the cache, which the lock names by
 * hash.
 */
#pragma once

#include "lock/lock.h"

struct directory_part {
    const char *from; /* a file or directory; one that does not exist is passed over */
    const char *to;   /* its path in the buildroot */
    const char *text; /* or else this content */
};

struct directory_copy {
    LIST(struct directory_part) parts;
    const char *top;    /* links that leave it are followed; NULL keeps every link as it is */
    bool skip_objects;  /* leave out what a kernel's build left behind */
    bool keep_prebuilt; /* but not an object file that came with the source */
    struct directory_part amended; /* this text stands in for the file that would go there */
};

/* Sets the input's hash and size. Private keys and devices are left out, and times and owners. */
int directory_import(struct arena *arena, const struct cache *cache,
                     const struct directory_copy *copy, struct lock_input *input);

/* The absolute path of a directory that the option names. */
int directory_find(struct arena *arena, const char *option, const char *path, const char **ret);
