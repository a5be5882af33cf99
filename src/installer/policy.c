#include "installer/policy.h"

DEFINE_LIST(builds, struct stored_build);

const char *policy_signer(const struct situation *situation)
{
    const char *set = node_setting(&situation->settings, "signer");

    if (text_equal(set, "auto"))
        return situation->store.signer;
    return text_equal(set, UNSIGNED_NAME) ? NULL : text_replace(situation->arena, set, ":", "");
}

static bool is_from_signer(const struct situation *situation, const char *signer)
{
    const char *wanted = policy_signer(situation);

    return !wanted || text_equal(signer, wanted);
}

int policy_check_signer(const struct situation *situation, const char *signer, const char *name,
                        bool force)
{
    const bool is_set = !text_equal(node_setting(&situation->settings, "signer"), "auto");

    if (is_from_signer(situation, signer) || (force && !is_set))
        return 0;
    return fail(STATUS_INPUT,
                "this node's driver must be signed by the certificate %.16s, and this one is by "
                "%s%s\nIf the node trusts that, as after a change of keys, set signer=%s in "
                "/" NODE_CONF_PATH "%s.",
                policy_signer(situation), signer ? "another, of " : "none", signer ? name : "",
                signer ?: UNSIGNED_NAME, is_set ? "" : ", or install a tarball with --force");
}

bool policy_rejects(const struct situation *situation, const struct stored_driver *driver)
{
    return list_any(rejection, &situation->store.rejections,
                    text_equal(rejection->id, driver->id) ||
                        text_equal(rejection->id, driver->variant) ||
                        text_equal(rejection->id, driver->version));
}

static bool is_named(const struct situation *situation, const struct stored_driver *driver)
{
    const char *named = node_setting(&situation->settings, "driver");

    return text_equal(named, "auto") || version_has_prefix(driver->version, named);
}

/* Fails if these modules of the driver cannot drive the GPUs. */
static int assess(const struct situation *situation, struct stored_driver *driver,
                  enum flavors flavors)
{
    struct arena *arena = situation->arena;
    const struct pci_devices gpus = gpus_identify(arena, &situation->gpus, driver->gpu_table);
    struct node_settings settings = {0};
    struct flavor_choice choice;

    /* Of two with one key, the first counts. */
    list_append(arena, &settings, &situation->settings);
    list_append(arena, &settings, &driver->defaults);
    driver->fitness = FITS_NOT;
    TRY(flavor_choose(arena, &gpus, &settings, driver->version, flavors, &choice));
    driver->flavor = choice.flavor;
    driver->fitness = FITS_WHOLLY;
    list_each (gpu, &gpus)
        if (!gpu->support || gpu_is_unsupported(gpu))
            driver->fitness = FITS_PARTLY;
    return 0;
}

/* Those that have modules for this kernel, and that no rollback has rejected. */
static struct builds builds_for(const struct situation *situation, const char *kernel)
{
    struct builds builds = {0};

    list_each (driver, &situation->store.drivers) {
        const struct stored_build build = {*driver,
                                           store_set_for(&situation->store, *driver, kernel)};
        if (!build.set || policy_rejects(situation, *driver))
            continue;
        if (build.driver->fitness == FITNESS_UNKNOWN)
            assess(situation, build.driver, build.set->flavors);
        list_add(situation->arena, &builds, build);
    }
    return builds;
}

static bool is_guest(const struct stored_driver *driver)
{
    return strstr(driver->gpu_table, GUEST_ROW);
}

/* A guest driver is for a vGPU, and the others are for whole GPUs. A node with one kind tries that.
 */
static bool is_right_kind(const struct situation *situation, const struct stored_driver *driver)
{
    const bool has_vgpu = list_any(gpu, &situation->gpus, gpu->is_vgpu);

    return situation->gpus.count == 0 || is_guest(driver) == has_vgpu ||
           !list_any(other, &situation->store.drivers,
                     is_guest(*other) == has_vgpu && is_named(situation, *other));
}

