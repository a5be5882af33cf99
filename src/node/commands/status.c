/* nvbuild-node status, health, condition and metrics */
#include "node/commands/commands.h"
#include "node/report/report.h"

static const char *const use_notes[] = {
    [GPU_UNBOUND] = "", [GPU_LOST] = ", lost", [GPU_EXCLUDED] = ", excluded", [GPU_SERVED] = ""};

static json_t *devices_json(const struct pci_devices *devices)
{
    return json_map(device, devices,
                    json_pack("{so ss+ so so}", "address", json_text(device->address), "id",
                              "10de:", device->id, "name", json_text(device->name), "driver",
                              json_text(device->driver)));
}

static json_t *driver_json(const struct node *node, const struct stored_driver *driver)
{
    if (!driver)
        return json_null();
    const struct strings kernels = store_kernels(node->host.arena, &node->situation.store, driver);
    return json_pack("{so so ss+ sb}", "version", json_text(driver->version), "kernels",
                     json_texts(&kernels), "folder", "/", driver->part->directory, "rejected",
                     policy_rejects(&node->situation, driver));
}

static void add_store_members(const struct reading *reading, json_t *status)
{
    const struct node *node = reading->node;
    const struct situation *situation = &node->situation;

    json_t *drivers = json_map(driver, &situation->store.drivers, driver_json(node, *driver));
    json_object_update_new(
        status,
        json_pack(
            "{so so sb so so s{so so so so} so ss sb so}", "drivers", drivers, "update",
            driver_json(node, reading->update), "rolled_back", policy_is_rolled_back(situation),
            "build_id", json_text(reading_build_id(reading)), "signer", json_text(node->signer),
            "next_boot", "driver", json_text(reading->next.version), "build_id",
            json_text(reading->next.build_id), "kernel", json_text(reading->next.kernel), "doubt",
            json_text(situation->kernels.doubt), "kernel_held",
            node->held.kernel ? json_pack("{so so}", "kernel", json_text(node->held.kernel),
                                          "reason", json_text(node->held.reason))
                              : json_null(),
            "action", action_names[reading_action(reading)], "update_waits", reading->update_waits,
            "hostname", json_text(host_read(reading->host, "proc/sys/kernel/hostname"))));
}

static void print_json(const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct loaded_driver loaded = reading->loaded;
    const struct strings kernels = node_kernels(node);
    json_t *status = json_pack(
        "{sb ss sb so s{so so} so sI so so so}", "ready", reading->state == STATE_READY, "state",
        state_names[reading->state], "holds_kubelet",
        reading_holds_kubelet(reading) && node_setting_is_on(&node->settings, "kubelet_waits"),
        "kernel", json_text(node->kernel), "installed", "version", json_text(node->version),
        "kernels", json_texts(&kernels), "loaded",
        loaded.version ? json_pack("{so ss}", "version", json_text(loaded.version), "flavor",
                                   flavors_name(loaded.flavor))
                       : json_null(),
        "served", (json_int_t)node_served(node), "gpus", devices_json(&node->gpus), "nvswitches",
        devices_json(&node->switches), "findings", reading_json(reading));

    add_store_members(reading, status);
    puts(json_line(reading->arena, status));
}

static void print_devices(const char *label, const struct pci_devices *devices)
{
    list_each (device, devices)
        printf("%-11s%s %s, %s%s\n", label, device->address, device->name,
               device->driver ?: "no driver bound", use_notes[device->use]);
}

static void print_others(const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct situation *situation = &node->situation;
    const struct store *store = &situation->store;
    const struct stored_driver *chosen = policy_choose(situation, node->kernel).driver;

    list_each (driver, &store->drivers) {
        const struct strings kernels = store_kernels(reading->arena, store, *driver);
        if (*driver != store->current)
            printf("beside it  %s, for %s%s\n", (*driver)->version,
                   kernels.count > 0 ? strings_join(reading->arena, &kernels, ", ") : "no kernel",
                   policy_rejects(situation, *driver) ? "; rejected" : "");
    }
    if (chosen && policy_is_rolled_back(situation))
        printf("rollback   to %s; `nvbuild-node rollback --undo` ends that\n", chosen->version);
    if (reading->update)
        printf("update     %s waits for a reboot, or for a drain and `systemctl restart "
               "nvidia-start`\n",
               reading->update->version);
}

static void print_future(const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct next_boot next = reading->next;
    const char *doubt = node->situation.kernels.doubt;

    printf("next boot  %s%s, with %s", doubt ? "probably " : "", next.kernel,
           next.version ?: "no driver");
    if (next.build_id)
        printf(", build %.12s", next.build_id);
    printf("%s%s\n", doubt ? "; " : "", doubt ?: "");
    if (node->held.kernel)
        printf("held back  %s kernel, as %s\n", node->held.kernel, node->held.reason);
    printf("action     %s\n", action_names[reading_action(reading)]);
}

int node_status(const struct host *host, bool json)
{
    struct node node;

    TRY(node_open(host, &node));
    const struct reading reading = reading_take(&node, PROBE_AS_SET);
    const struct finding *cause = reading_cause(&reading);
    const struct strings kernels = node_kernels(&node);
    if (json) {
        print_json(&reading);
        return cause != NULL;
    }
    if (cause)
        printf("state      not ready (%s): %s; try `nvbuild-node doctor`\n",
               state_names[reading.state], cause->problem);
    else
        puts("state      ready");
    printf("kernel     %s\n", node.kernel);
    printf("installed  %s, for %s\n", node.version, strings_join(host->arena, &kernels, ", "));
    print_others(&reading);
    if (reading.loaded.version)
        printf("loaded     %s (%s), build %.12s\n", reading.loaded.version,
               flavors_name(reading.loaded.flavor), reading_build_id(&reading) ?: "unknown");
    else
        puts("loaded     nothing");
    print_future(&reading);
    print_devices("gpu", &node.gpus);
    print_devices("nvswitch", &node.switches);
    return cause != NULL;
}

static const char *health_line(const struct reading *reading)
{
    const struct finding *cause = reading_cause(reading);
    struct arena *arena = reading->arena;

    if (cause)
        return arena_printf(arena, "unhealthy: %s", cause->problem);
    return arena_printf(arena, "healthy: %zu GPUs%s%s", node_served(reading->node),
                        reading->skipped.count > 0 ? "; not checked: " : "",
                        strings_join(arena, &reading->skipped, "; "));
}

/* node-problem-detector takes any status but 0 and 1 for "unknown", so a failure is a finding. */
int node_health(const struct host *host, bool json)
{
    struct arena *arena = host->arena;
    struct node node;
    const struct reading reading = reading_of_host(host, PROBE_ALL, &node);
    puts(json
             ? json_line(arena,
                         json_pack("{sb so sI so so}", "healthy", reading.state == STATE_READY,
                                   "message", json_text(health_line(&reading)), "served",
                                   (json_int_t)node_served(&node), "findings",
                                   reading_json(&reading), "skipped", json_texts(&reading.skipped)))
             : health_line(&reading));
    return reading.state != STATE_READY;
}

int node_condition(const struct host *host)
{
    return !node_health(host, false);
}

int node_metrics(const struct host *host)
{
    struct node node;
    const struct reading reading = reading_of_host(host, PROBE_AS_SET, &node);

    return fputs(metrics_render(&reading), stdout) < 0;
}
