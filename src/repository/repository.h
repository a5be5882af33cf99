/*
 * A signed repository for apt or dnf in a directory, with a subdirectory for each system. A
 * system's metadata is one directory, which is exchanged in one step. In it lies nvbuild's own
 * signed list of the packages, and only what that vouches for is signed again. docs/formats.md has
 * the stored form.
 */
#pragma once

#include "installer/sysroot.h"
#include "pack/packages.h"

#define PACKAGES_DIRECTORY "packages"
#define CONTENTS_NAME "nvbuild.json.asc"

struct listed_package {
    const char *name, *version, *revision, *file, *sha256;
    const struct arch *arch;
    enum part_kind kind;
    const char *driver, *kernel; /* `kernel` is NULL for a part that serves every kernel */
    struct identity identity;    /* only a metapackage has more than the signer */
    struct strings needs;        /* the names of our packages that it depends on */
    bool is_retired; /* by --keep; it is remembered, so that no matrix builds it again */
    bool is_indexed; /* the metadata offers it */

    bool is_intact; /* its file is there, with that hash; this is not stored */
};

struct metadata_file {
    const char *path, *sha256; /* below the metadata's directory */
};

/* One system's part of a repository. */
struct repository {
    struct arena *arena;
    const char *system, *path; /* "debian13", and its directory */
    const struct indexer *indexer;
    const char *url; /* of the whole repository; NULL if none was ever given */
    LIST(struct listed_package) packages;
    LIST(struct metadata_file) metadata;
    bool has_whole_metadata;
};

/* The user's OpenPGP key, which stays with gpg. */
struct gpg_key {
    const char *program, *fingerprint;
    const char *armored; /* its public part */
};

/* `name` is anything that gpg takes for one, and must fit one secret key. */
int gpg_key_find(struct arena *arena, const char *name, struct gpg_key *ret);

/* `how` is --clearsign or --detach-sign. */
int gpg_sign(struct arena *arena, const struct gpg_key *key, const char *how, const char *path,
             const char *signed_path);

/* Gives the text of a clear-signed message, if this key signed it. `scratch` is a directory. */
int gpg_check(struct arena *arena, const struct gpg_key *key, const char *scratch, const char *name,
              const struct buffer *message, struct buffer *ret);

/* What differs between apt and dnf. A format that makes packages names its own. */
struct indexer {
    const char *directory; /* of the metadata */

    /* Makes that below `stage`, whose PACKAGES_DIRECTORY has each package that is to be indexed. */
    int (*write_metadata)(const struct repository *repository, const struct gpg_key *key,
                          const char *stage);

    /* Writes the files with which a node subscribes, and adds their paths. `url` is the system's.
     */
    int (*write_subscription)(const struct repository *repository, const struct gpg_key *key,
                              const char *url, struct strings *paths);

    /* Changes a package's file before it is published; may be NULL. */
    int (*sign_package)(struct arena *arena, const struct gpg_key *key, const char *path);
};

extern const struct indexer apt_indexer, dnf_indexer;

/* For an indexer. It runs a program in a directory, with its stdout to a file there, or NULL. */
int indexer_run(struct arena *arena, const char *directory, const char *output, const char *package,
                const char **argv);

/* For an indexer. It replaces a file in the system's directory, and adds its path. */
int indexer_write(const struct repository *repository, const char *name, const char *text,
                  struct strings *paths);

/* An empty one, for this system and format. */
struct repository repository_of(struct arena *arena, const char *directory, const struct lock *lock,
                                const struct format *format);

/*
 * Reads its list, if it has one, and checks each file against that. With a key, that must have
 * signed the list, and `scratch` is a directory.
 */
int repository_read(struct repository *repository, const struct gpg_key *key, const char *scratch);

/* The list's text, to be signed. */
const char *repository_render(const struct repository *repository);

/* Whether it is not retired, and it and all that it needs are intact. */
bool repository_can_serve(const struct repository *repository,
                          const struct listed_package *package);

/* The last metapackage of this name, or NULL. `version` may be NULL for any. */
const struct listed_package *repository_latest(const struct repository *repository,
                                               const char *name, const struct arch *arch,
                                               const char *version);

/* Retires all but the last `count` builds of each metapackage, and releases of each branch. */
void repository_retire(struct repository *repository, size_t count);

/* By version, and then by revision. Returns <0, 0 or >0. */
int listed_compare(const struct listed_package *a, const struct listed_package *b);

/* Adding packages. */

struct repository_options {
    const char *directory, *gpg_key;
    const char *url;         /* under which nodes reach the directory; NULL keeps the earlier one */
    const char *certificate; /* that must have signed the packages, or NULL */
    int keep;                /* 0 keeps all */
    bool force;              /* accept another signer of the modules, or of the repository */
};

struct repository_report {
    struct arena *arena; /* the caller sets it; the other members live there */
    bool has_begun;      /* every package has passed verify */
    struct strings added, present, removed, subscription; /* paths */
};

/* Refuses options that cannot work, for a caller with long work before it publishes. */
int repository_check_options(struct arena *arena, const struct repository_options *options);

/* Every refusal comes before the first change. Another run on the directory waits for this one. */
int repository_publish(struct arena *arena, const struct repository_options *options,
                       const struct strings *paths, struct repository_report *report);
