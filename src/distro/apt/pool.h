/* apt's package indexes in libsolv. */
#pragma once

#include <solv/repo.h>

#include "distro/apt/release.h"
#include "distro/packages.h"
#include "lock/lock.h"

/* Each Repo's appdata. */
struct apt_index {
    const struct apt_suite *suite;
    const char *name;
};

struct apt_pool {
    struct arena *arena;
    Pool *solv;
};

/* Fetches and reads the suites' indexes. */
int apt_pool_load(const struct index_client *client, const struct arch *arch,
                  const struct apt_suites *suites, struct apt_pool **ret);
void apt_pool_free(struct apt_pool *pool);

/* The package's file: its hash and size, and its path below the archive's root. */
int apt_pool_file(struct arena *arena, struct apt_pool *pool, int id, struct blob *ret_blob,
                  const char **ret_path);

/* Adds the packages of whole paragraphs of an uncompressed index. */
int apt_packages_parse(Repo *repo, const char *name, const struct buffer *text);

/* Adds a .deb of this host, which ranks above every index and has none as its `index`. */
int apt_pool_add_file(struct apt_pool *pool, const char *path, int *ret_id);

/* What dpkg has installed in a root. */

/* As inputs with no files. Returns 1, or 0 if the root has no database of dpkg's. */
int apt_list_installed(struct arena *arena, const char *root, const char *os,
                       struct lock_inputs *ret);
