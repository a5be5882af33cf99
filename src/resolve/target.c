#include "resolve/target.h"

/* What a kernel's release, as `uname -r` prints it, says of its system, flavor and architecture. */

static const struct arch *arch_of(const struct recipes *recipes, const char *kernel)
{
    return list_lookup(rule, &recipes->kernel_names.architectures,
                       text_matches(kernel, rule->pattern), rule->arch);
}

int kernel_name_arch(const struct recipes *recipes, const struct strings *kernels,
                     const struct arch **arch)
{
    const char *first = NULL;

    list_each (kernel, kernels) {
        const struct arch *named = arch_of(recipes, *kernel);
        if (named && *arch && named != *arch)
            return fail(STATUS_TARGET, "%s is a kernel for %s, and %s is for %s\n%s", *kernel,
                        named->name, first ?: "the target", (*arch)->name,
                        first ? "An artifact is for one architecture, so run one build for each."
                              : "Name a kernel of the target's architecture, or change --arch.");
        if (named && !*arch) {
            *arch = named;
            first = *kernel;
        }
    }
    return 0;
}

const char *kernel_name_flavor(struct arena *arena, const struct target *target, const char *kernel)
{
    const char *name = NULL;
    size_t longest = 0;

    list_each (flavor, &target->os->kernel.flavors) {
        const char *suffix = target_expand(arena, target, flavor->suffix ?: "");
        if (strlen(suffix) > longest && ends_with(kernel, suffix)) {
            name = flavor->name;
            longest = strlen(suffix);
        }
    }
    return name;
}

/* Whether one of the release's `kernels` patterns matches it. */
static bool kernel_name_fits(const struct os_release *release, const char *kernel)
{
    return list_any(pattern, &release->kernel_patterns, text_matches(kernel, *pattern));
}

/* The default OS's patterns claim whole series, so they prove nothing. */
static bool is_claimed_by(const struct os_recipe *os, const char *kernel)
{
    return list_any(release, &os->releases,
                    !os_is_default(os) && kernel_name_fits(release, kernel));
}

/* The OS whose patterns it fits, if the target's OS has patterns and it fits none; else NULL. */
static const struct os_recipe *kernel_name_other_system(const struct recipes *recipes,
                                                        const struct target *target,
                                                        const char *kernel)
{
    if (target->release->kernel_patterns.count == 0 || is_claimed_by(target->os, kernel))
        return NULL;
    return list_find(os, &recipes->systems, is_claimed_by(os, kernel));
}

/* Refuses the kernel of a system that has no recipe, and says which that is. */
static int kernel_name_check_system(const struct resolver *resolver, const struct request *request,
                                    const struct target *target, const char *kernel)
{
    const struct recipes *recipes = resolver->recipes;
    const bool is_listed = request->os || is_claimed_by(target->os, kernel);
    const bool is_own = (size_t)(target->os - recipes->systems.items) < recipes->own_systems;

    /* The user's own recipe may be for just such a system. */
    if (is_own && (is_listed || kernel_name_flavor(resolver->arena, target, kernel)))
        return 0;
    list_each (other, &recipes->kernel_names.others)
        if (!(other->unless_listed && is_listed) && text_matches(kernel, other->pattern))
            return fail(
                STATUS_TARGET, "%s is a kernel of %s, for which nvbuild has no recipe\n%s", kernel,
                other->what,
                other->advice
                    ?: "--kernel-tree DIR builds against its headers, and --recipes DIR adds "
                       "a system. `nvbuild list os` shows the known ones.");
    return 0;
}

/* A release backports its successor's kernels. A rebuild of an OS has no names of its own. */
static bool shares_names(const struct target *target, const struct os_recipe *os,
                         const struct os_release *release, const char *kernel)
{
    if (os == target->os)
        return release != target->release;
    return release->kernel_patterns.count == 0 &&
           text_equal(release->version, target->release->version) &&
           (!os->kernel.minor_pattern || text_matches(kernel, os->kernel.minor_pattern));
}

