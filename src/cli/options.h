/* Every option, in one table that the flags, the variables, --config and --help all read. */
#pragma once

#include "base/base.h"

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
