/*
 * The usual paths of the driver in use. Most are links through CURRENT_LINK. Libraries and tools
 * are hard links, as NVIDIA's toolkit would give a container the path that a link leads to. They go
 * through CURRENT_LINK only while the driver changes.
 */
#pragma once

#include "installer/policy.h"

/*
 * Gives each driver its sets, and makes the usual paths lead to this one, or with NULL removes
 * them. With the current driver, it mends them. `known` has the store's parts, and any that are
 * leaving. The module index, the linker cache and the last saving of the record are left to the
 * caller.
 */
int store_switch(struct sysroot *root, struct situation *situation,
                 const struct stored_parts *known, struct stored_driver *driver);

/* Whether the path has a file that none of these parts has there, and that is no link to one. */
bool path_is_foreign(const struct sysroot *root, const struct stored_parts *parts,
                     const char *path);

/* Whether a driver's file gets a usual path. */
bool file_has_usual_path(const struct manifest_file *file);

/* Makes a usual path a link to its file below the directory. */
int put_usual_link(struct sysroot *root, const char *path, const char *directory);

int store_turn(const struct sysroot *root, struct store *store, struct stored_driver *driver);