void kernel_name_warn_shared(const struct resolver *resolver, const struct request *request,
                             const struct target *target, const char *kernel)
{
    struct arena *arena = resolver->arena;
    struct strings others = {0};

    if (os_is_default(target->os))
        return;
    list_each (os, &resolver->recipes->systems)
        list_each (release, &os->releases)
            if ((!request->os || os == target->os) && shares_names(target, os, release, kernel) &&
                strings_contain(&release->ships, kernel_series(arena, kernel)))
                strings_printf(arena, &others, "%s:%s", os->id, release->version);
    if (others.count > 0)
        log_warning("%s may also be a kernel of %s, where this build will not install\n"
                    "Say which system your nodes run: --os %s:%s or --os %s.",
                    kernel, strings_join(arena, &others, " or "), target->os->id, target->version,
                    strings_join(arena, &others, " or --os "));
}

enum {
    NEAREST_KERNELS = 6
};

DEFINE_LIST(targets, struct target);

bool target_of(struct arena *arena, const char *wanted, const struct os_recipe *os,
               const struct os_release *release, const struct arch *arch, struct target *ret)
{
    const char *colon = wanted ? strchr(wanted, ':') : NULL;
    const char *version = colon ? text_trim(arena, colon + 1) : "";

    version += *version == 'v';
    if (!release->also || !text_matches(version, release->also))
        version = release->version;
    *ret = (struct target){
        .os = os, .release = release, .version = version, .arch = arch, .inferred = !colon};
    return os_matches(arena, wanted, os->id, version, release->codename);
}

static const struct target *target_by_pattern(const struct targets *candidates, const char *kernel,
                                              bool of_default_os)
{
    return list_find(target, candidates,
                     os_is_default(target->os) == of_default_os &&
                         kernel_name_fits(target->release, kernel));
}

/* The default OS's patterns come last, as they claim whole series. */
static const struct target *target_for_kernel(struct arena *arena, const struct targets *candidates,
                                              const char *kernel, bool os_is_named)
{
    const struct target *found = target_by_pattern(candidates, kernel, false), *shipping = NULL;

    found = found ?: target_by_pattern(candidates, kernel, true);
    list_each (target, candidates)
        if (os_is_named && strings_contain(&target->release->ships, kernel_series(arena, kernel)))
            shipping = target;
    return found ?: shipping;
}

/* For a series that is too old for the default release, and that its OS never had. */
static int find_other_shipper(struct arena *arena, const struct targets *candidates,
                              const char *kernel, const struct target **ret)
{
    const char *series = kernel_series(arena, kernel);
    struct strings systems = {0};
    const struct target *found = NULL;
    bool is_older = false;

    list_each (target, candidates) {
        const struct strings *ships = &target->release->ships;
        if (os_is_default(target->os) && strings_contain(ships, series))
            return 0;
        if (os_is_default(target->os) && target->release->is_default)
            is_older = ships->count > 0 && version_compare(series, ships->items[0]) < 0;
        if (strings_contain(ships, series) && !target->os->no_headers) {
            strings_add_once(arena, &systems, target->os->id);
            found = target;
        }
    }
    if (!is_older || !version_is_numeric(kernel))
        return 0;
    *ret = found;
    return systems.count > 1
               ? fail(STATUS_TARGET,
                      "several systems have a kernel %s: %s\nSay which one your nodes "
                      "run, as in --os %s.",
                      series, strings_join(arena, &systems, ", "), found->os->id)
               : 0;
}

static int infer_target(struct arena *arena, const struct targets *candidates,
                        const struct request *request, struct target *ret)
{
    const struct target *chosen = NULL;

    list_each (kernel, &request->kernels) {
        const struct target *found = target_for_kernel(arena, candidates, *kernel, request->os);
        if (!found && !request->os && !request->kernel_tree)
            TRY(find_other_shipper(arena, candidates, *kernel, &found));
        if (found && chosen && found != chosen)
            return fail(STATUS_USAGE,
                        "these kernels suggest both %s and %s, and an artifact is for one OS\n"
                        "Name it with --os, or run one build for each.",
                        target_name(arena, chosen), target_name(arena, found));
        if (found)
            chosen = found;
    }
    list_each (target, candidates)
        if (!chosen && target->release->is_default)
            chosen = target;
    *ret = chosen ? *chosen : candidates->items[candidates->count - 1];
    return 0;
}

