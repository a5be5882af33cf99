#include "installer/packaged.h"

#include "base/log.h"
#include "base/tree.h"
#include "installer/hold.h"
#include "installer/integrate.h"
#include "installer/kernels.h"
#include "installer/migrate.h"
#include "installer/owned.h"
#include "installer/switch.h"

/* rpm leaves its files to the kernel's writeback. */
static int sync_files(const struct sysroot *root, const struct stored_driver *driver)
{
    autoclose int fd = tree_open(root->fd, driver->directory, O_RDONLY | O_DIRECTORY);

    return fd < 0 || syncfs(fd) < 0 ? fail(STATUS_OTHER, "cannot write %s: %m", driver->directory)
                                    : 0;
}

/* Only with the first driver, so that a unit that the user has disabled stays so. */
static int enable_unit(struct sysroot *root)
{
    if (sysroot_link(root, ENABLING_LINK))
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
    if (sysroot_integrate(root) < 0)
        log_warning("%s", error_text());
    return 0;
}

static struct stored_driver *driver_to_use(const struct sysroot *root, const struct store *store)
{
    const struct root_kernels kernels = kernels_of(root);
    struct stored_driver *best =
        store_best_for(root->arena, store, kernels.running ? kernels.running : kernels.next);

    if (!best && !store->current)
        return store_ranked(root->arena, store).list.items[0];
    return best && driver_takes_over(root, store, best) ? best : store->current;
}

int packaged_add(struct sysroot *root, const char *name)
{
    struct stored_driver *driver = stored_driver_make(
        root->arena, name, stored_index_text(root, path_join(root->arena, STORE_DIRECTORY, name)));
    struct store store;

    if (!driver->index.version)
        return fail(STATUS_INPUT, "%s holds no driver\nInstall its package again.",
                    path_join(root->arena, root->path, driver->directory));
    driver->is_packaged = true;
    TRY(store_read(root, &store));
    TRY(migration_find(root, &store));
    TRY(migration_run(root, &store));
    const bool is_first = !store.current;
    root->report.from = is_first ? NULL : store.current->index.version;
    TRY(sync_files(root, driver));
    if (is_first)
        TRY(enable_unit(root));
    if (!store_find(&store, name)) {
        store.pinned = NULL;
        if (store.current)
            store_append(root->arena, &store, store.current);
        store_append(root->arena, &store, driver);
        TRY(store_save(root, &store));
    }
    TRY(store_switch(root, &store, driver_to_use(root, &store)));
    root->report.to = driver->index.version;
    root->report.waits = !text_equal(store.current->name, name);
    return finish(root);
}

int packaged_remove(struct sysroot *root, const char *name)
{
    struct stored_drivers leaving = {0};
    struct store store;

    TRY(store_read(root, &store));
    struct stored_driver *driver = store_find(&store, name);
    if (!driver && !root->record.exists)
        return 0;
    if (driver)
        list_add(root->arena, &leaving.list, driver);
    if (driver && driver == store.current && store_is_busy(root, &store))
        log_warning("driver %s stays loaded without its files; drain the node, and reboot it",
                    driver->index.version);
    TRY(store_withdraw(root, &store, &leaving));
    if (store.current)
        return finish(root);
    const struct strings rest = owned_except(root, &(struct strings){0});
    TRY(owned_remove(root, &rest));
    TRY(kernel_release(root));
    TRY(finish(root));
    return sysroot_remove_record(root);
}
