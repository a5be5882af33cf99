/* NVIDIA's GPUs and NVSwitches, from sysfs and the driver's own table. */
#include "node/node.h"

#define DEVICES_FOLDER "sys/bus/pci/devices"

/* An id without its "0x". */
static const char *read_id(const struct host *host, const char *address, const char *attribute)
{
    const char *text =
        host_text(host, arena_printf(host->arena, DEVICES_FOLDER "/%s/%s", address, attribute));

    return starts_with(text, "0x") ? text + 2 : text;
}

/* The row for this very board if there is one, else the chip's, else that of any board with it. */
static void look_up(const struct host *host, const char *table, struct pci_device *gpu)
{
    const char *subsystem = read_id(host, gpu->address, "subsystem_device");
    const char *starts[] = {arena_printf(host->arena, "\n%s\t%s\t", gpu->id, subsystem),
                            arena_printf(host->arena, "\n%s\t-\t", gpu->id),
                            arena_printf(host->arena, "\n%s\t", gpu->id)};

    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        const char *row = strstr(table, starts[i]);
        if (!row)
            continue;
        struct strings fields = text_split(
            host->arena, arena_strndup(host->arena, row + 1, strcspn(row + 1, "\n")), "\t");
        if (fields.count == 4) {
            gpu->support = fields.items[2];
            gpu->name = fields.items[3];
            return;
        }
    }
}

void node_scan_hardware(struct node *node)
{
    const struct host *host = &node->host;
    struct strings addresses = host_list(host, DEVICES_FOLDER);

    list_each (address, &addresses) {
        if (!text_equal(read_id(host, *address, "vendor"), "10de"))
            continue;
        const char *class = read_id(host, *address, "class");
        const char *driver =
            host_link(host, arena_printf(host->arena, DEVICES_FOLDER "/%s/driver", *address));
        struct pci_device device = {.address = *address,
                                    .id = read_id(host, *address, "device"),
                                    .driver = driver ? path_name(driver) : NULL};
        device.name = arena_printf(host->arena, "10de:%s", device.id);
        if (device.driver &&
            (strstr(device.driver, "vfio") || text_equal(device.driver, "pci-stub")))
            continue;
        /* VGA and 3D controllers; and "other bridge", which is how an NVSwitch shows. */
        if (starts_with(class, "0300") || starts_with(class, "0302"))
            list_add(host->arena, &node->gpus.list, device);
        else if (starts_with(class, "0680"))
            list_add(host->arena, &node->switches.list, device);
    }
    if (node->gpus.list.count == 0 || !node->data_folder)
        return;
    const char *table =
        arena_printf(host->arena, "\n%s",
                     host_text(host, path_join(host->arena, node->data_folder, NODE_GPUS_NAME)));
    list_each (gpu, &node->gpus.list)
        look_up(host, table, gpu);
}
