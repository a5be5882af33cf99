#include "node/choice.h"

#include "base/tree.h"
#include "base/version.h"
#include "installer/integrate.h"
#include "installer/switch.h"
#include "node/flavor.h"

enum fitness {
    FITS_NOT,
    FITS_PARTLY, /* its table lacks one of the GPUs, or it has dropped one */
    FITS_WHOLLY,
};

static enum fitness fitness_of(const struct node *node, const struct stored_driver *driver)
{
    struct node other = *node;
    struct flavor_choice flavor;

    if (!strings_contain(&driver->kernels, node->kernel))
        return FITS_NOT;
    other.version = driver->index.version;
    other.modules = driver->index.modules;
    other.data_directory = path_join(node->host.arena, driver->directory, NODE_DATA_DIRECTORY);
    other.gpus = (struct pci_devices){0};
    list_each (gpu, &node->gpus.list)
        list_add(node->host.arena, &other.gpus.list, *gpu);
    node_identify_gpus(&other);
    if (other.gpus.list.count > 0 && flavor_choose(&other, &flavor) < 0)
        return FITS_NOT;
    list_each (gpu, &other.gpus.list)
        if (!gpu->support || gpu_is_unsupported(gpu))
            return FITS_PARTLY;
    return FITS_WHOLLY;
}

bool driver_serves(const struct node *node, const struct stored_driver *driver)
{
    return fitness_of(node, driver) != FITS_NOT;
}

static int read_store(const struct host *host, struct store *ret)
{
    autosysroot struct sysroot root = {.arena = host->arena, .path = host_path(host, ""), .fd = -1};

    if (!host_has(host, STORE_LIST))
        return 0;
    root.fd = tree_open_root(root.path);
    TRY(root.fd);
    return store_read(&root, ret);
}

int driver_choose(const struct node *node, struct driver_choice *ret)
{
    struct arena *arena = node->host.arena;
    const char *named = node_setting(&node->settings, "driver");
    const bool is_free = text_equal(named, "auto");
    bool is_installed = is_free || version_has_prefix(node->version, named);
    enum fitness best = FITS_NOT;
    struct strings versions = {0};

    *ret = (struct driver_choice){0};
    TRY(read_store(&node->host, &ret->store));
    list_add(arena, &versions, node->version);
    const struct stored_drivers ranked = store_ranked(arena, &ret->store);
    list_each (driver, &ranked.list) {
        strings_add_once(arena, &versions, (*driver)->index.version);
        if (!is_free && !version_has_prefix((*driver)->index.version, named))
            continue;
        enum fitness fitness = fitness_of(node, *driver);
        if (fitness == FITS_PARTLY && *driver == ret->store.pinned)
            fitness = FITS_WHOLLY;
        /* One that is named is used even if it cannot work, so that its own fault is reported. */
        if (fitness > best || (!is_free && !ret->wanted))
            ret->wanted = *driver;
        best = fitness > best ? fitness : best;
        is_installed = true;
    }
    if (is_installed)
        return 0;
    return fail(STATUS_TARGET,
                "the setting driver asks for %s, and this node has %s\n"
                "Install that driver, or change the setting in /" NODE_CONF_PATH ".",
                named, strings_join(arena, &versions, ", "));
}

struct stored_driver *choice_update(const struct driver_choice *choice)
{
    return choice->wanted == choice->store.current ? NULL : choice->wanted;
}

int driver_switch_to(const struct host *host, const char *name)
{
    autosysroot struct sysroot root = {.fd = -1};
    struct store store;

    TRY(sysroot_open(host->arena, host_path(host, ""), &root));
    TRY(store_read(&root, &store));
    struct stored_driver *driver = store_find(&store, name);
    if (!driver)
        return fail(STATUS_OTHER, "the driver %s has just been removed", name);
    TRY(store_switch(&root, &store, driver));
    TRY(sysroot_reload_units(&root));
    TRY(sysroot_update_indexes(&root));
    return sysroot_save_record(&root);
}
