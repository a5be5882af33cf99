/* nvbuild-node doctor */
#include "node/commands/commands.h"
#include "node/hardware/hardware.h"

/* Whether the node has the kernel's own modules that the driver's modules need. */

static struct strings depends_of(const void *host, const char *path)
{
    return host_module_depends(host, path);
}

static void examine_kernel(struct reading *reading, const struct module_root *root,
                           const char *kernel)
{
    const struct node *node = reading->node;
    const struct module_needs needs = {&node->modules, &node->packages, &node->settings};
    const enum flavors flavors = shipped_flavors(&node->modules, kernel);
    struct strings reported = {0};

    flavors_each (flavor, flavors) {
        if (reading->flavor && flavor != reading->flavor)
            continue;
        const struct missing_modules all = dependencies_missing(root, &needs, kernel, flavor);
        list_each (missing, &all) {
            if (!missing->is_wanted || strings_contain(&reported, missing->name))
                continue;
            list_add(reading->arena, &reported, missing->name);
            add_finding(
                reading, STATE_READY, "dependency", missing_module_cure(reading->arena, missing),
                "%s needs the module %s, which %s the kernel %s", missing->user, missing->name,
                missing->is_on_disk ? "is not in the module index of" : "is not installed for",
                kernel);
        }
    }
}

static void examine_dependencies(struct reading *reading)
{
    const struct host *host = reading->host;
    const struct module_root root = {host->arena, host->fd, depends_of, host};

    strings_each (kernel, node_kernels(reading->node))
        if (kernel_lists_modules(&root, kernel))
            examine_kernel(reading, &root, kernel);
}

/* The modes that a GPU keeps over a reboot, whoever has set them. */

static void examine_pending(struct reading *reading, const struct pci_device *gpu, const char *mode,
                            const char *const *values)
{
    if (!text_equal(values[0], values[1]))
        add_finding(
            reading, STATE_READY, "mode",
            "If that is not meant, set it back with nvidia-smi. Else drain the node and reboot it.",
            "the GPU at %s will change its %s mode from %s to %s at its next reset", gpu->address,
            mode, values[0], values[1]);
}

static void examine_instances(struct reading *reading, const struct pci_device *gpu,
                              const char *index)
{
    if (smi_run(reading->node, SMI_SECONDS, "mig", "-i", index, "-lci").status == SMI_NOT_FOUND)
        add_finding(reading, STATE_READY, "mig",
                    arena_printf(reading->arena,
                                 "Unless a pod makes them, set mig= in /" NODE_CONF_PATH
                                 ", or turn the mode off: nvidia-smi -i %s -mig 0",
                                 index),
                    "the GPU at %s is in MIG mode and has no instances, so it runs no CUDA program",
                    gpu->address);
}

static void examine_modes(struct reading *reading)
{
    if (!reading->has_answered)
        return;
    const struct smi_answer answer =
        smi_query(reading->node, "--query-gpu=pci.bus_id,index,mig.mode.current,mig.mode.pending,"
                                 "ecc.mode.current,ecc.mode.pending");

    if (answer.fault)
        add_skipped(reading, "MIG and ECC modes: %s", answer.fault);
    list_each (gpu, &reading->node->gpus) {
        const struct strings row = smi_row(reading->arena, &answer, gpu);
        if (row.count != 5)
            continue;
        examine_pending(reading, gpu, "MIG", row.items + 1);
        examine_pending(reading, gpu, "ECC", row.items + 3);
        if (text_equal(row.items[1], "Enabled"))
            examine_instances(reading, gpu, row.items[0]);
    }
}

static void examine_system(struct reading *reading)
{
    const struct host *host = reading->host;
    struct arena *arena = reading->arena;
    const struct other_drivers others = other_drivers_find(arena, host->fd, NULL);
    const struct other_driver *other = list_find(driver, &others, driver->cure);

    if (other)
        add_finding(reading, STATE_READY, "other-driver",
                    arena_printf(arena, "%s. " REINSTALL, other->cure), "this node also has %s",
                    other->summary);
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

/* A line is "SONAME (libc6,x86-64) => PATH", and the loader takes the first that fits. */
static void examine_loader(struct reading *reading)
{
    struct arena *arena = reading->arena;
    const char *output;

    if (reading->node->traits.own_libraries)
        return;
    if (host_run(reading->host, TEXTS("ldconfig", "-p"), &output) < 0) {
        list_add(arena, &reading->skipped, "the linker cache: `ldconfig -p` fails");
        return;
    }
    list_each (library, &reading->node->libraries) {
        const char *start = arena_printf(arena, "%s (libc6,", library->soname ?: "-");
        strings_each (line, text_split(arena, output, "\n")) {
            const char *rest = after_prefix(line, start);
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
    struct reading reading = reading_of_host(host, PROBE_ALL, &node);

    if (reading.next.kernel) {
        examine_dependencies(&reading);
        examine_system(&reading);
        examine_loader(&reading);
        examine_modes(&reading);
        if (node.gpus.count > 0)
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
