/* apt's package indexes in libsolv, and the dependency closure. */
#pragma once

#include <solv/pool.h>

#include "resolve/apt_release.h"

struct apt_pool;

/* Fetches and reads the suites' indexes.
 */
int apt_pool_load(const struct resolver *resolver, const struct arch *arch,
                  const struct apt_suites *suites, struct apt_pool **ret);
void apt_pool_free(struct apt_pool *pool);

struct apt_package {
    int id;
    const char *name, *version, *source;
    const struct apt_suite *suite;
};

struct apt_packages {
    LIST(struct apt_package) list;
};

/* The newest version of each package whose name has this prefix. */
struct apt_packages apt_pool_search(struct apt_pool *pool, const char *prefix);
struct apt_package apt_pool_package(struct apt_pool *pool, int id);

/* The package (unless `id` is 0), the recipe's, and all that they depend on; sorted by name. */
int apt_pool_closure(struct apt_pool *pool, int id, const struct root_recipe *recipe,
                     struct apt_packages *ret);

/* The package's file: its hash and size, and its path below the suite's mirror. */
int apt_pool_file(struct apt_pool *pool, int id, struct blob *ret_blob, const char **ret_path);
