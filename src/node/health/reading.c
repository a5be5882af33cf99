#include "node/driver/driver.h"
#include "node/hardware/hardware.h"

/* Whether the loaded modules got their options. The kernel shows only some of them. */

/* NULL if the loaded module does not show it. */
static const char *shown_value(const struct host *host, const char *module, const char *name)
{
    struct arena *arena = host->arena;
    const char *key = text_equal(name, "NVreg_RestrictProfilingToAdminUsers")
                          ? "RmProfilingAdminOnly"
                          : after_prefix(name, "NVreg_");

    if (key && text_equal(module, "nvidia"))
        return text_line_after(arena, host_text(host, "proc/driver/nvidia/params"),
                               arena_printf(arena, "%s:", key));
    return host_read(host, arena_printf(arena, "sys/module/%s/parameters/%s", module, name));
}

/* The kernel takes 0660 and 0x1b0, and shows 432; it takes 1, and shows Y. */
static bool is_same_value(struct arena *arena, const char *given, const char *shown)
{
    char *given_end, *shown_end;

    given = text_replace(arena, given, "\"", "");
    shown = text_equal(shown, "Y") ? "1" : text_equal(shown, "N") ? "0" : shown;
    const bool is_same_number = strtoll(given, &given_end, 0) == strtoll(shown, &shown_end, 10);
    return text_equal(given, text_replace(arena, shown, "\"", "")) ||
           (is_same_number && *given && !*given_end && !*shown_end);
}

static void read_module(struct reading *reading, const char *module)
{
    struct arena *arena = reading->arena;
    const char *own = module_own_options(reading->node, module);
    const char *passed = module_passed_options(reading->host, module);
    const char *wanted = passed ? own : board_options(reading->node, module, own);
    struct strings lost = {0};

    strings_each (word, text_split(arena, wanted ?: "", " ")) {
        const char *equals = strchr(word, '=');
        if (!equals || (passed && word_in(word, passed)))
            continue;
        const char *shown =
            shown_value(reading->host, module, arena_strndup(arena, word, (size_t)(equals - word)));
        if (!shown || !is_same_value(arena, equals + 1, shown))
            list_add(arena, &lost, word);
    }
    if (lost.count > 0)
        add_finding(
            reading, STATE_READY, "options",
            passed ? "Drain the node, then run `nvbuild-node stop` and restart nvidia-start."
                   : "Take it out of modules-load.d and the initramfs, or put the options "
                     "in modprobe.d; then reboot.",
            "the options %s did not take: %s was loaded %s", strings_join(arena, &lost, " "),
            module, passed ? "before they were set" : "by something else first");
}

/* Adds advice for each option of node.conf or the board that did not take. */
static void options_read(struct reading *reading)
{
    const struct node *node = reading->node;

    list_each (module, &node->modules)
        if (text_equal(module->kernel, node->kernel) && module->flavor == reading->loaded.flavor &&
            module_is_loaded(reading->host, module->name))
            read_module(reading, module->name);
}

#define SEE_DMESG "`dmesg | grep NVRM` says why. " REBOOT

static bool has_bound_any(const struct node *node)
{
    return list_any(gpu, &node->gpus, gpu->use >= GPU_EXCLUDED);
}

bool driver_is_up(const struct node *node)
{
    const struct loaded_driver loaded = driver_loaded(&node->host);

    return text_equal(loaded.version, node->version) && has_bound_any(node) &&
           !driver_missing_module(node, loaded.flavor);
}

/* Those that the driver has served, and that a VM has now. */
static size_t gpus_on_loan(const struct node *node)
{
    const struct strings seen = state_seen_gpus(&node->host);

    return list_count(address, &node->lent, strings_contain(&seen, *address));
}

