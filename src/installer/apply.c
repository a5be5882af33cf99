/* The steps of an install and of an uninstall. */
#include "installer/guard.h"
#include "installer/plan.h"
#include "installer/settle.h"
#include "installer/takeover.h"

/* A system extension has no store to say who signed it. */
static int check_signer(struct sysroot *root, struct situation *situation,
                        const struct inventory *inventory, const struct plan_options *options)
{
    struct store *store = &situation->store;
    autoclose int fd =
        tree_open(root->fd, METADATA_DIRECTORY "/" CERTIFICATE_NAME, O_RDONLY | O_NONBLOCK);
    struct strings signers = options->signers;
    struct hash merged;

    if (!store->current && fd >= 0) {
        TRY(sha256_of_file(fd, CERTIFICATE_NAME, &merged));
        list_add(root->arena, &signers, arena_strdup(root->arena, merged.hex));
    }
    if (!store->signer && signers.count > 0)
        store->signer =
            strings_contain(&signers, inventory->signer) ? inventory->signer : signers.items[0];
    TRY(policy_check_signer(situation, inventory->signer, inventory->signer_name, options->force));
    root->report.signer_was_checked =
        inventory->signer && text_equal(policy_signer(situation), inventory->signer);
    store->signer = inventory->signer;
    return 0;
}

static int read_artifact(struct arena *arena, struct delivery *delivery)
{
    static const char name[] = "the artifact";
    const int found = TRY(
        inventory_read(arena, &delivery->source, METADATA_DIRECTORY, name, &delivery->inventory));

    if (!found || delivery->inventory.is_package ||
        !manifest_find_file(&delivery->inventory.files, AGENT_PATH))
        return fail(STATUS_INPUT,
                    "this is no tarball or system extension of nvbuild\nBuild with --format tar.");
    return inventory_check(arena, &delivery->source, METADATA_DIRECTORY, name,
                           &delivery->inventory);
}

static int write_file(struct sysroot *root, const struct plan *plan,
                      const struct planned_file *planned)
{
    const struct source *source = &plan->delivery.source;
    automapping struct mapping content = {0};

    if (planned->is_image) {
        TRY(mapping_open_whole(&content, plan->image_fd, "the artifact"));
    } else if (planned->text) {
        content.data = (const unsigned char *)planned->text;
    } else if (planned->content) {
        content.data = planned->content->data;
    } else if (!planned->file.target) {
        TRY(source->map(source->context, planned->from, &content));
    }
    log_progress("install", "%s", planned->file.path);
    TRY(owned_put(root, &planned->file, content.data));
    owned_confirm(root, planned->file.path, planned->hash.hex);
    return 0;
}

/* An extension follows its certificate, and the gates follow all that they wait for. */
static int turn_of(const struct planned_file *planned)
{
    return path_is_gate(planned->file.path) ? 2 : planned->is_image;
}

static int write_files(struct sysroot *root, const struct plan *plan)
{
    list_each (planned, &plan->files)
        owned_announce(root, planned->file.path, planned->hash.hex);
    TRY(sysroot_save_record(root));
    for (int turn = 0; turn <= 2; turn++)
        list_each (planned, &plan->files)
            if (turn_of(planned) == turn)
                TRY(write_file(root, plan, planned));
    return 0;
}

/* A failure takes the new files away again, so that a disk that they filled has room as before. */
static int stage(struct sysroot *root, const struct plan *plan)
{
    struct strings added =
        strings_select(root->arena, planned, &plan->files,
                       !root_has(root, planned->file.path) && !root_link(root, planned->file.path),
                       planned->file.path);
    const int result = write_files(root, plan);
    if (result >= 0)
        return 0;
    const char *failure = arena_strdup(root->arena, error_text());
    owned_remove(root, &added);
    return fail(-result, "%s", failure);
}

/* Extensions for other versions of the OS stay, for an update or a rollback, with their keys. */
static void keep_other_extensions(const struct sysroot *root, const struct plan *plan,
                                  struct strings *kept)
{
    const struct install_record *record = &root->record;
    const char *own = arena_printf(root->arena, "-%s%s-", plan->os_id, plan->os_version);
    const size_t before = kept->count;

    list_each (path, &record->files)
        if (starts_with(*path, EXTENSIONS_DIRECTORY "/") && !strstr(*path, own))
            list_add(root->arena, kept, *path);
    list_each (path, &record->files)
        if (kept->count > before && starts_with(*path, VERITY_CERTIFICATES))
            list_add(root->arena, kept, *path);
}

/* Removes each recorded file that the plan does not have. It may be NULL. */
static int remove_others(struct sysroot *root, const struct store *store, const struct plan *plan)
{
    struct strings kept = {0};

    if (plan)
        kept = strings_map(root->arena, planned, &plan->files, planned->file.path);
    if (plan && plan->is_extension)
        keep_other_extensions(root, plan, &kept);
    if (store->current)
        list_add(root->arena, &kept, ENABLING_LINK);
    const struct strings others = owned_except(root, &kept);
    return owned_remove(root, &others);
}