/* Of those, the ones that the operator allows, and that can drive the GPUs. */
static struct builds usable_builds(const struct situation *situation, const char *kernel)
{
    struct builds builds = builds_for(situation, kernel);

    list_keep(build, &builds,
              build->driver->fitness != FITS_NOT && is_named(situation, build->driver) &&
                  is_right_kind(situation, build->driver));
    return builds;
}

static bool is_whole(struct stored_build build)
{
    return build.driver->is_whole && build.set->is_whole;
}

static bool is_sound(const struct situation *situation, struct stored_build build)
{
    return is_whole(build) && is_from_signer(situation, build.driver->part->inventory.signer);
}

/* Nothing in two builds of one version says which was made later, so their arrival must. */
static bool is_newer(struct stored_build a, struct stored_build b)
{
    const int order = version_compare(a.driver->version, b.driver->version);

    if (a.driver->fitness != b.driver->fitness)
        return a.driver->fitness > b.driver->fitness;
    if (order != 0)
        return order > 0;
    if (a.driver->flavor != b.driver->flavor)
        return a.driver->flavor == FLAVORS_OPEN;
    return a.driver->part->order > b.driver->part->order;
}

/* One that is damaged, is from an earlier signer, or has lost its package, is the last resort. */
static bool goes_before(const struct situation *situation, struct stored_build a,
                        struct stored_build b)
{
    if (is_whole(a) != is_whole(b))
        return is_whole(a);
    if (is_sound(situation, a) != is_sound(situation, b))
        return is_sound(situation, a);
    if (a.driver->part->is_released != b.driver->part->is_released)
        return b.driver->part->is_released;
    return is_newer(a, b);
}

struct stored_build policy_choose(const struct situation *situation, const char *kernel)
{
    const struct builds builds = usable_builds(situation, kernel);
    struct stored_build best = {0};

    list_each (build, &builds)
        if (!best.driver || goes_before(situation, *build, best))
            best = *build;
    return best;
}

int policy_fail(const struct situation *situation, const char *kernel)
{
    struct arena *arena = situation->arena;
    const struct store *store = &situation->store;
    struct strings versions = {0}, kernels = {0};
    const char *rejected = NULL;
    bool has_named = false;

    list_each (driver, &store->drivers) {
        struct stored_build build = {.driver = *driver,
                                     .set = store_set_for(store, *driver, kernel)};
        strings_add_once(arena, &versions, (*driver)->version);
        if (!is_named(situation, *driver))
            continue;
        has_named = true;
        if (!is_right_kind(situation, *driver))
            continue;
        if (policy_rejects(situation, *driver)) {
            rejected = build.set ? (*driver)->version : rejected;
            continue;
        }
        if (build.set)
            TRY(assess(situation, build.driver, build.set->flavors));
        strings_each (other, store_kernels(arena, store, *driver))
            strings_add_once(arena, &kernels, other);
    }
    versions_sort(&versions);
    if (!has_named)
        return fail(STATUS_TARGET,
                    "the setting driver asks for %s, and this node has %s\n"
                    "Install that driver, or change the setting in /" NODE_CONF_PATH ".",
                    node_setting(&situation->settings, "driver"),
                    strings_join(arena, &versions, ", "));
    if (rejected)
        return fail(STATUS_TARGET,
                    "only driver %s has modules for the kernel %s, and a rollback has rejected it\n"
                    "Install another for that kernel, or run `nvbuild-node rollback --undo`.",
                    rejected, kernel);
    return fail_no_modules(arena, kernel, &kernels);
}

const char *policy_kernel(const struct situation *situation)
{
    return situation->kernels.running ?: situation->kernels.next;
}

struct stored_driver *policy_in_use(const struct situation *situation)
{
    const struct store *store = &situation->store;
    struct stored_driver *current =
        store->current ? store_driver_of(store, store->current->part) : NULL;
    struct stored_driver *chosen = policy_choose(situation, policy_kernel(situation)).driver;

