/* nvbuild-node start, refresh, stop and activate */
#include "installer/settle.h"
#include "node/commands/commands.h"
#include "node/driver/driver.h"
#include "node/hardware/hardware.h"
#include "node/report/report.h"

#define REPORTED_FILE STATE_DIRECTORY "/reported"

static int take_down(struct node *node)
{
    const struct host *host = &node->host;
    const struct devices devices = devices_expected(node);
    struct reading reading;

    if (driver_unload(node) < 0) {
        const char *refusal = arena_strdup(host->arena, error_text());
        /* A module that was loaded again may have another major number. */
        warn_if_failed(publish_devices(node, PROBE_NOTHING));
        return fail(STATUS_OTHER, "%s", refusal);
    }
    strings_each (path, strings_of(host->arena, STARTED_MARK, LOADED_FILE, MIG_DUE_MARK,
                                   OPTIONAL_FAILURE_FILE, REPORTED_FILE, START_TIME_FILE))
        TRY(host_write(host, path, NULL));
    TRY(state_note_gpus(host, NULL));
    TRY(devices_remove(host, &devices));
    node_scan_hardware(node);
    return publish_all(node, PROBE_NOTHING, &reading);
}

/* Returns how many modules it loaded. */
static int load(struct node *node, enum flavors flavor)
{
    if (node->traits.firmware_directory)
        TRY(driver_point_at_firmware(&node->host, node->traits.firmware_directory));
    const int count = driver_load(node, flavor);
    const char *failure = count < 0 ? arena_strdup(node->host.arena, error_text()) : NULL;
    TRY(host_write(&node->host, LOAD_FAILURE_FILE, failure));
    if (count != 0)
        node_scan_hardware(node);
    return failure ? fail(-count, "%s", failure) : count;
}

static int note_loaded(const struct node *node)
{
    return loaded_note(node->host.arena, host_path(&node->host, "."),
                       (struct loaded_build){node->modules_id, node->build_id});
}

/* Returns 1 if it unloaded another driver, else 0. */
static int make_way(struct node *node, enum flavors flavor)
{
    const struct loaded_driver loaded = driver_loaded(&node->host);
    const bool can_serve = text_equal(loaded.version, node->version) && loaded.flavor == flavor;

    if (!loaded.version || (can_serve && !driver_is_other_build(node, loaded)))
        return 0;
    const int result = take_down(node);
    if (result < 0 && can_serve) {
        log_line("waits", "this build of driver %s, as %s", node->version, error_text());
        return 0;
    }
    TRY(result);
    log_line("unload", "driver %s (%s), which was idle", loaded.version,
             flavors_name(loaded.flavor));
    return 1;
}

/* Returns 1 if it replaced another driver, else 0. */
static int bring_up(struct node *node)
{
    const struct host *host = &node->host;
    const double began = seconds_now();
    struct flavor_choice choice;

    TRY(node_choose_flavor(node, &choice));
    TRY(driver_check(node, choice.flavor));
    log_line("modules", "%s, as %s", flavors_name(choice.flavor), choice.reason);
    const int replace = TRY(make_way(node, choice.flavor));
    const int count = TRY(load(node, choice.flavor));
    if (!driver_is_other_build(node, driver_loaded(host)))
        TRY(note_loaded(node));
    if (count == 0)
        log_line("modules", "it was loaded already");
    if (node->has[HARDWARE_BRIDGE])
        warn_if_failed(board_open_bridge(node));
    if (node_unlisted_libraries(node).count > 0 && host_run(host, TEXTS("ldconfig"), NULL) < 0)
        log_warning("cannot refresh the linker cache: %s", error_text());
    if (!driver_is_up(node))
        return 0;
    const struct devices devices = devices_expected(node);
    TRY(devices_create(host, &devices));
    TRY(mig_prepare(node));
    TRY(host_write(host, POWER_FILE, NULL));
    if (count > 0)
        TRY(host_write(host, START_TIME_FILE,
                       arena_printf(host->arena, "%lld %.3f\n", (long long)time(NULL),
                                    seconds_now() - began)));
    return replace;
}

static void warn_of_unused_options(const struct node *node)
{
    struct arena *arena = node->host.arena;

    struct strings shipped =
        strings_map(arena, module, &node->modules, text_lower(arena, module->name));
    list_each (setting, &node->settings) {
        const char *name = after_prefix(setting->key, "options.");
        if (name && !strings_contain(&shipped, name))
            log_warning("%s has no effect: this driver has no module %s%s", setting->key, name,
                        text_suggest(arena, name, &shipped));
    }
}

/* Another agent, with its units, can take over while the driver stays loaded. */
static bool differs_only_in_agent(const struct stored_driver *current, struct stored_build chosen)
{
    return current->has_ids && chosen.set == driver_bound_set(current, chosen.set->kernel) &&
           text_equal(current->variant, chosen.driver->variant) &&
           text_equal(current->part->inventory.ids.files, chosen.driver->part->inventory.ids.files);
}

