#include "installer/guard.h"
#include "installer/import.h"
#include "installer/settle.h"
#include "installer/takeover.h"

struct package {
    int fd;
    struct delivery delivery;
};

DEFINE_LIST(packages, struct package *);

static void packages_close(struct packages *packages)
{
    list_each (package, packages)
        close_fd(&(*package)->fd);
}

/* One that dpkg is still unpacking has no manifest yet, or not all its files, and comes later. */
static void read_packages(const struct sysroot *root, struct packages *packages)
{
    strings_each (name, root_list(root, STORE_DIRECTORY)) {
        if (!starts_with(name, PACKAGE_NAME_START))
            continue;
        struct package *package = arena_alloc(root->arena, sizeof(*package));
        package->fd = tree_open(root->fd, path_join(root->arena, STORE_DIRECTORY, name),
                                O_RDONLY | O_DIRECTORY);
        package->delivery =
            (struct delivery){.source = source_of_directory(&package->fd), .package = name};
        if (inventory_read(root->arena, &package->delivery.source, METADATA_DIRECTORY, name,
                           &package->delivery.inventory) > 0)
            list_add(root->arena, packages, package);
        else
            close_fd(&package->fd);
    }
}

static const struct delivery *files_for(const struct packages *packages,
                                        const struct inventory *agent)
{
    list_each (package, packages) {
        const struct inventory *other = &(*package)->delivery.inventory;
        if (!other->ids.source && text_equal(other->ids.files, agent->ids.files) &&
            text_equal(other->signer, agent->signer))
            return &(*package)->delivery;
    }
    return NULL;
}

static int check(const struct situation *situation, const struct delivery *delivery)
{
    const struct inventory *inventory = &delivery->inventory;

    TRY(policy_check_signer(situation, inventory->signer, inventory->signer_name, false));
    return inventory_check(situation->arena, &delivery->source, METADATA_DIRECTORY,
                           delivery->package, inventory);
}

static bool is_in_order(const struct store *store, const struct stored_part *part,
                        const char *package)
{
    const struct stored_driver *driver = store_driver_of(store, part);
    bool is_whole = part && text_equal(part->package, package) && (!driver || driver->is_whole);

    list_each (set, &store->sets)
        is_whole &= (*set)->part != part || (*set)->is_whole;
    return is_whole;
}

static int take_in(struct import *import, struct situation *situation,
                   const struct packages *packages, const struct delivery *delivery)
{
    const struct inventory *inventory = &delivery->inventory;
    const char *kernel = inventory->kernels.count > 0 ? inventory->kernels.items[0] : NULL;
    const struct delivery *files = kernel ? NULL : files_for(packages, inventory);

    /* A metapackage has no part, and NVIDIA's files come with an agent's. */
    if (inventory->build_id || !inventory->ids.source || (!kernel && !files) ||
        is_in_order(import->store, import_find(import->store, inventory, kernel),
                    delivery->package))
        return 0;
    TRY(check(situation, delivery));
    if (kernel) {
        import_modules(import, delivery, kernel);
        return 0;
    }
    TRY(check(situation, files));
    import_driver(import, delivery, files);
    situation->store.signer = inventory->signer;
    return 0;
}

/* Only with the first driver, so that a unit that the user has disabled stays so. */
static int enable_unit(struct sysroot *root)
{
    if (root_link(root, ENABLING_LINK))
        return 0;
    owned_announce(root, ENABLING_LINK, link_hash(ENABLING_TARGET).hex);
    TRY(sysroot_save_record(root));
    return owned_put(root, &(struct root_file){.path = ENABLING_LINK, .target = ENABLING_TARGET},
                     NULL);
}

/* The driver works without a new initramfs, so a failure to make one must not stop dpkg or rpm. */
static int finish(struct sysroot *root)
{
    TRY(sysroot_update_indexes(root));
    TRY(sysroot_save_record(root));
    warn_if_failed(sysroot_integrate(root));
    return 0;
}

static int settle(struct sysroot *root, struct situation *situation)
{
    TRY(store_settle(root, situation,
                     &(struct settling){.leaving = policy_unneeded(situation, NULL)}));
    return guard_install(root, situation, AGENT_PATH);
}

int packaged_add(struct sysroot *root, const char *name)
{
    scoped(packages_close) struct packages packages = {0};
    const struct inventory *named = NULL;
    struct situation situation;
    struct import import = {.root = root, .store = &situation.store};
    struct takeover takeover = {.root = root};

    TRY(situation_read(root, &situation));
    const struct stored_driver *before = situation.store.current;
    read_packages(root, &packages);
    list_each (package, &packages) {
        const struct delivery *delivery = &(*package)->delivery;
        const int result = take_in(&import, &situation, &packages, delivery);
        if (text_equal(delivery->package, name)) {
            TRY(result);
            named = &delivery->inventory;
        }
    }
    if (situation.store.drivers.count == 0)
        return 0;
    /* rpm leaves its files to the kernel's writeback. */
    if (import.files.count > 0 && !root->is_scratch && syncfs(packages.items[0]->fd) < 0)
        return fail(STATUS_OTHER, "cannot write " STORE_DIRECTORY ": %m");
    TRY(import_run(&import));
    if (!before)
        TRY(enable_unit(root));
    /* Another driver stays until there are modules to take its place. */
    if (situation.store.sets.count > 0)
        TRY(takeover_plan(root, NULL, (struct takeover_options){true, true, true}, &takeover));
    TRY(takeover_begin(&takeover, &situation.store));
    /* Of the builds of one version, the latest is the one that its metapackage names. */
    struct stored_part *part = named ? import_find(&situation.store, named, NULL) : NULL;
    const bool is_metapackage = part && named->build_id;
    if (is_metapackage) {
        struct stored_part *modules = NULL;
        store_set_order(root->arena, &situation.store, part, true);
        list_each (kernel, &named->kernels)
            if ((modules = import_find(&situation.store, named, *kernel)))
                store_set_order(root->arena, &situation.store, modules, true);
    }
    TRY(settle(root, &situation));
    TRY(takeover_finish(&takeover, &situation.store));
    if (is_metapackage && strstr(name, named->version)) {
        root->report.from = before ? before->version : NULL;
        report_outcome(root, &situation, store_driver_of(&situation.store, part));
    }
    if (is_metapackage && root->report.written.count + root->report.removed.count == 0)
        return 0;
    return finish(root);
}

int packaged_remove(struct sysroot *root, const char *name)
{
    struct situation situation;
    struct settling settling = {0};

    TRY(situation_read(root, &situation));
    const struct store *store = &situation.store;
    if (store->parts.count == 0)
        return 0;
    /* A package of version 1 calls before its files go. */
    list_each (part, &store->parts)
        (*part)->is_released |= text_equal((*part)->package, name);
    const bool has_packaged_driver = list_any(
        driver, &store->drivers, (*driver)->part->package && !(*driver)->part->is_released);
    if (has_packaged_driver) {
        TRY(settle(root, &situation));
        return finish(root);
    }
    list_each (part, &store->parts)
        if ((*part)->package)
            list_add(root->arena, &settling.leaving, *part);
    if (situation.is_busy && store->current->part->package)
        log_warning("driver %s stays loaded without its files; drain the node, and reboot it",
                    store->current->version);
    TRY(store_settle(root, &situation, &settling));
    if (store->current) {
        TRY(guard_install(root, &situation, AGENT_PATH));
        return finish(root);
    }
    TRY(root_forget(root));
    TRY(finish(root));
    return sysroot_remove_record(root);
}
