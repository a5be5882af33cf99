#include "cli/settings.h"

#include "lock/lock.h"
#include "sandbox/sandbox.h"

const struct option_spec option_specs[OPTION_COUNT] = {
#define OPTION(id, ...) {__VA_ARGS__},
#include "cli/option_list.h"
};

const char *option_choices(struct arena *arena, const struct option_spec *spec)
{
    if (spec == &option_specs[OPT_WITH])
        return arena_printf(arena, "%s " COMPONENTS_AUTO, component_choices(arena));
    return spec == &option_specs[OPT_FORMAT] ? format_choices(arena) : spec->choices;
}

const char *option_help(struct arena *arena, const struct option_spec *spec)
{
    const char *choices = option_choices(arena, spec);

    return choices ? text_replace(arena, spec->help, "{}", text_replace(arena, choices, " ", ", "))
                   : spec->help;
}
