/* nvbuild-node doctor */
#include "node/doctor.h"

#include <stdio.h>

#include "base/system.h"
#include "base/version.h"
#include "node/commands.h"
#include "node/json.h"
#include "protocol/other_drivers.h"

static void examine_system(struct reading *reading)
{
    const struct host *host = reading->host;
    struct arena *arena = reading->arena;
    struct strings served = node_kernels(reading->node), installed = host_list(host, "lib/modules");
    struct strings others = dpkg_nvidia_drivers(arena, host_text(host, DPKG_STATUS_PATH));

    list_each (kernel, &installed)
        if (version_compare(*kernel, reading->node->kernel) > 0 &&
            !strings_contain(&served, *kernel) &&
            !store_best_for(arena, &reading->store, *kernel) &&
            host_has(host, arena_printf(arena, "lib/modules/%s/kernel", *kernel)))
            add_finding(
                reading, STATE_READY, "newer-kernel",
                arena_printf(arena,
                             "Install an artifact built with --kernel %s, or remove that kernel.",
                             *kernel),
                "the kernel %s is installed and has no NVIDIA modules; a reboot may lose the GPUs",
                *kernel);
    if (others.count > 0)
        add_finding(reading, STATE_READY, "other-driver",
                    arena_printf(arena, "Run `apt-get purge %s`. " REINSTALL,
                                 strings_join(arena, &others, " ")),
                    "the distribution's NVIDIA driver is installed too");
    if (host_has(host, "usr/bin/nvidia-uninstall"))
        add_finding(reading, STATE_READY, "other-driver", "Run `nvidia-uninstall`. " REINSTALL,
                    "a driver from NVIDIA's installer is installed too");
}

static void print_findings(const struct reading *reading)
{
    list_each (finding, &reading->findings)
        printf("%s: %s\n    %s\n", finding->check, finding->problem, finding->fix);
    if (reading->findings.count == 0)
        puts("No problem found.");
    list_each (skipped, &reading->skipped)
        printf("Not checked: %s\n", *skipped);
}

int node_doctor(const struct host *host, bool json)
{
    struct node node;
    struct reading reading = {.host = host, .arena = host->arena};

    if (node_open(host, &node) < 0) {
        add_failure(&reading, STATE_DOWN, "installation", error_text());
    } else {
        reading = reading_take(&node, PROBE_ALL);
        examine_dependencies(&reading);
        examine_system(&reading);
        if (node.gpus.list.count > 0)
            examine_containers(&reading);
    }
    if (json)
        puts(json_map(host->arena, "ok", reading.findings.count > 0 ? "false" : "true", "findings",
                      reading_json(&reading)));
    else
        print_findings(&reading);
    return reading.findings.count > 0;
}
