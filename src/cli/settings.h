/* The values of the options: a flag's, else an NVBUILD_* variable's, else those of --config. */
#pragma once

#include "cli/options.h"
#include "document/value.h"

/* In rising precedence. */
enum origin {
    FROM_NOWHERE,
    FROM_CONFIG,
    FROM_VARIABLE,
    FROM_FLAG,
};

struct settings {
    struct strings values[OPTION_COUNT];
    enum origin origins[OPTION_COUNT];
    struct strings operands; /* the command's name among them */
};

/* Reads the flags. It goes on after a fault, so that --json is seen wherever it stands. */
int settings_read_flags(struct arena *arena, const char *const *arguments,
                        struct settings *settings);

/* Refuses a flag outside `names`, then fills in those options from the variables and --config. */
int settings_complete(struct arena *arena, const char *command, const char *names,
                      struct settings *settings);

/* Fills in what is still unset from a file's map. A key outside `names` is an error. */
int settings_read_map(const struct value *map, const char *names, struct settings *settings);

/* NULL if not set. */
const char *setting_text(const struct settings *settings, enum option_id id);
bool setting_flag(const struct settings *settings, enum option_id id);
int setting_number(const struct settings *settings, enum option_id id, int fallback);
