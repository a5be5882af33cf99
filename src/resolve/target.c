#include "resolve/target.h"

#include "base/version.h"

enum {
    NEAREST_KERNELS = 6
};

struct targets {
    LIST(struct target) list;
};

bool os_matches(struct arena *arena, const char *wanted, const char *id, const char *version,
                const char *codename)
{
    struct strings parts = text_split(arena, wanted ? wanted : id, ":");

    if (parts.count == 0 || parts.count > 2 || !text_equal(parts.items[0], id))
        return false;
    return parts.count == 1 || text_equal(parts.items[1], version) ||
           text_equal(after_prefix(parts.items[1], "v"), version) ||
           text_equal(parts.items[1], codename);
}

bool target_of(struct arena *arena, const char *wanted, const struct os_recipe *os,
               const struct os_release *release, const struct arch *arch, struct target *ret)
{
    const char *colon = wanted ? strchr(wanted, ':') : NULL;
    const char *version = colon ? text_trim(arena, colon + 1) : "";

    version += *version == 'v';
    if (!release->also || !text_matches(version, release->also))
        version = release->version;
    *ret = (struct target){os, release, version, arch, !colon};
    return os_matches(arena, wanted, os->id, version, release->codename);
}

const char *target_name(struct arena *arena, const struct target *target)
{
    return arena_printf(arena, "%s %s", target->os->name, target->version);
}

const char *target_expand(struct arena *arena, const struct target *target, const char *template)
{
    return recipe_expand(arena, template, "arch", target->arch->name, "debian_arch",
                         target->arch->alias, "version", target->version, "codename",
                         target->release->codename ? target->release->codename : "");
}

static const struct target *target_for_kernel(const struct targets *candidates, const char *kernel)
{
    list_each (target, &candidates->list)
        list_each (pattern, &target->release->kernel_patterns)
            if (text_matches(kernel, *pattern))
                return target;
    return NULL;
}

static int infer_target(struct arena *arena, const struct targets *candidates,
                        const struct strings *kernels, struct target *ret)
{
    const struct target *chosen = NULL;

    list_each (kernel, kernels) {
        const struct target *found = target_for_kernel(candidates, *kernel);
        if (found && chosen && found != chosen)
            return fail(STATUS_USAGE,
                        "these kernels suggest both %s and %s, and an artifact is for one OS\n"
                        "Name it with --os, or run one build for each.",
                        target_name(arena, chosen), target_name(arena, found));
        chosen = found ? found : chosen;
    }
    list_each (target, &candidates->list)
        if (!chosen && target->release->is_default)
            chosen = target;
    *ret = chosen ? *chosen : candidates->list.items[candidates->list.count - 1];
    return 0;
}

int target_choose(const struct resolver *resolver, const struct request *request,
                  struct target *ret)
{
    struct arena *arena = resolver->arena;
    struct targets candidates = {0};
    struct strings known = {0};

    list_each (os, &resolver->recipes->systems) {
        list_each (release, &os->releases) {
            list_add(arena, &known, arena_printf(arena, "%s:%s", os->id, release->version));
            struct target target;
            if (target_of(arena, request->os, os, release,
                          request->arch ? request->arch : arch_host(), &target))
                list_add(arena, &candidates.list, target);
        }
    }
    if (candidates.list.count == 0)
        return fail(STATUS_TARGET,
                    "no recipe for the OS \"%s\"\n"
                    "Known: %s. --recipes DIR adds your own.",
                    request->os ? request->os : "", strings_join(arena, &known, ", "));
    TRY(infer_target(arena, &candidates, &request->kernels, ret));
    if (!strings_contain(&ret->os->architectures, ret->arch->name))
        return fail(STATUS_TARGET, "%s has no %s port", ret->os->name, ret->arch->name);
    return 0;
}

bool kernel_matches(const char *wanted, const char *release, const char *version)
{
    return version_has_prefix(release, wanted) || version_has_prefix(version, wanted);
}

int kernel_check_flavor(struct arena *arena, const struct target *target, const char *flavor)
{
    struct strings known = {0};

    list_each (recipe, &target->os->kernel.flavors)
        list_add(arena, &known, recipe->name);
    if (!flavor || strings_contain(&known, flavor))
        return 0;
    return fail(STATUS_TARGET, "%s has no kernel flavor \"%s\"%s\nIts flavors: %s.",
                target->os->name, flavor, text_suggest(arena, flavor, &known),
                strings_join(arena, &known, ", "));
}

static int fail_no_kernel(struct arena *arena, const struct target *target,
                          const struct kernel_offers *offers, const char *wanted,
                          const char *flavor)
{
    struct strings releases = {0};

    list_each (offer, &offers->list)
        if (text_equal(offer->flavor, flavor))
            list_add(arena, &releases, offer->release);
    releases = versions_nearest(arena, &releases, wanted, NEAREST_KERNELS);
    return fail(
        STATUS_TARGET,
        "%s has no %s kernel %s for %s\nThe nearest: %s.\n"
        "`nvbuild list kernels --os %s:%s` shows all, and `nvbuild list os` the other systems.",
        target_name(arena, target), flavor, wanted, target->arch->name,
        releases.count > 0 ? strings_join(arena, &releases, ", ") : "none", target->os->id,
        target->version);
}

int kernel_choose(struct arena *arena, const struct target *target,
                  const struct kernel_offers *offers, const char *wanted, const char *flavor,
                  const struct kernel_offer **ret)
{
    const char *searched = flavor ? flavor : target->os->kernel.flavors.items[0].name;
    const struct kernel_offer *newest = NULL;

    list_each (offer, &offers->list) {
        /* A whole release names its own flavor. */
        if (text_equal(offer->release, wanted)) {
            if (flavor && !text_equal(offer->flavor, flavor))
                return fail(STATUS_USAGE, "%s is a %s kernel, and --kernel-flavor says %s", wanted,
                            offer->flavor, flavor);
            *ret = offer;
            return 0;
        }
        if (text_equal(offer->flavor, searched) &&
            kernel_matches(wanted, offer->release, offer->version))
            newest = offer;
    }
    if (!newest)
        return fail_no_kernel(arena, target, offers, wanted, searched);
    *ret = newest;
    return 0;
}

static int compare_offers(const void *left, const void *right)
{
    const struct kernel_offer *a = left, *b = right;
    int order = version_compare(a->version, b->version);

    return order != 0 ? order : version_compare(a->release, b->release);
}

void kernel_offers_sort(struct kernel_offers *offers)
{
    list_sort(&offers->list, compare_offers);
}
