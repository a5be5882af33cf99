/* Every option, and its value: a flag's, else an NVBUILD_* variable's, else that of --config. */
#pragma once

#include "document/value.h"

/* Every option, in one table that the flags, the variables, --config and --help all read. */

enum option_id {
#define OPTION(id, ...) OPT_##id,
#include "cli/option_list.h"
#undef OPTION
    OPTION_COUNT,
};

enum option_trait {
    IS_LIST = 1 << 0,     /* repeatable */
    IS_PATH = 1 << 1,     /* in --config, relative to that file */
    IS_NUMBER = 1 << 2,   /* whole and not negative */
    IS_MERGED = 1 << 3,   /* flags add to the variable's and the file's values */
    FLAG_ONLY = 1 << 4,   /* no variable and no key in --config */
    NEVER_EMPTY = 1 << 5, /* an empty variable or key is a fault, and does not mean the default */
};

struct option_spec {
    const char *name;
    char letter;
    const char *argument; /* NULL for a switch */
    unsigned traits;
    const char *choices; /* space-separated, or NULL; see option_choices() */
    const char *help;    /* see option_help() */
};

extern const struct option_spec option_specs[OPTION_COUNT];

/* With spaces between them; NULL if any value will do. */
const char *option_choices(struct arena *arena, const struct option_spec *spec);
const char *option_help(struct arena *arena, const struct option_spec *spec);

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