static int switch_drivers(struct sysroot *root, struct situation *situation)
{
    TRY(store_settle(root, situation, &(struct settling){0}));
    TRY(sysroot_reload_units(root));
    TRY(sysroot_update_indexes(root));
    return sysroot_save_record(root);
}

/* Another driver's package takes a file along as it goes, if it had one at the same path. */
static bool has_lost_a_path(const struct sysroot *root, const struct stored_driver *driver)
{
    return list_any(
        file, &driver->part->files,
        (file->role == ROLE_FIRMWARE || file->role == ROLE_LIBRARY || file->role == ROLE_TOOL) &&
            !root_has(root, file->path) &&
            root_has(root, path_join(root->arena, driver->part->directory, file->path)));
}

/* Returns 1 if the usual paths may now lead to another build, else 0. */
static int follow_choice(struct node *node, struct sysroot *root)
{
    struct situation *situation = &node->situation;
    const struct stored_driver *current = situation->store.current;
    const struct stored_build chosen = policy_choose(situation, node->kernel);

    if (!current)
        return 0;
    /* A driver that runs goes on running, and the reading says what is wrong. */
    if (!chosen.driver)
        return driver_loaded(&node->host).version || node->gpus.count == 0
                   ? 0
                   : policy_fail(situation, node->kernel);
    if (chosen.driver == current && chosen.set == driver_bound_set(current, node->kernel)) {
        if (has_lost_a_path(root, current) && switch_drivers(root, situation) < 0)
            log_warning("cannot put the driver's lost files back: %s", error_text());
        return 0;
    }
    if (situation->is_busy && !driver_loaded(&node->host).build.modules_id)
        TRY(note_loaded(node));
    if (situation->is_busy && !differs_only_in_agent(current, chosen) && take_down(node) < 0) {
        log_line("waits", "driver %s, as %s", chosen.driver->version, error_text());
        return 0;
    }
    situation->is_busy = false;
    log_line("driver", "from %s to %s%s", node->version,
             text_equal(node->version, chosen.driver->version) ? "another build of " : "",
             chosen.driver->version);
    /* Whichever driver the paths lead to after a failure, it is whole. */
    if (switch_drivers(root, situation) < 0)
        log_warning("the change of drivers did not finish: %s", error_text());
    return 1;
}

/* What an earlier release's agent has left is migrated, too. Neither is worth a failed start. */
static void note_run(struct node *node, struct sysroot *root)
{
    struct store *store = &node->situation.store;

    node->situation.is_busy = true;
    if (store->is_outdated && store_settle(root, &node->situation, &(struct settling){0}) == 0)
        sysroot_save_record(root);
    if (store->current && !store->current->has_run)
        store_mark_run(root, store->current);
}

/* The other driver's own agent knows its index and its settings best. */
static int hand_over(struct node *node, bool with_health)
{
    const struct host host = node->host;

    if (!*host.root)
        execl("/" AGENT_PATH, path_name(AGENT_PATH), "start", "--switched",
              with_health ? NULL : "--no-health", NULL);
    return node_open(&host, node);
}

/* Returns 1 if the daemons must be started, as another driver came before, else 0. */
static int start_chosen(struct node *node, struct sysroot *root, struct start_options options)
{
    const int has_switched = TRY(options.has_switched ? 1 : follow_choice(node, root));

    if (has_switched && !options.has_switched)
        TRY(hand_over(node, options.with_health));
    warn_of_unused_options(node);
    if (node->gpus.count == 0)
        return 0;
    const int has_replaced = TRY(bring_up(node));
    if (driver_is_up(node))
        note_run(node, root);
    return has_replaced || has_switched;
}

/* Fails if the node is down, or is held for its health. The daemons may still be on their way. */
static int conclude(const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct finding *cause = reading_cause(reading);
    const bool is_held = reading_holds_kubelet(reading);

    if (reading->state == STATE_DOWN || (reading->state == STATE_UNHEALTHY && is_held &&
                                         reading->was_probed && node_has_units(node)))
        return fail(text_equal(cause->check, "vgpu") || reading->mig_cannot_fit ? STATUS_TARGET
                                                                                : STATUS_OTHER,
                    "%s\n%s", cause->problem, cause->fix);
    if (!is_held)
        gate_release(reading->host);
    return 0;
}

static void report(const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct finding *cause = reading_cause(reading);

    if (reading->state == STATE_DOWN)
        return;
    list_each (finding, &reading->findings)
        if (finding != cause && node->gpus.count > 0)
            log_warning("%s", finding->problem);
    if (cause)
        log_line(state_names[reading->state], "%s", cause->problem);
    else if (node->gpus.count == 0)
        log_line("ready", "there is no NVIDIA GPU, so nothing was loaded");
    else
        log_line("ready", "driver %s, %zu GPUs, %zu NVSwitches", node->version, node_served(node),
                 node->switches.count);
}