static void read_driver(struct reading *reading)
{
    const struct node *node = reading->node;
    const struct loaded_driver loaded = reading->loaded;
    const char *failure = host_read(reading->host, LOAD_FAILURE_FILE);
    const char *missing = driver_missing_module(node, loaded.flavor);
    struct flavor_choice choice = {0};

    if (loaded.version && !text_equal(loaded.version, node->version))
        add_finding(reading, node->gpus.count > 0 ? STATE_DOWN : STATE_READY, "version", DRAIN,
                    "the loaded module is %s and the libraries are %s, so CUDA cannot start",
                    loaded.version, node->version);
    else if (driver_is_other_build(node, loaded))
        add_finding(reading, STATE_READY, "build", DRAIN,
                    "the loaded modules are of another build of %s than the installed ones",
                    node->version);
    if (node->gpus.count == 0) {
        if (node_setting_is_on(&node->settings, "require_gpu") && gpus_on_loan(node) == 0)
            add_finding(reading, STATE_DOWN, "gpu",
                        "Check the instance type, or set require_gpu=no in /" NODE_CONF_PATH ".",
                        "there is no NVIDIA GPU, and require_gpu is set");
        return;
    }
    /* The firmware has its own check. */
    if (node_choose_flavor(node, &choice) < 0 || driver_check(node, FLAVORS_PROPRIETARY) < 0)
        add_failure(reading, STATE_DOWN, "driver", error_text());
    else if (failure && (!loaded.version || missing))
        add_failure(reading, STATE_DOWN, "driver", failure);
    else if (!loaded.version || missing)
        add_finding(reading, STATE_DOWN, "driver",
                    RESTART " If it fails, `journalctl -u nvidia-start` says why.",
                    "the %s%s is not loaded", loaded.version ? "module " : "driver",
                    loaded.version ? missing : "");
    else if (choice.flavor != loaded.flavor)
        add_finding(reading, STATE_READY, "driver", DRAIN, "the %s modules are loaded, and %s",
                    flavors_name(loaded.flavor), choice.reason);
    if (loaded.version && root_has(reading->host, OPTIONAL_FAILURE_FILE))
        add_failure(reading, STATE_READY, "driver",
                    host_text(reading->host, OPTIONAL_FAILURE_FILE));
    reading->flavor = choice.flavor;
}

static void read_choice(struct reading *reading)
{
    const struct node *node = reading->node;
    const struct situation *situation = &node->situation;
    const struct stored_driver *current = situation->store.current;
    const struct stored_build chosen = policy_choose(situation, node->kernel);
    const char *named = node_setting(&node->settings, "driver");
    const enum state state =
        reading->loaded.version || node->gpus.count == 0 ? STATE_READY : STATE_DOWN;

    if (!current && !text_equal(named, "auto") && !version_has_prefix(node->version, named))
        add_finding(reading, state, "driver",
                    "Install that driver, or change the setting in /" NODE_CONF_PATH ".",
                    "the setting driver asks for %s, and this node has %s", named, node->version);
    if (!current)
        return;
    if (chosen.driver &&
        (chosen.driver != current || chosen.set != driver_bound_set(current, node->kernel)))
        reading->update = chosen.driver;
    if (!chosen.driver && (node->gpus.count > 0 || !text_equal(named, "auto")) &&
        policy_fail(situation, node->kernel) < 0)
        add_failure(reading, state, "driver", error_text());
}

static void read_store(struct reading *reading)
{
    const struct node *node = reading->node;
    const struct store *store = &node->situation.store;

    list_each (part, &store->parts) {
        const bool is_in_use =
            store->current && *part == store->current->part && !store->current->is_whole;
        if ((*part)->damage)
            add_finding(reading, is_in_use && node->gpus.count > 0 ? STATE_UNHEALTHY : STATE_READY,
                        "library", REINSTALL, "/%s/%s is missing or cut short", (*part)->directory,
                        (*part)->damage);
    }
}