    if (current && (situation->is_busy || !chosen))
        return current;
    if (chosen)
        return chosen;
    list_each (driver, &store->drivers)
        if (!chosen || version_compare((*driver)->version, chosen->version) > 0)
            chosen = *driver;
    return chosen;
}

/* Even in a change of keys, a kernel must not bring an older release. */
static bool is_step_back(const struct situation *situation, struct stored_build from,
                         struct stored_build to)
{
    if (!from.driver || goes_before(situation, from, to))
        return from.driver != NULL;
    return is_whole(from) && !from.driver->part->is_released && is_newer(from, to) &&
           !text_equal(from.driver->version, to.driver->version);
}

const char *policy_objection(const struct situation *situation, const char *kernel)
{
    const struct stored_build then = policy_choose(situation, kernel),
                              next = policy_choose(situation, situation->kernels.next);
    struct stored_build now = policy_choose(situation, situation->kernels.running);

    if (next.driver && !(then.driver && is_step_back(situation, now, then)))
        now = next;
    if (then.driver && is_sound(situation, then) && !is_step_back(situation, now, then))
        return NULL;
    if (!now.driver)
        return "no driver of this node has modules for it";
    return arena_printf(situation->arena, "driver %s%s has no modules for it", now.driver->version,
                        then.driver && text_equal(then.driver->version, now.driver->version)
                            ? ", in the build that this node uses,"
                            : "");
}

static struct situation without_rejections(const struct situation *situation)
{
    struct situation undone = *situation;

    undone.store.rejections.count = 0;
    return undone;
}

bool policy_is_rolled_back(const struct situation *situation)
{
    const struct situation undone = without_rejections(situation);
    const char *const kernels[] = {situation->kernels.running, situation->kernels.next};

    return list_any(kernel, ARRAY(kernels),
                    policy_choose(&undone, *kernel).driver !=
                        policy_choose(situation, *kernel).driver);
}

/* The newest below the chosen one, and of those that the node has run if there are any. */
static struct stored_build build_before(const struct situation *situation, const char *kernel)
{
    const struct builds builds = usable_builds(situation, kernel);
    const struct stored_build chosen = policy_choose(situation, kernel);
    struct stored_build best = {0};

    list_each (build, &builds) {
        if (!chosen.driver || !is_sound(situation, *build) || !is_newer(chosen, *build))
            continue;
        /* While an update waits, to go back is to cancel it. */
        if (build->driver == situation->store.current && situation->is_busy)
            return *build;
        if (!best.driver || build->driver->has_run > best.driver->has_run ||
            (build->driver->has_run == best.driver->has_run && is_newer(*build, best)))
            best = *build;
    }
    return best;
}

static int fail_nothing_before(const struct situation *situation, const char *kernel)
{
    struct arena *arena = situation->arena;
    const struct store *store = &situation->store;
    const struct stored_driver *chosen = policy_choose(situation, kernel).driver;
    const char *named = node_setting(&situation->settings, "driver");
    struct strings others = {0};

    if (!chosen)
        return policy_fail(situation, kernel);
    list_each (driver, &store->drivers) {
        const struct strings kernels = store_kernels(arena, store, *driver);
        if (*driver != chosen)
            strings_printf(arena, &others, "%s, for %s", (*driver)->version,
                           strings_join(arena, &kernels, " and "));
    }
    if (others.count == 0)
        return fail(STATUS_TARGET,
                    "no driver is installed beside %s\nInstall the earlier artifact again.",
                    chosen->version);
    if (!text_equal(named, "auto"))
        return fail(STATUS_TARGET,
                    "the setting driver=%s chooses the driver\nChange it in /" NODE_CONF_PATH ".",
                    named);
    return fail(STATUS_TARGET,
                "no earlier driver serves these GPUs with the running kernel %s\n"
                "Installed: %s. To go back to one of those, boot its kernel.",
                kernel, strings_join(arena, &others, "; "));
}

