/* Bringing a root into line with the policy. Every command that changes the store ends here. */
#pragma once

#include "installer/policy.h"

/* It needs only the root's arena, path and descriptor. */
int situation_read(const struct sysroot *root, struct situation *ret);

struct settling {
    struct stored_parts leaving;
    const struct mapping *agent; /* for a store whose drivers have none that can read it; or NULL */
};

/* Migrates and saves the store, follows policy_in_use(), and removes the parts that are leaving. */
int store_settle(struct sysroot *root, struct situation *situation,
                 const struct settling *settling);

/* Takes away what else was nvbuild's, once the last driver has gone. */
int root_forget(struct sysroot *root);

/* Says in the root's report what will become of a driver that was just installed. */
void report_outcome(struct sysroot *root, const struct situation *situation,
                    const struct stored_driver *added);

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

/* Takes in every installed part that the store lacks. The named one must be trusted. */
int packaged_add(struct sysroot *root, const char *name);

/* Lets its part go, once no rule of the policy keeps it. With the last agent's package, all go. */
int packaged_remove(struct sysroot *root, const char *name);
