#include "recipe/os.h"

bool os_is_default(const struct os_recipe *os)
{
    return list_any(release, &os->releases, release->is_default);
}

struct root_recipe root_recipe_with(struct arena *arena, const struct root_recipe *recipe,
                                    const struct strings *more)
{
    struct root_recipe copy = {.omit = recipe->omit, .skeleton = recipe->skeleton};

    strings_merge(arena, &copy.packages, &recipe->packages);
    strings_merge(arena, &copy.packages, more);
    return copy;
}
