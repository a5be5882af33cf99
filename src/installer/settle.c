#include "installer/settle.h"
#include "installer/switch.h"

#include "installer/guard.h"
#include "installer/import.h"
#include "installer/takeover.h"

#define EDITS_DIRECTORY RECORD_DIRECTORY "/edited"

int situation_read(const struct sysroot *root, struct situation *ret)
{
    *ret = (struct situation){.arena = root->arena,
                              .gpus = pci_scan(root->arena, root->fd).gpus,
                              .kernels = kernels_of(root)};
    TRY(store_read(root, &ret->store));
    TRY(migration_find(root, &ret->store));
    /* A fault in it is for the agent to report, and may be the very reason for a rollback. */
    node_settings_parse(root->arena, NODE_CONF_PATH, root_text(root, NODE_CONF_PATH), true,
                        &ret->settings);
    ret->is_busy =
        ret->store.current && text_equal(sysroot_loaded_driver(root), ret->store.current->version);
    return 0;
}

/* An edit through a usual path lands in the store. */
static int save_edits(struct sysroot *root, const struct stored_part *part)
{
    struct arena *arena = root->arena;

    list_each (file, &part->files) {
        const char *path = path_join(arena, part->directory, file->path);
        if (!role_is_text(file->role) || file->target || !root_has(root, path) ||
            part_has_intact(root, part, file) || root->is_dry_run)
            continue;
        const char *copy = arena_printf(arena, EDITS_DIRECTORY "/%s/%s", part->name, file->path);
        TRY(sysroot_write_text(root, copy, root_text(root, path)));
        log_warning("/%s has changed since nvbuild installed it, so it is kept as %s", file->path,
                    path_join(arena, root->path, copy));
    }
    return 0;
}

static int remove_parts(struct sysroot *root, const struct store *store,
                        const struct stored_parts *leaving)
{
    struct arena *arena = root->arena;

    list_each (part, leaving) {
        TRY(save_edits(root, *part));
        list_each (file, &(*part)->files)
            list_add(arena, &root->report.removed,
                     path_join(arena, (*part)->directory, file->path));
    }
    /* With them goes what an interrupted run has left. A package's directory has no such name. */
    strings_each (name, root_list(root, STORE_DIRECTORY))
        if (text_has_form(name, "([0-9.]+|" SET_NAME_START ".+)-[0-9a-f]{8,12}") &&
            !store_find(store, name))
            TRY(sysroot_remove_part(root, path_join(arena, STORE_DIRECTORY, name)));
    const bool needs_spare_agent = list_any(driver, &store->drivers, !(*driver)->has_ids);
    return needs_spare_agent ? 0 : sysroot_remove_part(root, SPARE_AGENT_DIRECTORY);
}

/* Earlier releases recorded these too. The store itself says that they are ours. */
static void forget_stored(struct sysroot *root, const struct stored_parts *parts)
{
    const struct strings stored =
        strings_select(root->arena, path, &root->record.files,
                       starts_with(*path, STORE_DIRECTORY "/") ||
                           list_any(part, parts, manifest_find_file(&(*part)->files, *path)),
                       *path);

    owned_forget(root, &stored);
    list_keep(directory, &root->record.directories, !starts_with(*directory, STORE_DIRECTORY "/"));
}

int store_settle(struct sysroot *root, struct situation *situation, const struct settling *settling)
{
    struct store *store = &situation->store;
    const char *current = sysroot_current_name(root);
    struct stored_parts known = {0};

    TRY(migration_run(root, store, settling->agent));
    if (!store->current && current && store->parts.count > settling->leaving.count &&
        root_has(root, CURRENT_LINK)) {
        store->current = store_driver_of(store, store_find(store, current));
        if (!store->current)
            return fail(STATUS_INPUT,
                        "the manifest of the driver in use, %s, cannot be read\nInstall that "
                        "driver's artifact again first.",
                        path_join(root->arena, root->path, MANIFEST_PATH));
    }
    list_append(root->arena, &known, &store->parts);
    /* The kernels whose module index must follow. */
    list_each (set, &store->sets)
        strings_add_once(root->arena, &root->record.kernels, (*set)->kernel);
    list_each (part, &settling->leaving) {
        const struct stored_driver *driver = store_driver_of(store, *part);
        if (driver)
            list_add(root->arena, &root->report.pruned, driver->version);
        store_drop(store, *part);
    }
    struct stored_driver *in_use = policy_in_use(situation);
    if (in_use)
        TRY(store_save(root, store));
    TRY(store_switch(root, situation, &known, in_use));
    if (in_use)
        forget_stored(root, &known);
    TRY(remove_parts(root, store, &settling->leaving));
    if (!in_use)
        TRY(store_save(root, store));
    return owned_remove(root, &(struct strings){0});
}

int root_forget(struct sysroot *root)
{
    const struct strings rest = owned_except(root, &(struct strings){0});

    TRY(guard_remove(root));
    TRY(owned_remove(root, &rest));
    TRY(takeover_undo(root));
    /* A record that was lost no longer names these. */
    if (!root->record.exists && text_equal(root_link(root, ENABLING_LINK), ENABLING_TARGET))
        TRY(sysroot_remove(root, ENABLING_LINK, false));
    TRY(sysroot_remove(root, STORE_DIRECTORY, true));
    TRY(reboot_withdraw(root));
    if (ends_with(root_text(root, METRICS_PLACE_FILE), METRICS_NAME))
        TRY(sysroot_remove(root, root_text(root, METRICS_PLACE_FILE), false));
    TRY(sysroot_remove(root, FEATURE_FILE, false));
    return sysroot_remove(root, LABELS_FILE, false);
}

void report_outcome(struct sysroot *root, const struct situation *situation,
                    const struct stored_driver *added)
{
    struct arena *arena = root->arena;
    const struct store *store = &situation->store;
    const struct stored_build now = policy_choose(situation, policy_kernel(situation));
    struct install_report *report = &root->report;
    const struct stored_driver *other = NULL;
    bool is_chosen = false;

    list_each (driver, &store->drivers)
        if (*driver != added)
            list_add(arena, &report->kept, (*driver)->version);
    strings_each (kernel, store_kernels(arena, store, added)) {
        const struct stored_driver *chosen = policy_choose(situation, kernel).driver;
        is_chosen |= chosen == added;
        if (chosen)
            other = chosen;
    }
    report->to = added->version;
    report->waits =
        is_chosen && (added != store->current ||
                      (now.driver == added && now.set != driver_bound_set(added, now.set->kernel)));
    if (policy_rejects(situation, added))
        report->unused = "a rollback has rejected it; `nvbuild-node rollback --undo` ends that";
    else if (!is_chosen && other && !text_equal(other->version, added->version))
        report->unused = arena_printf(
            arena, "this node chooses %s; to use only %s, set driver=%s in /" NODE_CONF_PATH,
            other->version, added->version, added->version);
    else if (!is_chosen && other)
        report->unused = "this node chooses another build of that version; `nvbuild-node rollback` "
                         "goes back from that, and the setting flavor chooses between flavors";
}
