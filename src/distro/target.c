#include "distro/target.h"

bool os_matches(struct arena *arena, const char *wanted, const char *id, const char *version,
                const char *codename)
{
    struct strings parts = text_split(arena, wanted ?: id, ":");

    if (parts.count == 0 || parts.count > 2 || !text_equal(parts.items[0], id))
        return false;
    return parts.count == 1 || text_equal(parts.items[1], codename) ||
           version_has_prefix(version, parts.items[1] + (*parts.items[1] == 'v'));
}

const char *target_name(struct arena *arena, const struct target *target)
{
    return text_equal(target->version, "any")
               ? target->os->name
               : arena_printf(arena, "%s %s", target->os->name, target->version);
}

const char *target_expand(struct arena *arena, const struct target *target, const char *template)
{
    const char *name = target->arch->name, *version = target->version,
               *codename = target->release->codename;

    return recipe_expand(arena, template, "arch", name, "debian_arch", target->arch->alias,
                         "gnu_arch", text_replace(arena, name, "_", "-"), "version", version,
                         "major", text_before(arena, version, "."), "codename", codename ?: "");
}

struct suite_recipes target_suites(struct arena *arena, const struct target *target)
{
    struct suite_recipes suites = {0};

    list_each (suite, &target->os->suites)
        if (suite->architectures.count == 0 ||
            strings_contain(&suite->architectures, target->arch->name))
            list_add(arena, &suites, suite);
    return suites;
}

const char *target_id(struct arena *arena, const struct target *target)
{
    return arena_printf(arena, "%s:%s", target->os->id, target->version);
}

struct strings target_mirrors(struct arena *arena, const struct target *target)
{
    const struct suite_recipes suites = target_suites(arena, target);
    struct strings names = {0};

    list_each (item, &suites) {
        const struct suite_recipe *suite = *item;
        list_add(arena, &names, suite->mirror);
        if (target->snapshot_time && suite->snapshot.mirror)
            list_add(arena, &names, suite->snapshot.mirror);
        list_each (vault, &suite->vaults)
            if (target->prefer_vaults && !strstr(vault->path, "{file}"))
                list_add(arena, &names, vault->mirror);
    }
    return names;
}

struct root_recipe target_buildroot(struct arena *arena, const struct target *target,
                                    const struct strings *more)
{
    const struct root_recipe recipe =
        root_recipe_with(arena, &target->os->buildroot, &target->release->buildroot_packages);

    return root_recipe_with(arena, &recipe, more);
}
