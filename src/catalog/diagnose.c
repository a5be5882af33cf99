#include "catalog/catalog.h"

int traits_read(struct arena *arena, const struct recipes *recipes, int root_fd,
                const struct lock_kernel *kernel, struct kernel_traits *ret)
{
    *ret = (struct kernel_traits){.kernel = kernel, .is_read = true};
    list_each (known, &recipes->diagnoses)
        if (known->conditions.count > 0 &&
            TRY(conditions_hold(&known->conditions, root_fd, kernel, -1)))
            list_add(arena, &ret->changes, known->id);
    return 0;
}

static bool is_about(const struct diagnosis *known, const char *driver, enum flavors modules)
{
    return known->refuses && version_in_ranges(driver, &known->drivers) &&
           (known->modules & modules);
}

bool diagnoses_need_headers(const struct recipes *recipes, const struct lock *lock)
{
    return list_any(known, &recipes->diagnoses,
                    known->conditions.count > 0 &&
                        is_about(known, lock->driver_version, lock->modules));
}

static bool fits_kernel(const struct diagnosis *known, const struct kernel_traits *traits)
{
    const struct lock_kernel *kernel = traits->kernel;

    if (!version_in_ranges(kernel->version, &known->kernels) ||
        (known->kernel_flavors.count > 0 &&
         !strings_contain(&known->kernel_flavors, kernel->flavor)))
        return false;
    if (known->conditions.count == 0)
        return true;
    if (traits->is_read)
        return strings_contain(&traits->changes, known->id);
    return known->since && version_compare(kernel->version, known->since) >= 0;
}

struct diagnoses diagnoses_against(struct arena *arena, const struct recipes *recipes,
                                   const struct lock *lock, const char *driver,
                                   const struct kernel_traits *kernel)
{
    struct diagnoses found = {0};

    list_each (known, &recipes->diagnoses)
        if (is_about(known, driver, lock->modules) && fits_kernel(known, kernel))
            list_add(arena, &found, known);
    return found;
}

static bool serves_request(const struct recipes *recipes, const struct lock *lock,
                           const struct driver_release *release)
{
    const enum flavors modules = lock->modules;

    flavors_each (flavor, modules)
        if (!driver_has_modules(recipes, release->version, flavor))
            return false;
    list_each (id, &lock->gpus) {
        const struct gpu_recipe *gpu = gpu_find(recipes, *id);
        if (gpu && (gpu_is_dropped(gpu, release->version) || gpu_is_too_new(gpu, release->version)))
            return false;
    }
    return release->arch == lock->arch;
}

static bool is_advisable(struct arena *arena, const struct recipes *recipes,
                         const struct lock *lock, const struct kernels_traits *kernels,
                         const struct driver_release *release)
{
    const struct support support = support_of(arena, recipes, release->version);

    if (!release->data_center || !support.branch || support.ended || support.exposures.count > 0)
        return false;
    list_each (kernel, kernels)
        if (diagnoses_against(arena, recipes, lock, release->version, kernel).count > 0)
            return false;
    return serves_request(recipes, lock, release);
}

const char *diagnoses_advise_driver(struct arena *arena, const struct recipes *recipes,
                                    const struct lock *lock, const struct kernels_traits *kernels,
                                    bool must_be_newer)
{
    struct strings all = strings_select(
        arena, release, &recipes->drivers,
        (!must_be_newer || version_compare(release->version, lock->driver_version) > 0) &&
            is_advisable(arena, recipes, lock, kernels, release),
        release->version);
    versions_sort(&all);
    struct strings newest = strings_select(
        arena, version, &all,
        !version[1] || !version_has_prefix(version[1], branch_name(arena, *version)), *version);
    if (newest.count == 0)
        return NULL;
    return arena_printf(
        arena, "Use --driver %s, which NVIDIA supports, and which nothing known speaks against.",
        strings_join_words(arena, &newest, "or"));
}