static void read_gpu(struct reading *reading, const struct pci_device *gpu)
{
    const struct node *node = reading->node;
    const enum state state = has_bound_any(node) ? STATE_UNHEALTHY : STATE_DOWN;

    if (gpu->use >= GPU_EXCLUDED)
        return;
    if (gpu->use == GPU_LOST)
        add_finding(reading, state, "gpu", SEE_DMESG, "the GPU at %s has fallen off the bus",
                    gpu->address);
    else if (gpu->is_vgpu && !node_is_guest(node))
        add_finding(reading, state, "vgpu", VGPU_CURE, "the GPU at %s is " VGPU_FAULT,
                    gpu->address);
    else if (!reading->loaded.version)
        return;
    else if (gpu_is_unsupported(gpu))
        add_finding(reading, state == STATE_DOWN ? state : STATE_READY, "gpu",
                    arena_printf(reading->arena, "Use a driver of the branch %s.", gpu->support),
                    "driver %s no longer supports %s at %s", node->version, gpu->name,
                    gpu->address);
    else
        add_finding(reading, state, "gpu", SEE_DMESG, "the driver has bound %s at %s",
                    state == STATE_DOWN ? "no GPU, not even the one" : "others, and not the GPU",
                    gpu->address);
}

static bool is_on_bus(const struct host *host, const char *address)
{
    return root_has(host, path_join(host->arena, PCI_DIRECTORY, address));
}

static bool has_lost_any(const struct node *node, const struct strings *seen)
{
    return list_any(address, seen, !is_on_bus(&node->host, *address));
}

static void read_count(struct reading *reading)
{
    const struct node *node = reading->node;
    const struct strings seen = state_seen_gpus(reading->host);
    int64_t wanted = 0;

    list_each (gpu, &node->gpus)
        read_gpu(reading, gpu);
    text_to_number(node_setting(&node->settings, "gpus"), 10, &wanted);
    /* The setting may count the lent GPUs or not, but one that a VM has had since the boot is not
     * to make up for one that is lost. */
    const size_t lent = (size_t)wanted - node_served(node);
    if (wanted > 0 && (lent == 0 || lent == gpus_on_loan(node) ||
                       (lent == node->lent.count && !has_lost_any(node, &seen))))
        return;
    list_each (address, &seen)
        if (!is_on_bus(reading->host, *address))
            add_finding(reading, STATE_UNHEALTHY, "gpu",
                        "If that was meant, set gpus= to the new number. Else " SEE_DMESG,
                        "the GPU at %s has left the bus", *address);
    if (wanted > 0 && (reading->loaded.version || node->gpus.count == 0))
        add_finding(reading, STATE_UNHEALTHY, "count",
                    "Compare `lspci -d 10de:` with what the machine should have.",
                    "the driver serves %zu GPUs, and the setting gpus asks for %d",
                    node_served(node), (int)wanted);
}

/* A GPU manager makes MIG instances at any time, and their nodes follow at the next refresh. */
static bool is_vital(const struct device *device)
{
    return device->managed && !(device->capability && starts_with(device->capability, "gpu"));
}

static void read_devices(struct reading *reading)
{
    const struct devices devices = devices_expected(reading->node);
    const struct devices unlinked = devices_unlinked(reading->host, &devices);

    list_each (device, &devices)
        if (!device_has_node(reading->host, device))
            add_finding(reading, is_vital(device) ? STATE_DOWN : STATE_READY, "device-node",
                        RESTART, "/dev/%s is missing or is not %u:%u", device->name, device->major,
                        device->minor);
    list_each (device, &unlinked)
        add_finding(reading, is_vital(device) ? STATE_DOWN : STATE_READY, "device-link", RESTART,
                    "/dev/char/%u:%u is missing, so containers lose /dev/%s when systemd reloads",
                    device->major, device->minor, device->name);
    if (!root_has(reading->host, MIG_DUE_MARK))
        cdi_read(reading, &devices);
}