/*
 * A later nvbuild must not bring a rejected driver back, so all that the user chose is rejected.
 * Where the one to go back to may have the same, only this very driver is.
 */
static void reject(struct situation *situation, const struct stored_driver *driver,
                   const struct stored_driver *target)
{
    const bool is_same_version = text_equal(driver->version, target->version);
    const char *id = driver->has_ids ? driver->variant : driver->version;

    if (is_same_version &&
        (!driver->has_ids || !target->has_ids || text_equal(driver->variant, target->variant)))
        id = driver->id;
    list_add(situation->arena, &situation->store.rejections,
             (struct rejection){id, target->part->name});
}

static bool is_later_release(struct stored_build build, const struct stored_driver *driver)
{
    return build.driver && version_compare(build.driver->version, driver->version) > 0;
}

static bool was_gone_back_to(const struct store *store, const struct stored_driver *driver)
{
    return list_any(rejection, &store->rejections,
                    text_equal(rejection->target, driver->part->name));
}

int policy_roll_back(struct situation *situation, bool force)
{
    const char *kernel = policy_kernel(situation), *next = situation->kernels.next;
    const size_t before = situation->store.rejections.count;

    if (!kernel)
        return fail(STATUS_TARGET,
                    "no kernel is installed, so no driver is in use to go back from\n"
                    "Install the kernel first.");
    struct stored_build chosen = policy_choose(situation, kernel);
    const struct stored_driver *target = chosen.driver;
    /* An update may wait for the next kernel alone. */
    const bool only_cancels = target && target == situation->store.current &&
                              is_later_release(policy_choose(situation, next), target);

    if (target && !only_cancels && was_gone_back_to(&situation->store, target))
        return 0;
    if (!only_cancels)
        target = build_before(situation, kernel).driver;
    if (!target)
        return fail_nothing_before(situation, kernel);
    while ((chosen = policy_choose(situation, kernel)).driver && chosen.driver != target)
        reject(situation, chosen.driver, target);
    while (is_later_release(chosen = policy_choose(situation, next), target))
        reject(situation, chosen.driver, target);
    if (force || !next || (chosen.driver && is_sound(situation, chosen)))
        return 0;
    situation->store.rejections.count = before;
    return fail(STATUS_TARGET,
                "the kernel %s boots next, and driver %s has no modules for it\n"
                "Install those, or make the running kernel the default. --force goes back all the "
                "same.",
                next, target->version);
}

struct keeping {
    const struct situation *situation;
    struct strings names;
};

static void keep(struct keeping *keeping, struct stored_build build)
{
    if (build.driver)
        list_add(keeping->situation->arena, &keeping->names, build.driver->part->name);
    if (build.set)
        list_add(keeping->situation->arena, &keeping->names, build.set->part->name);
}

static bool is_same_group(struct stored_build a, struct stored_build b)
{
    return a.set->flavors == b.set->flavors && is_guest(a.driver) == is_guest(b.driver) &&
           strncmp(a.driver->version, b.driver->version, strcspn(a.driver->version, ".") + 1) == 0;
}

/* Whatever the GPUs and the settings, as an image may boot on others, and a setting may change. */
static void keep_best_of_groups(struct keeping *keeping, const char *kernel)
{
    const struct builds builds = builds_for(keeping->situation, kernel);

    list_each (build, &builds) {
        bool is_best = is_sound(keeping->situation, *build) && !build->driver->part->is_released;
        list_each (other, &builds)
            is_best &=
                !is_same_group(*build, *other) || !goes_before(keeping->situation, *other, *build);
        if (is_best)
            keep(keeping, *build);
    }
}

