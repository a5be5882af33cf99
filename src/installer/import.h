/* Putting the parts of a verified tarball, or of installed packages, into the store. */
#pragma once

#include "installer/store.h"

struct delivery {
    struct source source;
    struct inventory inventory;
    const char *package; /* its directory's name; NULL for a tarball */
};

struct import_file {
    const struct stored_part *part;
    struct manifest_file file;
    const struct source *source;
    const char *from;
};

/* What is yet to be written. The store in memory has it already. */
struct import {
    struct sysroot *root;
    struct store *store;
    LIST(struct import_file) files;
    struct stored_parts new_parts, marked;
};

/*
 * Each adds a part, or the repair of what it has lost. The deliveries must outlive the import.
 * `files` has NVIDIA's files where the agent came in a package of its own, and is NULL otherwise.
 */
struct stored_driver *import_driver(struct import *import, const struct delivery *delivery,
                                    const struct delivery *files);
void import_modules(struct import *import, const struct delivery *delivery, const char *kernel);

/* The part that has this driver, or these modules, already; else NULL. */
struct stored_part *import_find(const struct store *store, const struct inventory *inventory,
                                const char *kernel);

/* The name in the store of an artifact without ids, which stays in one directory. */
const char *whole_part_name(struct arena *arena, const struct inventory *inventory);

/* The bytes that it will write, for files that no part has. Each file may waste two blocks. */
int64_t import_size(const struct import *import, int64_t block);

/* A failure takes the new parts away again, so that a disk that they filled has room as before. */
int import_run(const struct import *import);

/* Whether a user might edit a file of this role. */
bool role_is_text(enum role role);

/* Whether the part has the file as its manifest lists it. */
bool part_has_intact(const struct sysroot *root, const struct stored_part *part,
                     const struct manifest_file *file);
