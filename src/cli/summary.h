/* A matrix's result in words. */
#pragma once

#include "engine/build/matrix.h"

extern const char *const outcome_names[];

/* In Markdown. `name` is the matrix file's. */
const char *summary_render(struct arena *arena, const char *name, const struct matrix_jobs *jobs);
