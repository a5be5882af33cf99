/*
 * Taking over from another driver. Nothing is loaded or unloaded. Packages go before our files
 * come, as their removal would take those along. Any other file gives way to ours in one step, and
 * what ours do not replace goes last, so running it again completes an interrupted one.
 */
#pragma once

#include "installer/store.h"

struct takeover {
    struct sysroot *root;
    struct other_drivers others;
    struct strings packages; /* all that must go */
};

struct takeover_options {
    bool replaces;
    bool force;         /* although the other driver is loaded, in another version */
    bool is_in_package; /* the package manager is running, and has removed what conflicts */
};

/* Says what the root has and what will become of it, or refuses. `version` is of our driver. */
int takeover_plan(struct sysroot *root, const char *version, struct takeover_options options,
                  struct takeover *ret);

/* Before the store's drivers get their usual paths. Also diverts those that dpkg knows as
 * another's. */
int takeover_begin(const struct takeover *takeover, const struct store *store);

/* After they have them, and before the indexes are made. */
int takeover_finish(const struct takeover *takeover, const struct store *store);

/* Gives dpkg's packages their paths back, once the last driver has gone. */
int takeover_undo(const struct sysroot *root);
