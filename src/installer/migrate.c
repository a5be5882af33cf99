#include "installer/import.h"
#include "installer/settle.h"
#include "installer/switch.h"

#define INDEX_PATH NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME
#define SPARE_AGENT SPARE_AGENT_DIRECTORY "/" AGENT_PATH

int migration_find(const struct sysroot *root, struct store *store)
{
    const struct source source = source_of_directory(&root->fd);
    struct inventory inventory;

    if (store->current || root_link(root, INDEX_PATH) ||
        !strings_contain(&root->record.files, INDEX_PATH))
        return 0;
    if (!TRY(inventory_read(root->arena, &source, METADATA_DIRECTORY, root->path, &inventory)))
        return 0;
    const char *name = whole_part_name(root->arena, &inventory);
    /* An interrupted run may have left its directory. */
    store_drop(store, store_find(store, name));
    struct stored_part *part =
        store_add(root->arena, store, name, &inventory, inventory.files, &source);
    part->directory = ".";
    store_set_order(root->arena, store, part, false);
    store->current = store_driver_of(store, part);
    store->signer = inventory.signer;
    store->is_outdated = true;
    if (!store->current)
        return 0;
    store->current->has_run = true;
    list_each (set, &store->sets)
        if ((*set)->part == part)
            list_add(root->arena, &store->current->bound, *set);
    return 0;
}

/* Hard links take no space, and leave the running driver its very files. */
static int copy_part(struct sysroot *root, struct store *store, struct stored_part *part)
{
    struct arena *arena = root->arena;
    const char *from = part->directory, *name = whole_part_name(arena, &part->inventory);
    const char *to = path_join(arena, STORE_DIRECTORY, name);

    owned_announce_directory(root, STORE_DIRECTORY);
    TRY(sysroot_save_record(root));
    if (part->package)
        TRY(sysroot_write_text(root, path_join(arena, to, PACKAGE_MARK),
                               arena_printf(arena, "%s\n", part->package)));
    list_each (file, &part->files) {
        const char *path = path_join(arena, from, file->path);
        const struct root_file copy = {path_join(arena, to, file->path), file->target, file->mode,
                                       file->size};
        if (!root->is_dry_run && file->target)
            TRY(sysroot_put(root, &copy, NULL));
        else if (!root->is_dry_run && root_has(root, path))
            TRY(sysroot_put_shared(root, &copy, root->fd, path));
    }
    if (!strings_contain(&store->history, name))
        list_each (entry, &store->history)
            if (text_equal(*entry, part->name))
                *entry = name;
    list_each (rejection, &store->rejections)
        if (text_equal(rejection->target, part->name))
            rejection->target = name;
    struct stored_driver *driver = store_driver_of(store, part);
    if (driver && !driver->has_ids)
        driver->id = driver->variant = name;
    part->name = name;
    part->directory = to;
    return driver && driver == store->current ? store_turn(root, store, driver) : 0;
}

static int provide_agent(struct sysroot *root, const struct store *store,
                         const struct mapping *agent)
{
    struct root_file file = {.path = SPARE_AGENT, .mode = 0755};
    const struct stored_driver *newest = NULL;
    bool is_needed = false;

    list_each (driver, &store->drivers) {
        is_needed |= !(*driver)->has_ids;
        if ((*driver)->has_ids && (*driver)->is_whole &&
            (!newest || (*driver)->part->order > newest->part->order))
            newest = *driver;
    }
    if (!is_needed || root->is_dry_run)
        return 0;
    if (newest)
        return sysroot_put_shared(root, &file, root->fd,
                                  path_join(root->arena, newest->part->directory, AGENT_PATH));
    if (agent) {
        file.size = (int64_t)agent->size;
        return sysroot_put(root, &file, agent->data);
    }
    return root_has(root, SPARE_AGENT)
               ? 0
               : fail(STATUS_OTHER,
                      "this nvbuild has no nvbuild-node for %s\nInstall a newer artifact first.",
                      root->path);
}

static struct stored_part *next_to_copy(const struct store *store)
{
    return list_lookup(
        part, &store->parts,
        text_equal((*part)->package, (*part)->name) || text_equal((*part)->directory, "."), *part);
}

int migration_run(struct sysroot *root, struct store *store, const struct mapping *agent)
{
    struct strings packages = {0};

    TRY(provide_agent(root, store, agent));
    /* An earlier release's agent would refuse the store from its next saving on. */
    if (store->current && !store->current->has_ids &&
        !text_equal(store->current->part->directory, "."))
        TRY(put_usual_link(root, AGENT_PATH, SPARE_AGENT_DIRECTORY));
    for (struct stored_part *part; (part = next_to_copy(store));) {
        /* An interrupted run may have left the copy. */
        const struct stored_part *copy =
            store_find(store, whole_part_name(root->arena, &part->inventory));
        if (copy != part && store->current && store->current->part == copy)
            store->current = store_driver_of(store, part);
        if (copy != part)
            store_drop(store, copy);
        if (part->package)
            list_add(root->arena, &packages, part->directory);
        TRY(copy_part(root, store, part));
    }
    if (store->current && !store->current->has_ids)
        TRY(put_usual_link(root, AGENT_PATH, SPARE_AGENT_DIRECTORY));
    if (!store->is_outdated && packages.count == 0)
        return 0;
    /* It has run, or runs now. */
    if (store->current)
        TRY(store_mark_run(root, store->current));
    TRY(store_save(root, store));
    /* Such a package's scripts call the agent in its directory. */
    list_each (directory, &packages)
        TRY(sysroot_put(root,
                        &(struct root_file){.path = path_join(root->arena, *directory, AGENT_PATH),
                                            .target = "../../../../../../bin/nvbuild-node"},
                        NULL));
    store->is_outdated = false;
    return 0;
}