static void read_files(struct reading *reading)
{
    const struct node *node = reading->node;
    const enum state state = node->gpus.count > 0 ? STATE_UNHEALTHY : STATE_READY;
    const struct strings unlisted = node_unlisted_libraries(node);

    list_each (firmware, &node->firmware)
        if (!node->traits.loaded_by && !root_has(reading->host, *firmware))
            add_finding(reading, reading->flavor == FLAVORS_OPEN ? STATE_DOWN : STATE_READY,
                        "firmware", REINSTALL, "/%s is missing", *firmware);
    list_each (library, &node->libraries) {
        const char *target = root_link(reading->host, library->path);
        if (!root_has(reading->host, library->path))
            add_finding(reading, state, "library", REINSTALL, "/%s is missing", library->path);
        else if (target && !ends_with(target, node->version) &&
                 text_matches(target, "\\.so\\.[4-9][0-9]{2}\\."))
            add_finding(reading, state, "version", "Remove that library. " REINSTALL,
                        "/%s leads to %s, and the modules are %s", library->path, target,
                        node->version);
    }
    if (unlisted.count > 0)
        add_finding(reading, state, "linker-cache", "Run `ldconfig`.",
                    "the linker cache does not show %s",
                    strings_join(reading->arena, &unlisted, ", "));
}

static struct next_boot boot_of(const struct node *node, const char *kernel)
{
    const struct stored_build build = policy_choose(&node->situation, kernel);

    if (build.driver)
        return (struct next_boot){kernel, build.driver->version,
                                  stored_build_id(node->host.arena, build)};
    if (!node->situation.store.current && shipped_flavors(&node->modules, kernel))
        return (struct next_boot){kernel, node->version, node->build_id};
    return (struct next_boot){.kernel = kernel};
}

/* This boot may have shown a guess of the next kernel to be wrong. */
static bool awaits_kernel(const struct reading *reading)
{
    const struct next_boot next = reading->next;

    return next.version && !text_equal(next.kernel, reading->node->kernel) &&
           !(reading->node->situation.kernels.doubt &&
             word_in(next.kernel, host_text(reading->host, MISSED_BOOT_FILE)));
}

static void read_kernels(struct reading *reading)
{
    const struct node *node = reading->node;
    const struct root_kernels *kernels = &node->situation.kernels;
    const struct held_kernel held = node->held;
    struct arena *arena = reading->arena;

    reading->next = boot_of(node, kernels->next ?: node->kernel);
    reading->update_waits = reading->loaded.version && reading->next.version &&
                            (awaits_kernel(reading) || reading->update ||
                             driver_is_other_build(node, reading->loaded) ||
                             !text_equal(reading->loaded.version, node->version));
    list_each (kernel, &kernels->installed) {
        const bool may_boot = text_equal(*kernel, kernels->next) ||
                              (kernels->doubt && version_compare(*kernel, node->kernel) > 0);
        if (!may_boot || text_equal(*kernel, node->kernel))
            continue;
        const char *cure = arena_printf(
            arena, "Install an artifact built with --kernel %s, or remove that kernel.", *kernel);
        const char *version = boot_of(node, *kernel).version;
        const char *objection =
            node->situation.store.current ? policy_objection(&node->situation, *kernel) : NULL;
        if (!version)
            add_finding(
                reading, STATE_READY, "newer-kernel", cure,
                "the kernel %s is installed and has no NVIDIA modules; a reboot may lose the GPUs",
                *kernel);
        else if (objection)
            add_finding(reading, STATE_READY, "newer-kernel", cure,
                        "the kernel %s would boot with driver %s, as %s", *kernel, version,
                        objection);
    }
    if (held.kernel && !text_equal(held.kernel, ANY_KERNEL))
        add_finding(reading, STATE_READY, "kernel-held", held.cure,
                    "the kernel %s is kept back, as %s", held.kernel, held.reason);
}

static void read_running_driver(struct reading *reading, enum probing probing)
{
    const struct node *node = reading->node;
    bool may_ask = probing != PROBE_NOTHING && !node->driver_hangs && node_served(node) > 0;

    if (node->driver_hangs)
        add_finding(reading, STATE_UNHEALTHY, "answer", SEE_DMESG,
                    "the driver hangs: its files in /proc/driver/nvidia/gpus cannot be read");
    else
        read_devices(reading);
    options_read(reading);
    if (may_ask && reading->was_probed)
        may_ask = reading->has_answered = health_read(reading);
    fabric_read(reading, may_ask && (reading->was_probed || board_has_fabric(node)));
    mig_read(reading, may_ask);
    power_read(reading, may_ask);
    if (reading->has_answered)
        license_read(reading);
}

