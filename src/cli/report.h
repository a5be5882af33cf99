/* The engine's results as members of the --json object. A failed run has those that it got to. */
#pragma once

#include "engine/publish.h"
#include "engine/push.h"

void report_build(json_t *object, const struct build_result *result);
void report_push(json_t *object, const struct push_report *report);

/* Prints text from an artifact that nobody has verified, so that it cannot drive the terminal. */
void report_row(struct arena *arena, const char *label, const char *text);
