/* What an install or an uninstall did or, in a dry run, would do. */
#pragma once

#include "protocol/dependencies.h"

struct install_report {
    struct strings written, removed; /* paths */
    const char *from, *to;           /* the drivers' versions; each may be NULL */
    bool waits;                      /* the driver that was in use still is */
    const char *unused;              /* why the node will not use it; NULL if it will */
    bool signer_was_checked;
    struct strings kept, pruned;            /* the versions of the other drivers */
    struct strings commands;                /* that are left for the user to run */
    struct missing_modules missing_modules; /* that were worth a warning, and no refusal */
};

/* Says from which version to which, and what becomes of the other drivers. */
void report_drivers(struct arena *arena, const struct install_report *report);
