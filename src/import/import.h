/* What the user brings: directories, modules' sources, patches and installed systems. */
#pragma once

#include "distro/target.h"
#include "recipe/request.h"

/* The user's own directories as inputs: each becomes a tar in the cache. */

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

/* Checks them, and copies them into the cache. `lock` is the one to build from, or NULL. */
int companions_import(struct arena *arena, const struct cache *cache, const struct request *request,
                      const struct lock *lock, struct lock_inputs *ret);

/* What a buildroot of the architecture `runs_on` needs for them, beyond what it has. */
struct strings companions_packages(struct arena *arena, const struct target *target,
                                   const struct arch *runs_on, const struct request *request);

/*
 * Adds the patches of the --patch arguments, each "[open:|proprietary:]PATH" of a file, a directory
 * or a quilt series. Refuses one that has nothing for the lock's flavors, so those must be chosen.
 */
int patches_resolve(struct arena *arena, const struct strings *arguments, struct lock *lock);

/* `ret` gets the first argument that differs from what the lock holds, or NULL if none does. */
int patches_compare(struct arena *arena, const struct strings *arguments, const struct lock *lock,
                    const char **ret);

/*
 * Sets the request's OS, architecture and kernels. What it names already must agree; its kernels
 * choose among the installed ones. `name` is for messages.
 */
int request_from_root(struct arena *arena, const char *root, const char *name,
                      struct request *request);
