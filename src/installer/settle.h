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
