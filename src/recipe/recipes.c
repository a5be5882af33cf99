#include "recipe/recipes.h"

const struct gpu_recipe *gpu_find(const struct recipes *recipes, const char *name)
{
    list_each (gpu, &recipes->gpus)
        if (gpu->id && (text_equal(gpu->name, name) || text_equal(gpu->id, name)))
            return gpu;
    if (!text_has_form(name, "[0-9a-f]{4}"))
        return NULL;
    list_each (gpu, &recipes->gpus)
        list_each (range, &gpu->ranges)
            if (strncmp(name, *range, 4) >= 0 && strcmp(name, *range + 5) <= 0)
                return gpu;
    return NULL;
}

bool gpu_is_dropped(const struct gpu_recipe *gpu, const char *driver)
{
    return gpu->last && version_compare(driver, gpu->last) > 0 &&
           !version_has_prefix(driver, gpu->last);
}

bool gpu_is_too_new(const struct gpu_recipe *gpu, const char *driver)
{
    return gpu->since && version_compare(driver, gpu->since) < 0;
}

const char *recipes_canonical_os(struct arena *arena, const struct recipes *recipes, const char *os)
{
    const char *version = os ? strchrnul(os, ':') : NULL;

    list_each (system, &recipes->systems)
        if (os &&
            strings_contain(&system->aliases,
                            text_trim(arena, arena_strndup(arena, os, (size_t)(version - os)))))
            return arena_printf(arena, "%s%s", system->id, version);
    return os;
}

const char *recipe_expand_pairs(struct arena *arena, const char *template, const char *const *pairs)
{
    for (; pairs[0]; pairs += 2)
        template = text_replace(arena, template, arena_printf(arena, "{%s}", pairs[0]), pairs[1]);
    return template;
}

/* How long NVIDIA supports each branch of its driver, and which releases its advisories affect. */

const struct driver_branch *lifecycle_branch(const struct lifecycle *lifecycle, const char *version)
{
    return list_find(branch, &lifecycle->branches, version_has_prefix(version, branch->name));
}

bool lifecycle_has_ended(const struct lifecycle *lifecycle, const char *version, const char *month)
{
    const struct driver_branch *branch = lifecycle_branch(lifecycle, version);

    if (branch && branch->end_of_life)
        return strcmp(month, branch->end_of_life) > 0;
    if (branch && !text_equal(branch->type, "new-feature"))
        return false;
    return list_any(other, &lifecycle->branches, version_compare(other->name, version) > 0);
}

const char *branch_name(struct arena *arena, const char *version)
{
    return text_before(arena, version, ".");
}

/* A recipe of the format nvbuild-kernels: what a `uname -r` string says. */

void kernel_names_read(const struct value *root, struct kernel_names *names)
{
    struct arena *arena = root->document->arena;

    value_allow(root, "format version architectures others");
    value_each (entry, value_list(root, "architectures")) {
        value_allow(entry, "kernels arch");
        struct kernel_arch rule = {.pattern = value_pattern(entry, "kernels")};
        rule.arch = arch_find(value_choice(entry, "arch", "x86_64 aarch64"));
        list_add(arena, &names->architectures, rule);
    }
    value_each (entry, value_list(root, "others")) {
        value_allow(entry, "kernels of advice unless_listed");
        struct foreign_kernels other = {.pattern = value_pattern(entry, "kernels")};
        other.what = value_text(entry, "of");
        other.advice = value_optional(value_text, entry, "advice");
        other.unless_listed = value_flag(entry, "unless_listed");
        list_add(arena, &names->others, other);
    }
}
