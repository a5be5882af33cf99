/* What a node needs of a manifest, and the check of an artifact against it. */
#pragma once

#include "base/hash.h"
#include "document/value.h"
#include "protocol/parts.h"

struct manifest_file {
    const char *path; /* in an inventory the usual one, also for a package's */
    enum role role;
    const char *kernel; /* of a module */
    enum flavors flavor;
    const char *target; /* set for a symbolic link, which has none of the following */
    mode_t mode;
    int64_t size;
    const char *sha256;
};

DEFINE_LIST(manifest_files, struct manifest_file);

struct inventory {
    const char *os_id, *os_version, *arch, *version;
    struct strings kernels;
    const char *signer, *signer_name; /* NULL if it is unsigned */
    const char *build_id;             /* NULL for one part alone, and from the first release */
    struct part_ids ids;
    bool is_package;
    struct manifest_files files; /* the signature and the manifest itself come last */
};

/* How the installer reads an artifact, or a package's directory. */
struct source {
    const void *context;
    int fd; /* a directory with its files, to make hard links from; else -1 */

    /* Returns 1 for a regular file, or 0 if there is no such file. */
    int (*map)(const void *context, const char *path, struct mapping *ret);

    /* A file's hash if that is known already, else NULL. The function may be NULL too. */
    const char *(*known_hash)(const void *context, const char *path);
};

/* The descriptor must outlive it. */
struct source source_of_directory(const int *fd);

/* A text file's content; "" if there is none. */
const char *source_text(struct arena *arena, const struct source *source, const char *path);

/* Returns 1, or 0 if the directory has no manifest. `name` is for messages. */
int inventory_read(struct arena *arena, const struct source *source, const char *directory,
                   const char *name, struct inventory *ret);

/* Fails unless the signer that it names has signed the manifest, and each file is as listed. */
int inventory_check(struct arena *arena, const struct source *source, const char *directory,
                    const char *name, const struct inventory *inventory);

const struct manifest_file *manifest_find_file(const struct manifest_files *files,
                                               const char *path);

struct manifest_file manifest_file_from_value(const struct value *value);
struct part_ids part_ids_from_value(const struct value *manifest);
