/* From the settings to the engine's options, and from its results to JSON. */
#pragma once

#include "cli/settings.h"
#include "engine/build/build.h"
#include "engine/build/publish.h"
#include "engine/registry/push.h"

int read_context_options(struct arena *arena, const struct settings *settings,
                         struct context_options *ret);
struct push_options read_push_options(const struct settings *settings, const char *reference);

/* All but `signing`, which a command that only plans has no use for. */
struct build_options read_build_options(const struct settings *settings);
int read_signing_options(const struct settings *settings, struct signing_options *ret);

/* Without the letter that people write in v6.12 and R550. NULL stays NULL. */
const char *plain_version(const char *text);

void report_build(json_t *object, const struct build_result *result);
void report_push(json_t *object, const struct push_report *report);

/* Prints text from an artifact that nobody has verified, so that it cannot drive the terminal. */
void report_row(struct arena *arena, const char *label, const char *text);
