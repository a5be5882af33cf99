/* Whether the root has the kernel's own modules that the artifact's modules need. */
#include "base/log.h"
#include "base/tree.h"
#include "base/version.h"
#include "installer/checks.h"

struct inquiry {
    struct sysroot *root;
    struct module_root modules;
    struct module_needs needs;
    bool runs_depmod;
};

static bool stops_driver(const struct missing_module *missing)
{
    return missing->is_wanted && !missing->is_on_disk;
}

static void report_once(struct sysroot *root, const struct missing_module *missing)
{
    list_each (known, &root->report.missing_modules.list)
        if (text_equal(known->kernel, missing->kernel) && text_equal(known->name, missing->name))
            return;
    list_add(root->arena, &root->report.missing_modules.list, *missing);
}

/* Reports what is missing. Returns whether a flavor that the node may choose has all it needs. */
static bool check_kernel(const struct inquiry *inquiry, const char *kernel)
{
    const enum flavors flavors = shipped_flavors(inquiry->needs.modules, kernel);
    const enum flavors chosen = flavors_named(node_setting(inquiry->needs.settings, "flavor"));
    bool can_load = false;

    flavors_each (flavor, flavors) {
        const struct missing_modules all =
            dependencies_missing(&inquiry->modules, &inquiry->needs, kernel, flavor);
        bool serves = chosen == flavor || !(flavors & chosen);
        list_each (missing, &all.list) {
            serves &= !stops_driver(missing);
            if (!missing->is_on_disk || !inquiry->runs_depmod)
                report_once(inquiry->root, missing);
        }
        can_load |= serves;
    }
    return can_load;
}

static int refuse(const struct sysroot *root, const char *kernel)
{
    struct arena *arena = root->arena;
    struct strings modules = {0}, cures = {0};

    list_each (missing, &root->report.missing_modules.list) {
        if (!text_equal(missing->kernel, kernel) || !stops_driver(missing))
            continue;
        list_add(arena, &modules, arena_printf(arena, "%s (for %s)", missing->name, missing->user));
        strings_add_once(arena, &cures, missing_module_cure(arena, missing));
    }
    return fail(STATUS_TARGET,
                "in %s, the kernel %s lacks modules that the driver cannot load without: %s\n"
                "%s Then install the artifact.",
                root->path, kernel, strings_join(arena, &modules, ", "),
                strings_join(arena, &cures, " "));
}

static void warn(const struct sysroot *root)
{
    list_each (missing, &root->report.missing_modules.list)
        log_warning("with the kernel %s, %s cannot load, as modprobe does not find %s%s. %s",
                    missing->kernel, missing->user, missing->name,
                    missing->is_wanted ? "" : "; that matters only with peermem=yes",
                    missing_module_cure(root->arena, missing));
}

/* A fault in the node's own file is for the agent to report. */
static struct node_settings settings_of(const struct sysroot *root, const struct plan *plan)
{
    struct node_settings settings = {0};

    node_settings_parse(
        root->arena, NODE_CONF_NAME,
        source_text(root->arena, &plan->delivery.source, NODE_DATA_DIRECTORY "/" NODE_CONF_NAME),
        false, &settings);
    node_settings_parse(root->arena, NODE_CONF_PATH, sysroot_text(root, NODE_CONF_PATH), true,
                        &settings);
    return settings;
}

/* A boot loader starts the newest kernel, unless it is told otherwise. */
static const char *newest_installed(const struct module_root *root, const struct strings *kernels)
{
    const char *newest = NULL;

    list_each (kernel, kernels)
        if (kernel_presence(root, *kernel) == KERNEL_INSTALLED &&
            (!newest || version_compare(*kernel, newest) > 0))
            newest = *kernel;
    return newest;
}

int plan_check_dependencies(struct sysroot *root, const struct plan *plan)
{
    struct arena *arena = root->arena;
    const struct node_index index =
        node_index_parse(arena, stored_index_text(arena, &plan->delivery.source));
    const struct node_settings settings = settings_of(root, plan);
    const struct inquiry inquiry = {root,
                                    {arena, root->fd, tree_open, plan->depends, root},
                                    {&index.modules, &index.packages, &settings},
                                    !plan->is_extension};
    const struct strings kernels = shipped_kernels(arena, &index.modules);
    const char *newest = newest_installed(&inquiry.modules, &kernels);
    const char *running = text_trim(arena, sysroot_text(root, "proc/sys/kernel/osrelease"));

    list_each (kernel, &kernels) {
        const enum kernel_presence presence = kernel_presence(&inquiry.modules, *kernel);
        if (presence != KERNEL_ABSENT && !check_kernel(&inquiry, *kernel) &&
            presence == KERNEL_INSTALLED &&
            (text_equal(*kernel, newest) || text_equal(*kernel, running)))
            return refuse(root, *kernel);
    }
    warn(root);
    return 0;
}
