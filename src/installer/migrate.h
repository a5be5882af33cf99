/* The first release wrote a driver straight to the usual paths. This moves it into the store. */
#pragma once

#include "installer/store.h"

/* The name in the store of the artifact with this version and manifest. */
const char *stored_name(struct arena *arena, const char *version, const struct hash *manifest);

/* If the root has such a driver, adds it to the store in memory, as the current one. */
int migration_find(const struct sysroot *root, struct store *store);

/* Gives its files a second name in the store. The next switch replaces their first with links. */
int migration_run(struct sysroot *root, struct store *store);