void target_note_others(const struct resolver *resolver, const struct target *target,
                        const char *wanted)
{
    struct arena *arena = resolver->arena;
    const char *series = kernel_series(arena, wanted);
    struct strings others = {0};

    list_each (os, &resolver->recipes->systems)
        list_each (release, &os->releases)
            if (os != target->os && strings_contain(&release->ships, series))
                strings_add_once(arena, &others, os->id);
    if (others.count > 0 && text_equal(wanted, series))
        log_note("other systems that ship %s, for --os: %s", series,
                 strings_join(arena, &others, ", "));
}

int target_choose(const struct resolver *resolver, const struct request *request,
                  struct target *ret)
{
    struct arena *arena = resolver->arena;
    struct targets candidates = {0};
    struct strings known = {0}, names = {0};

    list_each (os, &resolver->recipes->systems) {
        list_each (release, &os->releases) {
            strings_printf(arena, &known, "%s:%s", os->id, release->version);
            strings_add(arena, &names, os->id, known.items[known.count - 1]);
            if (release->codename)
                strings_printf(arena, &names, "%s:%s", os->id, release->codename);
            struct target target;
            if (target_of(arena, request->os, os, release, request->arch ?: arch_host(), &target))
                list_add(arena, &candidates, target);
        }
    }
    if (candidates.count == 0)
        return fail(STATUS_TARGET,
                    "no recipe for the OS \"%s\"%s\n"
                    "Known: %s. --recipes DIR adds your own.",
                    request->os ?: "", text_suggest(arena, request->os ?: "", &names),
                    strings_join(arena, &known, ", "));
    TRY(infer_target(arena, &candidates, request, ret));
    list_each (kernel, &request->kernels) {
        if (!request->kernel_tree)
            TRY(kernel_name_check_system(resolver, request, ret, *kernel));
        if (!ret->resembles)
            ret->resembles = kernel_name_other_system(resolver->recipes, ret, *kernel);
    }
    if (!strings_contain(&ret->os->architectures, ret->arch->name))
        return fail(STATUS_TARGET,
                    "%s has no %s port\n`nvbuild list os` shows each system's architectures.",
                    ret->os->name, ret->arch->name);
    return 0;
}

int kernel_check_flavor(struct arena *arena, const struct target *target, const char *flavor)
{
    struct strings known = strings_map(arena, recipe, &target->os->kernel.flavors, recipe->name);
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

    list_each (offer, offers)
        if (kernel_has_flavor(offer, flavor))
            strings_add_once(arena, &releases, offer->release);
    releases = versions_nearest(arena, &releases, wanted, NEAREST_KERNELS);
    return fail(
        STATUS_TARGET,
        "%s has no %s kernel %s for %s\n%sThe nearest: %s.\n"
        "`nvbuild list kernels --os %s:%s` shows all, and `nvbuild list os` the other systems.",
        target_name(arena, target), flavor, wanted, target->arch->name,
        target->resembles ? arena_printf(arena, "That is how %s names its kernels; try --os %s.\n",
                                         target->resembles->name, target->resembles->id)
                          : "",
        releases.count > 0 ? strings_join(arena, &releases, ", ") : "none", target->os->id,
        target->version);
}

int kernel_choose(struct arena *arena, const struct target *target,
                  const struct kernel_offers *offers, const char *wanted, const char *flavor,
                  const struct kernel_offer **ret)
{
    *ret = kernel_find(target, offers, wanted, flavor);
    if (!*ret) {
        const char *named = flavor || !wanted ? flavor : kernel_name_flavor(arena, target, wanted);
        return fail_no_kernel(arena, target, offers, wanted ?: "at all",
                              named ?: target->os->kernel.flavors.items[0].name);
    }
    if (flavor && !kernel_has_flavor(*ret, flavor))
        return fail(STATUS_USAGE, "%s is a %s kernel, and --kernel-flavor says %s", wanted,
                    (*ret)->flavor, flavor);
    return 0;
}
