/* nvbuild-node status and health */
#include <stdio.h>

#include "document/json.h"
#include "node/commands.h"
#include "node/reading.h"

static const char *const use_notes[] = {
    [GPU_UNBOUND] = "", [GPU_LOST] = ", lost", [GPU_EXCLUDED] = ", excluded", [GPU_SERVED] = ""};

static json_t *devices_json(const struct pci_devices *devices)
{
    json_t *items = json_array();

    list_each (device, &devices->list)
        json_array_append_new(items,
                              json_pack("{so ss+ so so}", "address", json_text(device->address),
                                        "id", "10de:", device->id, "name", json_text(device->name),
                                        "driver", json_text(device->driver)));
    return items;
}

static json_t *driver_json(const struct stored_driver *driver)
{
    return driver ? json_pack("{so so ss+}", "version", json_text(driver->index.version), "kernels",
                              json_texts(&driver->kernels), "folder", "/", driver->directory)
                  : json_null();
}

static json_t *drivers_json(const struct store *store)
{
    json_t *items = json_array();

    list_each (driver, &store->drivers.list)
        json_array_append_new(items, driver_json(*driver));
    return items;
}

static void print_json(const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct loaded_driver loaded = reading->loaded;
    const struct strings kernels = node_kernels(node);

    puts(json_line(
        reading->arena,
        json_pack(
            "{sb ss sb so s{so so} so so sb so sI so so so}", "ready",
            reading->state == STATE_READY, "state", state_names[reading->state], "holds_kubelet",
            reading_holds_kubelet(reading) && node_setting_is_on(&node->settings, "kubelet_waits"),
            "kernel", json_text(node->kernel), "installed", "version", json_text(node->version),
            "kernels", json_texts(&kernels), "drivers", drivers_json(&reading->store), "update",
            driver_json(reading->update), "rolled_back", reading->store.is_rolled_back, "loaded",
            loaded.version ? json_pack("{so ss}", "version", json_text(loaded.version), "flavor",
                                       flavors_name(loaded.flavor))
                           : json_null(),
            "served", (json_int_t)node_served(node), "gpus", devices_json(&node->gpus),
            "nvswitches", devices_json(&node->switches), "findings", reading_json(reading))));
}

static void print_devices(const char *label, const struct pci_devices *devices)
{
    list_each (device, &devices->list)
        printf("%-11s%s %s, %s%s\n", label, device->address, device->name,
               device->driver ? device->driver : "no driver bound", use_notes[device->use]);
}

static void print_others(const struct reading *reading)
{
    const struct store *store = &reading->store;

    list_each (driver, &store->drivers.list)
        if (*driver != store->current)
            printf("beside it  %s, for %s\n", (*driver)->index.version,
                   strings_join(reading->arena, &(*driver)->kernels, ", "));
    if (store->is_rolled_back)
        printf("rollback   to %s; `nvbuild-node rollback --undo` ends that\n",
               store->pinned->index.version);
    if (reading->update)
        printf("update     %s waits for a reboot, or for a drain and `systemctl restart "
               "nvidia-start`\n",
               reading->update->index.version);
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
        printf("loaded     %s (%s)\n", reading.loaded.version, flavors_name(reading.loaded.flavor));
    else
        puts("loaded     nothing");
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
    struct node node = {.host = *host};
    struct reading reading = {.node = &node, .host = host, .arena = arena};

    if (node_open(host, &node) < 0)
        add_failure(&reading, STATE_DOWN, "installation", error_text());
    else
        reading = reading_take(&node, PROBE_ALL);
    puts(json
             ? json_line(arena,
                         json_pack("{sb so sI so so}", "healthy", reading.state == STATE_READY,
                                   "message", json_text(health_line(&reading)), "served",
                                   (json_int_t)node_served(&node), "findings",
                                   reading_json(&reading), "skipped", json_texts(&reading.skipped)))
             : health_line(&reading));
    return reading.state != STATE_READY;
}
