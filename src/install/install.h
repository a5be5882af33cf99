/* Putting an artifact into a root file system, and taking it out. */
#pragma once

#include "artifact/artifact.h"
#include "installer/sysroot.h"

struct install_options {
    bool is_bare; /* a system extension gets only what systemd needs to merge it */
    bool force;   /* accept a change of signer, and a kernel without a driver */
    bool is_dry_run;
    bool is_scratch; /* the root need not survive a power cut */
};

/* Runs the installer, which installer/plan.h describes. The artifact must have passed verify. */
int install_artifact(struct arena *arena, const struct artifact *artifact, const char *path,
                     struct install_options options, struct install_report *ret);
int uninstall_artifact(struct arena *arena, const char *path, struct install_report *ret);
