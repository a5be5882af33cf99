/*
 * A plan as text, which `nvbuild bootstrap` writes for the agent in the artifact. User data has
 * room for 16 kB, so `tree` stands for the artifact's own files. Only the agents of earlier
 * releases need `tree`, `hold-kernel` and `signer`. The lines: system ID VERSION ARCHITECTURE;
 * kernel RELEASE; extension; hold-kernel; signer SHA256 tree; image PATH; copy PATH FROM MODE; link
 * PATH TARGET text PATH, and then each of its lines after a "|"
 */
#pragma once

#include "installer/plan.h"

/* No path may hold white space, and each text must end with a newline. */
const char *plan_render(struct arena *arena, const struct plan *plan);

/* Leaves the source unset. */
int plan_parse(struct arena *arena, const char *text, struct plan *ret);
