#include "installer/kernels.h"

#include "base/version.h"

/* GRUB names an entry after its kernel, as in MACHINE-RELEASE or gnulinux-RELEASE-advanced-UUID. */
static const char *saved_kernel(const struct sysroot *root, const struct strings *installed)
{
    const char *variables =
        arena_printf(root->arena, "%s\n%s", sysroot_text(root, "boot/grub2/grubenv"),
                     sysroot_text(root, "boot/grub/grubenv"));
    const char *entry = text_line_after(root->arena, variables, "saved_entry="), *found = NULL;

    list_each (kernel, installed)
        if (entry && strstr(entry, *kernel) && (!found || strlen(*kernel) > strlen(found)))
            found = *kernel;
    return found;
}

struct root_kernels kernels_of(const struct sysroot *root)
{
    const char *running = text_trim(root->arena, sysroot_text(root, "proc/sys/kernel/osrelease"));
    const struct strings names = sysroot_list(root, "lib/modules");
    struct root_kernels kernels = {0};

    list_each (name, &names)
        if (sysroot_has(root, arena_printf(root->arena, "lib/modules/%s/modules.order", *name)))
            list_add(root->arena, &kernels.installed, *name);
    versions_sort(&kernels.installed);
    kernels.running = strings_contain(&kernels.installed, running) ? running : NULL;
    kernels.next = saved_kernel(root, &kernels.installed);
    if (!kernels.next && kernels.installed.count > 0)
        kernels.next = kernels.installed.items[kernels.installed.count - 1];
    return kernels;
}

bool driver_takes_over(const struct sysroot *root, const struct store *store,
                       const struct stored_driver *driver)
{
    const struct root_kernels kernels = kernels_of(root);
    const char *kernel = kernels.running ? kernels.running : kernels.next;

    if (!store->current || !store_can_choose(store))
        return true;
    return !store_is_busy(root, store) && (strings_contain(&driver->kernels, kernel) ||
                                           !strings_contain(&store->current->kernels, kernel));
}

/* Adds the name of the best driver of each group that the kernel needs. */
static void keep_for(const struct sysroot *root, const struct store *store, const char *kernel,
                     struct strings *kept)
{
    struct arena *arena = root->arena;
    const struct stored_drivers ranked = store_ranked(arena, store);
    struct node_settings settings = {0};
    struct strings groups = {0};

    node_settings_parse(arena, NODE_CONF_PATH, sysroot_text(root, NODE_CONF_PATH), true, &settings);
    list_each (driver, &ranked.list) {
        const struct node_index *index = &(*driver)->index;
        const enum flavors flavors = shipped_flavors(&index->modules, kernel);
        const char *group = arena_printf(
            arena, "%.*s %d %d", (int)strcspn(index->version, "."), index->version, flavors,
            version_has_prefix(index->version, node_setting(&settings, "driver")));
        if (flavors && !strings_contain(&groups, group))
            list_add(arena, kept, (*driver)->name);
        list_add(arena, &groups, group);
    }
}

struct stored_drivers drivers_unneeded(const struct sysroot *root, const struct store *store,
                                       const struct stored_driver *added)
{
    struct strings kernels = kernels_of(root).installed, kept = {0};
    struct stored_drivers unneeded = {0};

    list_each (kernel, &added->kernels)
        strings_add_once(root->arena, &kernels, *kernel);
    list_each (kernel, &kernels)
        keep_for(root, store, *kernel, &kept);
    /* The last two are `added`, and the one before. */
    for (size_t i = 0; i + 2 < store->drivers.list.count; i++) {
        struct stored_driver *driver = store->drivers.list.items[i];
        if (!driver->is_packaged && driver != store->current &&
            !strings_contain(&kept, driver->name))
            list_add(root->arena, &unneeded.list, driver);
    }
    return unneeded;
}
