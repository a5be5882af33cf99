#include "node/flavor.h"

struct demand {
    enum flavors flavor; /* unset if either will do */
    const char *reason;
    bool guessed;
};

static struct demand demand_of(const struct node *node, const struct pci_device *gpu)
{
    struct arena *arena = node->host.arena;
    const char *key = arena_printf(arena, "flavor.%s", gpu->id);
    const char *set = node_setting(&node->settings, key);

    if (!set)
        set = node_setting(&node->settings, key = "flavor");
    if (!text_equal(set, "auto"))
        return (struct demand){flavors_named(set),
                               arena_printf(arena, "the setting %s asks for %s", key, set), false};
    if (!gpu->support)
        return (struct demand){
            FLAVORS_OPEN,
            arena_printf(arena, "%s is not in the driver's table, and new GPUs need open",
                         gpu->name),
            true};
    if (text_equal(gpu->support, "both"))
        return (struct demand){FLAVORS_UNSET,
                               arena_printf(arena, "%s works with either", gpu->name), false};
    return (struct demand){flavors_named(gpu->support),
                           arena_printf(arena, "%s works only with %s", gpu->name, gpu->support),
                           false};
}

bool gpu_is_unsupported(const struct pci_device *gpu)
{
    return gpu->support && !word_in(gpu->support, SUPPORT_CHOICES);
}

static int gather_demands(const struct node *node, bool has_open, struct demand *ret)
{
    struct demand agreed = {0};

    list_each (gpu, &node->gpus.list) {
        if (gpu_is_unsupported(gpu))
            continue;
        struct demand demand = demand_of(node, gpu);
        if (demand.guessed && !has_open)
            demand = (struct demand){FLAVORS_UNSET, "these are the only ones installed", false};
        if (demand.flavor && agreed.flavor && demand.flavor != agreed.flavor)
            return fail(STATUS_TARGET,
                        "neither the open nor the proprietary modules serve all GPUs: %s, but %s\n"
                        "Choose with flavor=open or flavor=proprietary in /etc/nvbuild/node.conf.",
                        agreed.reason, demand.reason);
        if (!agreed.flavor)
            agreed = demand;
    }
    *ret = agreed;
    return 0;
}

int flavor_choose(const struct node *node, struct flavor_choice *ret)
{
    const enum flavors available = shipped_flavors(&node->modules, node->kernel);
    const struct strings kernels = node_kernels(node);
    struct demand demand;

    if (!available)
        return fail(STATUS_TARGET,
                    "there are no modules for the running kernel %s; the driver was built for %s\n"
                    "Boot that kernel, or install an artifact built with --kernel %s.",
                    node->kernel, strings_join(node->host.arena, &kernels, ", "), node->kernel);
    TRY(gather_demands(node, available & FLAVORS_OPEN, &demand));
    if (!demand.reason)
        return fail(STATUS_TARGET,
                    "driver %s no longer supports %s\nUse a driver of the branch %s.",
                    node->version, node->gpus.list.items[0].name, node->gpus.list.items[0].support);
    if (demand.flavor && !(available & demand.flavor))
        return fail(STATUS_TARGET,
                    "%s, and those modules are not installed\n"
                    "Install an artifact built with --modules %s or both.",
                    demand.reason, flavors_name(demand.flavor));
    *ret = (struct flavor_choice){
        demand.flavor ? demand.flavor : flavors_next(available, FLAVORS_UNSET), demand.reason};
    return 0;
}
