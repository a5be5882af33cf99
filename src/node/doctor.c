/* nvbuild-node doctor */
#include "node/doctor.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/pattern.h"
#include "base/version.h"
#include "document/json.h"
#include "node/commands.h"
#include "protocol/other_drivers.h"

static void examine_system(struct reading *reading)
{
    const struct host *host = reading->host;
    struct arena *arena = reading->arena;
    autoclose int fd = open(host_path(host, "."), O_PATH | O_DIRECTORY | O_CLOEXEC);
    const char *cure = other_driver_cure(&(struct module_root){arena, fd, .open = host_open_below});

    if (cure)
        add_finding(reading, STATE_READY, "other-driver",
                    arena_printf(arena, "%s. " REINSTALL, cure),
                    "the distribution's NVIDIA driver is installed too");
    if (host_has(host, "usr/bin/nvidia-uninstall"))
        add_finding(reading, STATE_READY, "other-driver", "Run `nvidia-uninstall`. " REINSTALL,
                    "a driver from NVIDIA's installer is installed too");
}

/* CUDA's forward compatibility puts a newer libcuda first on purpose. */
static void examine_choice(struct reading *reading, const struct shipped_library *library,
                           const char *path)
{
    autofree char *ours = realpath(host_path(reading->host, library->path), NULL);
    autofree char *taken = realpath(host_path(reading->host, path + 1), NULL);
    const char *version = taken ? strstr(path_name(taken), ".so.") : NULL;
    const int order =
        version ? version_compare(version + strlen(".so."), reading->node->version) : -1;

    /* A reading covers the driver's own directory. */
    if (!ours ||
        strstr(path_parent(reading->arena, library->path), path_parent(reading->arena, path + 1)) ||
        text_equal(ours, taken) || order == 0 || (order > 0 && strstr(path, "compat")))
        return;
    add_finding(reading, STATE_READY, "linker-cache",
                "Take its directory out of /etc/ld.so.conf.d, and run `ldconfig`.",
                "programs get %s in place of the library of driver %s", path,
                reading->node->version);
}

/* A line of the list is "SONAME (libc6,x86-64) => PATH", and the loader takes the first that fits.
 */
static void examine_loader(struct reading *reading)
{
    struct arena *arena = reading->arena;
    const char *output;

    if (reading->node->traits.own_libraries)
        return;
    if (host_run(reading->host, (const char *[]){"ldconfig", "-p", NULL}, &output) < 0) {
        list_add(arena, &reading->skipped, "the linker cache: `ldconfig -p` fails");
        return;
    }
    const struct strings lines = text_split(arena, output, "\n");
    list_each (library, &reading->node->libraries) {
        const char *start =
            arena_printf(arena, "%s (libc6,", library->soname ? library->soname : "-");
        list_each (line, &lines) {
            const char *rest = after_prefix(*line, start);
            if (!rest || !text_matches(rest, "^(x86-64|AArch64).* => /"))
                continue;
            if (word_in(library->soname, "libcuda.so.1 libnvidia-ml.so.1"))
                examine_choice(reading, library, strchr(rest, '/'));
            break;
        }
    }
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
        examine_loader(&reading);
        examine_modes(&reading);
        if (node.gpus.list.count > 0)
            examine_containers(&reading);
    }
    if (json)
        puts(json_line(host->arena,
                       json_pack("{sb so so}", "ok", reading.findings.count == 0, "findings",
                                 reading_json(&reading), "skipped", json_texts(&reading.skipped))));
    else
        print_findings(&reading);
    return reading.findings.count > 0;
}
