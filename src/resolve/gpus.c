#include "resolve/steps.h"

static int fail_unknown(struct arena *arena, const struct recipes *recipes, const char *wanted)
{
    struct strings models = {0};

    list_each (gpu, &recipes->gpus)
        if (gpu->id)
            strings_add_once(arena, &models, gpu->name);
    return fail(STATUS_TARGET,
                "--gpu %s: no such model, PCI id or instance type is known%s\n"
                "Give a PCI id such as 10de:1eb8, or one of: %s.",
                wanted, text_suggest(arena, wanted, &models), strings_join(arena, &models, ", "));
}

static int find_one(struct arena *arena, const struct recipes *recipes, const char *wanted,
                    struct gpu_recipe *ret)
{
    static const char *const prefixes[] = {"nvidia-", "tesla-", "0x10de:", "10de:", "0x"};
    const char *name = text_replace(arena, text_lower(arena, wanted), " ", "-");

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        name += starts_with(name, prefixes[i]) ? strlen(prefixes[i]) : 0;
    const struct gpu_recipe *gpu = gpu_find(recipes, name);
    struct instance_recipe type = {0};
    list_each (instance, &recipes->instances) {
        if (gpu || !text_matches(name, instance->pattern))
            continue;
        if (!instance->gpu)
            return fail(
                STATUS_TARGET,
                "the instance type %s has no NVIDIA GPU\n"
                "Name one that has, or drop --gpu: an artifact also serves nodes with none.",
                wanted);
        gpu = gpu_find(recipes, instance->gpu);
        type = *instance;
    }
    if (!gpu)
        return fail_unknown(arena, recipes, wanted);
    *ret = *gpu;
    ret->id = gpu->id ?: name;
    ret->arch = type.arch ?: gpu->arch;
    ret->needs = type.needs ? *type.needs : gpu->needs;
    ret->is_vgpu = type.is_vgpu;
    ret->avoids_gsp = type.avoids_gsp;
    if (!text_equal(gpu->name, name))
        ret->name = arena_printf(arena, "%s (%s)", wanted, gpu->name);
    return 0;
}

int gpus_find(struct arena *arena, const struct recipes *recipes, const struct strings *wanted,
              struct gpu_list *ret)
{
    *ret = (struct gpu_list){0};
    list_each (name, wanted) {
        struct gpu_recipe gpu;
        TRY(find_one(arena, recipes, *name, &gpu));
        list_add(arena, ret, gpu);
    }
    return 0;
}

int gpus_find_arch(const struct gpu_list *gpus, const struct gpu_recipe **ret)
{
    const struct gpu_recipe *first = NULL;

    list_each (gpu, gpus) {
        if (gpu->arch && first && gpu->arch != first->arch)
            return fail(STATUS_TARGET,
                        "%s is for %s and %s is for %s, and an artifact is for one architecture\n"
                        "Run one build for each.",
                        first->name, first->arch->name, gpu->name, gpu->arch->name);
        first = !first && gpu->arch ? gpu : first;
    }
    *ret = first;
    return 0;
}

struct strings gpus_ids(struct arena *arena, const struct gpu_list *gpus)
{
    struct strings ids = {0};

    list_each (gpu, gpus)
        strings_add_once(arena, &ids, gpu->id);
    strings_sort(&ids);
    return ids;
}

int gpus_check_driver(const struct gpu_list *gpus, const char *driver)
{
    list_each (old, gpus)
        list_each (new, gpus)
            if (new->since && gpu_is_dropped(old, new->since))
                return fail(
                    STATUS_TARGET,
                    "no single driver runs both %s and %s\nBuild twice: --driver %s for the "
                    "first, and %s or later for the second.",
                    old->name, new->name, old->last, new->since);
    list_each (gpu, gpus) {
        if (gpu_is_dropped(gpu, driver))
            return fail(STATUS_TARGET,
                        "driver %s no longer supports %s\nIts last branch: --driver %s.", driver,
                        gpu->name, gpu->last);
        if (gpu_is_too_new(gpu, driver))
            return fail(STATUS_TARGET, "driver %s is too old for %s\nUse --driver %s or later.",
                        driver, gpu->name, gpu->since);
    }
    return 0;
}

int gpus_check(const struct gpu_list *gpus, const char *driver, enum flavors *modules)
{
    const enum flavors given = *modules;

    TRY(gpus_check_driver(gpus, driver));
    list_each (gpu, gpus) {
        log_line("gpu", "%s, 10de:%s, for %s modules", gpu->name, gpu->id,
                 gpu->modules ? flavors_name(gpu->modules) : "either kind of");
        if (gpu->avoids_gsp && !(*modules & FLAVORS_PROPRIETARY))
            log_note("the cloud's own images run this type without the GSP, which has hung there "
                     "under monitoring; with --modules proprietary or both, the agent does so too");
        if (!gpu->modules || (*modules & gpu->modules))
            continue;
        if (given)
            return fail(STATUS_TARGET,
                        "%s works only with the %s modules, and --modules says %s\nDrop --modules, "
                        "or make it both.",
                        gpu->name, flavors_name(gpu->modules), flavors_name(given));
        *modules |= gpu->modules;
    }
    return 0;
}

int gpus_check_vgpu(const struct gpu_list *gpus, bool is_guest)
{
    list_each (gpu, gpus)
        if (gpu->is_vgpu && !is_guest)
            return fail(STATUS_TARGET,
                        "%s has a vGPU, which only NVIDIA's vGPU guest driver (GRID) can "
                        "run\n" GUEST_ADVICE,
                        gpu->name);
    return 0;
}

int gpus_components(struct arena *arena, const struct gpu_list *gpus, const struct strings *asked,
                    struct strings *ret)
{
    const bool is_automatic = strings_contain(asked, COMPONENTS_AUTO);

    *ret = (struct strings){0};
    if (is_automatic && gpus->count == 0)
        return fail(STATUS_USAGE,
                    "--with " COMPONENTS_AUTO " goes by the GPUs\nName them with --gpu.");
    list_each (name, asked)
        if (!text_equal(*name, COMPONENTS_AUTO))
            list_add(arena, ret, *name);
    list_each (gpu, gpus) {
        struct strings lacking = {0};
        list_each (name, &gpu->needs)
            if (!strings_contain(ret, *name))
                list_add(arena, is_automatic ? ret : &lacking, *name);
        if (lacking.count > 0)
            log_warning("the board of %s needs what this build lacks; add --with %s, or "
                        "--with " COMPONENTS_AUTO,
                        gpu->name, strings_join(arena, &lacking, ","));
    }
    return 0;
}
