/* From an artifact to the plan that installs it, and running that on a root. */
#pragma once

#include "artifact/artifact.h"
#include "installer/plan.h"

/* What a format's plan_install() works with. */
struct planning {
    struct arena *arena;
    const struct artifact *artifact;
    bool is_bare; /* as in struct install_options */
    struct plan plan;
};

void plan_add(struct planning *planning, struct planned_file planned);
void plan_add_copy(struct planning *planning, struct manifest_file file, const char *to);
void plan_add_text(struct planning *planning, const char *path, const char *text);
void plan_add_link(struct planning *planning, const char *path, const char *target);

/* Asks the artifact's format, and refuses one that cannot be installed. */
int plan_make(struct arena *arena, const struct artifact *artifact, bool is_bare, struct plan *ret);

struct install_options {
    bool is_bare;  /* a system extension gets only what systemd needs to merge it */
    bool force;    /* accept a change of signer, and a kernel without a driver */
    bool replaces; /* take over from another driver */
    bool is_dry_run;
    bool is_scratch; /* the root need not survive a power cut */
};

/* Runs the installer, which installer/plan.h describes. The artifact must have passed verify. After
 * a refusal, the report has what was found until then. */
int install_artifact(struct arena *arena, const struct artifact *artifact, const char *path,
                     struct install_options options, struct install_report *ret);
int uninstall_artifact(struct arena *arena, const char *path, struct install_report *ret);