/* All that no installed package has brought. */
static struct stored_parts own_parts(struct arena *arena, const struct store *store)
{
    struct stored_parts own = {0};

    const bool has_packages = list_any(driver, &store->drivers,
                                       (*driver)->part->package && !(*driver)->part->is_released);
    list_each (part, &store->parts)
        if (!has_packages || !(*part)->package)
            list_add(arena, &own, *part);
    return own;
}

static int guard_extension(struct sysroot *root, const struct situation *situation,
                           const struct plan *plan)
{
    root->record.extension_kernels = plan->kernels;
    root->record.extension_version = plan->delivery.inventory.version;
    return strings_contain(&root->record.files, HOST_AGENT_PATH)
               ? guard_install(root, situation, HOST_AGENT_PATH)
               : 0;
}

static int finish_install(struct sysroot *root, const struct situation *situation,
                          const struct plan *plan)
{
    struct install_report *report = &root->report;

    TRY(sysroot_update_indexes(root));
    TRY(sysroot_integrate(root));
    if (!situation->store.current)
        root->record.kernels = (struct strings){0};
    TRY(sysroot_save_record(root));
    if (root->is_live && plan->is_extension)
        strings_add(root->arena, &report->commands, "systemd-sysext refresh",
                    "systemctl daemon-reload");
    if (root->is_live && (!situation->is_busy || report->waits))
        list_add(root->arena, &report->commands, "systemctl restart nvidia-start");
    return 0;
}

int installer_install(struct sysroot *root, struct plan *plan, const struct plan_options *options)
{
    struct install_report *report = &root->report;
    struct situation situation;
    struct store *store = &situation.store;
    struct import import = {.root = root, .store = store};
    const struct stored_driver *added = NULL;
    struct takeover takeover;

    TRY(read_artifact(root->arena, &plan->delivery));
    TRY(situation_read(root, &situation));
    const int is_current = TRY(plan_check(root, plan));
    TRY(check_signer(root, &situation, &plan->delivery.inventory, options));
    TRY(takeover_plan(
        root, plan->delivery.inventory.version,
        (struct takeover_options){.replaces = options->replaces, .force = options->force},
        &takeover));
    if (plan->is_extension && situation.is_busy)
        return fail(STATUS_TARGET,
                    "driver %s is loaded in %s, and an extension would take its files away\n"
                    "Drain the node, run `nvbuild-node stop`, and install again.",
                    store->current->version, root->path);
    if (!plan->is_extension) {
        added = import_driver(&import, &plan->delivery, NULL);
        list_each (kernel, &plan->kernels)
            import_modules(&import, &plan->delivery, *kernel);
    }
    TRY(plan_claim(root, store, plan));
    if (is_current)
        TRY(plan_check_kernels(root, &situation, plan, options));
    TRY(plan_check_dependencies(root, plan));
    TRY(plan_check_space(root, plan, &import));

    report->from = store->current ? store->current->version : options->extension_version;
    report->to = plan->delivery.inventory.version;
    if (added)
        TRY(import_run(&import));
    TRY(takeover_begin(&takeover, store));
    TRY(stage(root, plan));
    TRY(store_settle(root, &situation,
                     &(struct settling){added ? policy_unneeded(&situation, added)
                                              : own_parts(root->arena, store),
                                        options->agent}));
    TRY(remove_others(root, store, plan));
    TRY(takeover_finish(&takeover, store));
    if (added) {
        root->record.extension_kernels = (struct strings){0};
        root->record.extension_version = NULL;
        report_outcome(root, &situation, added);
        TRY(guard_install(root, &situation, AGENT_PATH));
    } else if (is_current) {
        TRY(guard_extension(root, &situation, plan));
    }
    return finish_install(root, &situation, plan);
}

int installer_remove(struct sysroot *root, const struct mapping *agent)
{
    struct situation situation;
    const struct store *store = &situation.store;

    TRY(situation_read(root, &situation));
    if (!root->record.exists && !root_has(root, STORE_DIRECTORY))
        return sysroot_remove_record(root);
    root->report.from = store->current ? store->current->version : NULL;
    root->spares_record = true;
    /* Without this, the first release's files would go one by one. */
    if (store->is_outdated)
        TRY(store_settle(root, &situation, &(struct settling){.agent = agent}));
    TRY(store_settle(root, &situation, &(struct settling){own_parts(root->arena, store), agent}));
    root->record.extension_kernels = (struct strings){0};
    root->record.extension_version = NULL;
    if (store->current) {
        TRY(remove_others(root, store, NULL));
        TRY(guard_install(root, &situation, AGENT_PATH));
    } else {
        TRY(root_forget(root));
    }
    TRY(sysroot_update_indexes(root));
    TRY(sysroot_integrate(root));
    if (store->current)
        return sysroot_save_record(root);
    if (root->is_live && root_has(root, NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME))
        list_add(root->arena, &root->report.commands, "systemd-sysext refresh");
    if (root->is_live && sysroot_loaded_driver(root))
        log_note("the driver stays loaded until the next boot");
    return sysroot_remove_record(root);
}