/* They cost little beside their release, and a later install may make one of them the choice. */
static void keep_other_variants(struct keeping *keeping, const char *kernel)
{
    const struct builds builds = builds_for(keeping->situation, kernel);

    list_each (build, &builds) {
        bool is_latest = is_sound(keeping->situation, *build) && !build->driver->part->is_released;
        list_each (other, &builds)
            is_latest &= !text_equal(other->driver->variant, build->driver->variant) ||
                         !goes_before(keeping->situation, *other, *build);
        const bool has_release =
            list_any(driver, &keeping->situation->store.drivers,
                     text_equal((*driver)->version, build->driver->version) &&
                         strings_contain(&keeping->names, (*driver)->part->name));
        if (is_latest && has_release)
            keep(keeping, *build);
    }
}

static void keep_for(struct keeping *keeping, const char *kernel)
{
    const struct situation *situation = keeping->situation;
    const struct situation undone = without_rejections(situation);
    struct situation rebooted = *situation;

    rebooted.is_busy = false;
    keep(keeping, policy_choose(situation, kernel));
    keep(keeping, build_before(&rebooted, kernel));
    keep(keeping, policy_choose(&undone, kernel));
    keep_best_of_groups(keeping, kernel);
}

/* One that is newer than the present one may be yet to come. */
static bool may_boot(const struct situation *situation, const char *kernel)
{
    const char *present = policy_kernel(situation);

    return !present || strings_contain(&situation->kernels.installed, kernel) ||
           version_compare(kernel, present) >= 0;
}

struct stored_parts policy_unneeded(const struct situation *situation,
                                    const struct stored_driver *added)
{
    const struct store *store = &situation->store;
    const struct strings kernels = store_kernels(situation->arena, store, NULL);
    const char *present = policy_kernel(situation);
    struct stored_driver *in_use = policy_in_use(situation);
    struct keeping keeping = {.situation = situation};
    struct stored_parts unneeded = {0};

    if (in_use)
        keep(&keeping, (struct stored_build){
                           .driver = in_use,
                           .set = situation->is_busy ? driver_bound_set(in_use, present) : NULL});
    if (added)
        list_add(situation->arena, &keeping.names, added->part->name);
    list_each (part, &store->parts)
        if ((*part)->package && !(*part)->is_released)
            list_add(situation->arena, &keeping.names, (*part)->name);
    list_each (kernel, &kernels)
        if (may_boot(situation, *kernel))
            keep_for(&keeping, *kernel);
    list_each (kernel, &kernels)
        if (may_boot(situation, *kernel))
            keep_other_variants(&keeping, *kernel);
    /* A driver that stays keeps its modules for those kernels. */
    list_each (kernel, &kernels)
        list_each (driver, &store->drivers)
            if (*driver == added || (may_boot(situation, *kernel) &&
                                     strings_contain(&keeping.names, (*driver)->part->name)))
                keep(&keeping,
                     (struct stored_build){.set = store_set_for(store, *driver, *kernel)});
    list_each (part, &store->parts)
        if (!strings_contain(&keeping.names, (*part)->name))
            list_add(situation->arena, &unneeded, *part);
    return unneeded;
}

struct strings policy_versions_to_follow(const struct situation *situation)
{
    const char *const kernels[] = {situation->kernels.running, situation->kernels.next};
    struct strings versions = {0};

    for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
        const struct stored_build builds[] = {policy_choose(situation, kernels[i]),
                                              build_before(situation, kernels[i])};
        for (size_t j = 0; j < ARRAY_SIZE(builds); j++)
            if (builds[j].driver)
                strings_add_once(situation->arena, &versions, builds[j].driver->version);
    }
    return versions;
}

const char *stored_build_id(struct arena *arena, struct stored_build build)
{
    const struct inventory *modules = &build.set->part->inventory;

    if (!build.driver->has_ids)
        return modules->build_id;
    if (modules->build_id && text_equal(modules->ids.driver, build.driver->id))
        return modules->build_id;
    return build_id_of(arena, build.driver->id, build.set->id);
}