int node_start(const struct host *host, struct start_options options)
{
    autoclose int lock_fd = TRY(state_lock(host, true));
    autosysroot struct sysroot root = {.fd = -1};
    struct reading reading;
    struct node node;

    /* Its lock keeps an install from changing the driver between the choice and the load. */
    if (root_link(host, CURRENT_LINK))
        TRY(sysroot_open(host->arena, host_path(host, "."), &root));
    root.spares_record = true;
    TRY(node_open(host, &node));
    const int result = start_chosen(&node, &root, options);
    sysroot_close(&root);
    if (result < 0) {
        const char *failure = arena_strdup(host->arena, error_text());
        warn_if_failed(publish_all(&node, PROBE_NOTHING, &reading));
        return fail(-result, "%s", failure);
    }
    if (node.gpus.count > 0 ? driver_is_up(&node)
                            : !node_setting_is_on(&node.settings, "require_gpu"))
        TRY(host_write(host, STARTED_MARK, "\n"));
    TRY(publish_all(&node, options.with_health ? PROBE_AS_SET : PROBE_NOTHING, &reading));
    if (result > 0)
        driver_start_daemons(&node);
    report(&reading);
    return conclude(&reading);
}

/* node_exporter is to have news of a node that cannot be refreshed, too. */
static void report_outage(const struct host *host)
{
    struct node node;
    const struct reading reading = reading_of_host(host, PROBE_AS_SET, &node);

    warn_if_failed(metrics_publish(&reading));
}

static int refresh(const struct host *host)
{
    autoclose int lock_fd = TRY(state_lock(host, true));
    struct reading reading;
    struct node node;

    if (node_open(host, &node) < 0) {
        report_outage(host);
        return node_open(host, &node);
    }
    if (!root_has(host, STARTED_MARK))
        return fail(STATUS_OTHER, "the driver has not been started\n" RESTART);
    TRY(publish_all(&node, PROBE_AS_SET, &reading));
    if (reading.fabric_is_training)
        return 1;
    /* It runs each minute, so only a change is worth a line. */
    const char *news = json_line(host->arena, reading_json(&reading));
    if (!text_equal(host_read(host, REPORTED_FILE), news))
        report(&reading);
    TRY(host_write(host, REPORTED_FILE, news));
    return conclude(&reading);
}

int node_refresh_once(const struct host *host)
{
    autoarena struct arena arena = {0};

    return refresh(&(struct host){&arena, host->root, host->outer, host->fd});
}

int node_refresh(const struct host *host)
{
    int result;

    while ((result = node_refresh_once(host)) > 0) {
        sleep(TRAINING_POLL_SECONDS);
        TRY(interrupt_check());
    }
    return result;
}

int node_refresh_if_started(const struct host *host)
{
    if (root_has(host, STARTED_MARK))
        return node_refresh(host);
    autoclose int lock_fd = TRY(state_lock(host, true));
    report_outage(host);
    return 0;
}

int node_stop(const struct host *host)
{
    autoclose int lock_fd = TRY(state_lock(host, true));
    struct node node;

    TRY(node_open(host, &node));
    const char *version = driver_loaded(host).version;
    if (version)
        TRY(take_down(&node));
    log_line("unload", "%s", version ?: "nothing; no driver is loaded");
    return 0;
}

static int fail_unmerged(const struct host *host)
{
    struct arena *arena = host->arena;
    const char *release = os_release_of(arena, host->fd);
    struct strings images = root_list(host, EXTENSIONS_DIRECTORY), staged = {0};

    const char *id = os_release_value(arena, release, "ID");
    const char *version = os_release_value(arena, release, "VERSION_ID");
    list_each (image, &images)
        if (starts_with(*image, "nvidia"))
            list_add(arena, &staged, *image);
    return fail(STATUS_TARGET,
                "THIS NODE'S GPUS HAVE NO DRIVER: no NVIDIA system extension is merged on %s:%s\n"
                "Staged: %s. Install one built with --os %s:%s, or boot the earlier OS. "
                "`journalctl -u systemd-sysext` shows any other cause.",
                id ?: "?", version ?: "?",
                staged.count > 0 ? strings_join(arena, &staged, ", ") : "none", id ?: "?",
                version ?: "?");
}

static int start_unit(const struct host *host)
{
    const char *show[] = {"systemctl", "show", "--value", "-pLoadState", "nvidia-start.service",
                          NULL};
    const char *start[] = {"systemctl", "--no-block", "start", "nvidia-start.service", NULL};
    const char *state;

    /* Before 255, systemd does not read an extension's units by itself. */
    TRY(host_run(host, show, &state));
    if (!text_equal(state, "loaded"))
        TRY(host_run(host, TEXTS("systemctl", "daemon-reload"), NULL));
    /* Whatever is ordered after this command now waits for that job too. */
    return host_run(host, start, NULL);
}

int node_activate(const struct host *host)
{
    struct node node = {.host = *host};

    if (node_data_directory(host))
        return start_unit(host);
    node_scan_hardware(&node);
    TRY(node_read_settings(&node));
    if (node.gpus.count > 0 || node_setting_is_on(&node.settings, "require_gpu"))
        return fail_unmerged(host);
    log_warning("no NVIDIA system extension is merged; this node has no GPU to need one");
    return host_write(host, STARTED_MARK, "\n");
}
