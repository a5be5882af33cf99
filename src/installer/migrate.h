/* Taking over what earlier releases stored, while its driver runs. */
#pragma once

#include "installer/store.h"

/*
 * The first release wrote a driver straight to the usual paths. If the root has such a driver, this
 * adds it to the store in memory, as the current one.
 */
int migration_find(const struct sysroot *root, struct store *store);

/*
 * Gives such a driver, and each that a package of version 1 holds, a directory of its own. Where a
 * driver's agent cannot read this store, it provides one that can: a newer driver's, else `agent`.
 */
int migration_run(struct sysroot *root, struct store *store, const struct mapping *agent);