struct reading reading_take(const struct node *node, enum probing probing)
{
    struct reading reading = {
        .node = node,
        .host = &node->host,
        .arena = node->host.arena,
        .loaded = driver_loaded(&node->host),
        .was_probed =
            probing == PROBE_ALL || (probing == PROBE_AS_SET &&
                                     !text_equal(node_setting(&node->settings, "health"), "off")),
    };

    read_choice(&reading);
    read_driver(&reading);
    read_count(&reading);
    if (driver_is_up(node))
        read_running_driver(&reading, probing);
    if (reading.was_probed && reading.loaded.version)
        xids_read(&reading);
    read_files(&reading);
    read_store(&reading);
    read_kernels(&reading);
    if (reading.state != STATE_DOWN && !root_has(reading.host, STARTED_MARK))
        add_finding(&reading, STATE_DOWN, "start", RESTART,
                    "nvidia-start has not succeeded since the boot");
    return reading;
}

struct reading reading_of_host(const struct host *host, enum probing probing, struct node *ret_node)
{
    struct reading reading = {.node = ret_node, .host = &ret_node->host, .arena = host->arena};

    *ret_node = (struct node){.host = *host};
    if (node_open(host, ret_node) >= 0)
        return reading_take(ret_node, probing);
    add_failure(&reading, STATE_DOWN, "installation", error_text());
    if (!ret_node->version) {
        node_scan_hardware(ret_node);
        node_read_settings(ret_node);
    }
    return reading;
}

const struct finding *reading_cause(const struct reading *reading)
{
    return list_find(finding, &reading->findings,
                     reading->state != STATE_READY && finding->state == reading->state);
}

bool reading_holds_kubelet(const struct reading *reading)
{
    return reading->state == STATE_UNHEALTHY
               ? text_equal(node_setting(&reading->node->settings, "health"), "hold")
               : reading->state != STATE_READY;
}

static enum action action_for(const struct finding *finding)
{
    if (finding->state == STATE_READY || finding->state == STATE_WAITING)
        return ACTION_NONE;
    if (strstr(finding->fix, REBOOT))
        return ACTION_REBOOT;
    if (strstr(finding->fix, RESET))
        return ACTION_RESET;
    return strstr(finding->fix, RESTART) || strstr(finding->fix, DRAIN) ? ACTION_RESTART
                                                                        : ACTION_SERVICE;
}

enum action reading_action(const struct reading *reading)
{
    const bool awaits_build =
        reading->update ||
        (reading->loaded.version && driver_is_other_build(reading->node, reading->loaded));
    enum action action = awaits_build ? ACTION_RESTART : ACTION_NONE;

    if (awaits_kernel(reading))
        action = ACTION_REBOOT;
    /* Of a driver that is down, no answer is to be expected. */
    list_each (finding, &reading->findings)
        if (reading->state != STATE_DOWN || !text_equal(finding->check, "answer"))
            action = MAX(action, action_for(finding));
    /* Only a reboot does both. */
    return action == ACTION_RESET && awaits_build ? ACTION_REBOOT : action;
}

/* Modules that were loaded with no note of it came from the usual paths. */
const char *reading_build_id(const struct reading *reading)
{
    const struct loaded_driver loaded = reading->loaded;

    if (loaded.build.modules_id)
        return loaded.build.build_id;
    return text_equal(loaded.version, reading->node->version) ? reading->node->build_id : NULL;
}

json_t *reading_json(const struct reading *reading)
{
    return json_map(finding, &reading->findings,
                    json_pack("{ss so so ss}", "check", finding->check, "problem",
                              json_text(finding->problem), "fix", json_text(finding->fix), "state",
                              state_names[finding->state]));
}
