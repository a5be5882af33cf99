/* NVIDIA's GPUs and NVSwitches, from sysfs and the driver's own table. */
#include <stdio.h>

#include "base/pattern.h"
#include "base/process.h"
#include "node/board.h"
#include "node/pci.h"

#define BOUND_DIRECTORY "proc/driver/nvidia/gpus"

enum {
    DRIVER_SECONDS = 10
};

static const char *information_path(const struct host *host, const struct pci_device *gpu)
{
    return arena_printf(host->arena, BOUND_DIRECTORY "/%s/information", gpu->address);
}

/* Runs in place of a program, since reading these files takes a lock that a hung GPU can hold. */
static int print_information(const void *context)
{
    const struct node *node = context;

    list_each (gpu, &node->gpus.list) {
        struct arena *arena = node->host.arena;
        const char *text = host_text(&node->host, information_path(&node->host, gpu));
        const char *minor = text_line_after(arena, text, "Device Minor:");
        if (text_equal(text_line_after(arena, text, "GPU Excluded:"), "Yes"))
            minor = "excluded";
        dprintf(STDOUT_FILENO, "%s %s\n", gpu->address, minor ? minor : "-");
    }
    _exit(0);
}

static void ask_driver(struct node *node)
{
    const struct host *host = &node->host;
    const struct process reader = {.argv = (const char *[]){BOUND_DIRECTORY, NULL},
                                   .prepare = print_information,
                                   .prepare_context = node,
                                   .time_limit = DRIVER_SECONDS};
    const char *answers = "";

    if (host_list(host, BOUND_DIRECTORY).count == 0)
        return;
    node->driver_hangs = process_expect_of(host->arena, reader, &answers) < 0;
    list_each (gpu, &node->gpus.list) {
        const char *answer = text_line_after(host->arena, answers, gpu->address);
        int64_t minor = 0;
        if (text_equal(answer, "excluded"))
            gpu->use = GPU_EXCLUDED;
        else if (answer ? text_to_number(answer, 10, &minor)
                        : host_has(host, information_path(host, gpu)))
            gpu->use = pci_answers(host, gpu->address) ? GPU_SERVED : GPU_LOST;
        gpu->minor = (unsigned)minor;
    }
}

void node_scan_hardware(struct node *node)
{
    const struct host *host = &node->host;
    const struct pci_bus bus = pci_scan(host->arena, host_path(host, "."));

    node->gpus = bus.gpus;
    node->switches = bus.switches;
    node->lent = bus.lent;
    node->driver_hangs = false;
    if (node->gpus.list.count > 0 && node->data_directory) {
        node->gpus = gpus_identify(
            host->arena, &bus.gpus,
            host_text(host, path_join(host->arena, node->data_directory, NODE_GPUS_NAME)));
        if (host_has(host, "sys/module/nvidia"))
            ask_driver(node);
    }
    board_scan(node);
}
