/* What the distros on libsolv share: packages, and the dependency closure. */
#pragma once

#include <solv/pool.h>

#include "distro/repos.h"

struct package {
    int id;
    const char *name, *version, *arch, *source;
    const char *source_version; /* NULL if it is the package's own */
    const void *index;          /* its Repo's appdata */
};

DEFINE_LIST(packages, struct package);

struct package package_of(struct arena *arena, Pool *pool, int id);

/* An input for the package, without its file. */
struct lock_input package_input(struct arena *arena, const char *os, const struct package *package,
                                enum file_type type, const char *role);

/* The newest version of each package whose name has this prefix. */
struct packages packages_search(struct arena *arena, Pool *pool, const char *prefix);

/*
 * The package (unless `id` is 0), the recipe's, and all that they depend on; sorted by name. In the
 * recipe, a path stands for the package that has that file.
 */
int packages_closure(const struct repos *repos, Pool *pool, int id,
                     const struct root_recipe *recipe, struct packages *ret);

/* "6.12.107" of "1:6.12.107-1~bpo12+1". */
const char *upstream_version(struct arena *arena, const char *version);

/* Adds it to the inputs unless it is there, and its name to `names`. */
int input_add(struct arena *arena, const struct lock_input *input, struct lock_inputs *inputs,
              struct strings *names);

/* Those of the recipe's `image_packages` that the pool has for the kernel of these headers. */
struct packages kernel_image_packages(const struct repos *repos, Pool *pool,
                                      const struct package *headers, const char *release);

/* Those of the recipe's `module_packages` that the pool has for the kernel of these headers. */
struct module_packages kernel_module_packages(const struct repos *repos, Pool *pool,
                                              const struct package *headers, const char *release);

/* Fetches a headers package. Returns 1 with its first file of this name, or 0 if it has none. */
int headers_read(const struct repos *repos, const struct lock_input *headers, const char *name,
                 struct buffer *ret);

/* Fetches a headers package, and adds the templates for the compiler that its .config names. */
int compiler_packages(const struct repos *repos, const struct lock_input *headers,
                      const struct strings *templates, struct strings *packages);

/*
 * False for a build's lock where locking a package means downloading it: the build would pay for
 * what only a test needs. `nvbuild test` then resolves the guest itself.
 */
bool guest_is_wanted(const struct repos *repos, const struct lock *lock);

/* Adds the recipe's guest, less its kernel. A build goes on without one that its mirror lacks. */
int guest_lock(struct repos *repos, struct lock *lock);
