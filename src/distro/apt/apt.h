/* What the files of this directory share: a suite's InRelease file, and its indexes in libsolv. */
#pragma once

#include "distro/packages.h"
#include "distro/trust.h"

/* An apt suite's InRelease file: the signed root of trust for its indexes. */

struct apt_suite {
    const struct suite_recipe *recipe;
    const char *name;
    struct place root; /* of the archive that it was read from; the path is "" or ends in a slash */
    time_t date;
    LIST(struct blob) indexes; /* a Packages file for each component */
};

DEFINE_LIST(apt_suites, struct apt_suite);

/* Fetches and checks each suite's InRelease. An optional suite that is missing is left out. */
int apt_suites_load(const struct index_client *client, const struct target *target,
                    struct apt_suites *ret);

/* Checks a loaded InRelease, and gives its signed text, or that of a newer copy in the cache. */
int apt_release_verify(const struct index_client *client, const struct openpgp_trust *trust,
                       struct index *release, struct buffer *ret);

/* Reads verified text, and checks that it is this suite's. `ret_expiry` is 0 if it has none. */
int apt_release_parse(struct arena *arena, const char *name, const char *text,
                      const struct arch *arch, struct apt_suite *suite, time_t *ret_expiry);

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
