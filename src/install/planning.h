/* From an artifact to the plan that installs it. */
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
