#include <sys/sysmacros.h>

#include "node/hardware/hardware.h"

#define GRACE_HOPPER "23[4-7]."
#define RACK_GPUS "2941|31c[23]"
#define BRIDGED_GPUS "2901|3182"

#define GSP_OPTION "NVreg_EnableGpuFirmware="
#define ONLINING "sys/devices/system/memory/auto_online_blocks"
#define ADAPTERS "sys/class/infiniband"
#define MAD_DEVICES "sys/class/infiniband_mad"

enum {
    SUBNET_MANAGER_DISABLED = 0x400,
    DRIVER_SECONDS = 10
};

static bool has_gpu(const struct node *node, const char *ids)
{
    return list_any(gpu, &node->gpus, text_has_form(gpu->id, ids));
}

/* Under PCI, as the InfiniBand class is empty until its module is loaded. */
static bool finds_bridge(const struct host *host)
{
    const struct strings addresses = root_list(host, PCI_DIRECTORY);

    return list_any(address, &addresses,
                    pci_is_bridge(host, path_join(host->arena, PCI_DIRECTORY, *address)));
}

/* Sets `has`, from the node's GPUs and switches. */
static void board_scan(struct node *node)
{
    bool *has = node->has;

    has[HARDWARE_GPU] = node->gpus.count > 0;
    has[HARDWARE_RACK] = has_gpu(node, RACK_GPUS);
    /* An adapter's product data is slow to read, and no board before Blackwell has a bridge. */
    has[HARDWARE_BRIDGE] =
        !has[HARDWARE_RACK] && has_gpu(node, "2[9a-f]..|[3-9a-f]...") && finds_bridge(&node->host);
    has[HARDWARE_NVSWITCH] = has[HARDWARE_GPU] && !has[HARDWARE_RACK] &&
                             (node->switches.count > 0 || has[HARDWARE_BRIDGE]);
}

bool board_calls_for(const struct node *node, enum hardware hardware)
{
    return node->has[hardware] || ((hardware == HARDWARE_NVSWITCH || hardware == HARDWARE_BRIDGE) &&
                                   has_gpu(node, BRIDGED_GPUS));
}

bool board_has_fabric(const struct node *node)
{
    return board_calls_for(node, HARDWARE_NVSWITCH) || node->has[HARDWARE_RACK];
}

static bool has_coherent_memory(const struct node *node)
{
    return has_gpu(node, GRACE_HOPPER "|" RACK_GPUS);
}

const char *board_options(const struct node *node, const char *module, const char *options)
{
    struct flavor_choice choice;

    if (text_equal(module, "nvidia") && list_any(gpu, &node->gpus, gpu->avoids_gsp) &&
        !strstr(options ?: "", GSP_OPTION) && node_choose_flavor(node, &choice) == 0 &&
        choice.flavor == FLAVORS_PROPRIETARY)
        options = text_trim(node->host.arena,
                            arena_printf(node->host.arena, GSP_OPTION "0 %s", options ?: ""));
    return module_options_with_usual(node->host.arena, node->version, module,
                                     has_coherent_memory(node), options);
}

/* Without that option the GPUs' memory becomes a NUMA node, which must be movable. */
void board_prepare_load(const struct node *node, const char *options)
{
    if (has_coherent_memory(node) && !strstr(options, COHERENT_MEMORY_OPTION) &&
        host_tell(&node->host, ONLINING, "online_movable") < 0)
        log_warning("the GPUs' memory may not come online: %s", error_text());
}

/* These releases write to ONLINING themselves. */
bool board_needs_root_daemon(const struct node *node)
{
    const struct strings ranges = strings_of(node->host.arena, "<550.120", ">=555 <565");

    return has_gpu(node, GRACE_HOPPER) && version_in_ranges(node->version, &ranges);
}

/* A pod's /dev has only what the node had when the pod began. */
static int make_mad_nodes(const struct host *host)
{
    strings_each (name, root_list(host, MAD_DEVICES)) {
        const char *path = host_path(host, path_join(host->arena, "dev/infiniband", name));
        char *rest;
        const unsigned long major = strtoul(
            host_text(host, arena_printf(host->arena, MAD_DEVICES "/%s/dev", name)), &rest, 10);
        if (*rest != ':')
            continue;
        TRY(make_directories(path_parent(host->arena, path), 0755));
        if (mknod(path, S_IFCHR | 0600,
                  makedev((unsigned)major, (unsigned)strtoul(rest + 1, NULL, 10))) < 0 &&
            errno != EEXIST)
            return fail(STATUS_OTHER, "cannot create %s: %m", path);
    }
    return 0;
}

int board_open_bridge(const struct node *node)
{
    const struct host *host = &node->host;

    strings_each (name, text_split(host->arena, BRIDGE_MODULES, " "))
        if (!root_has(host, path_join(host->arena, "sys/module", name)) &&
            host_modprobe(host, TEXTS("--", name), NULL) < 0)
            return fail(STATUS_TARGET,
                        "this board's NVSwitches need the module %s, which cannot be loaded\n"
                        "Install the kernel's InfiniBand modules; Ubuntu has them in "
                        "linux-modules-extra.",
                        name);
    return make_mad_nodes(host);
}

const char *board_port(const struct node *node)
{
    const struct host *host = &node->host;
    struct arena *arena = host->arena;

    strings_each (adapter, root_list(host, ADAPTERS)) {
        const char *directory = path_join(arena, ADAPTERS, adapter);
        const char *mask = host_text(host, path_join(arena, directory, "ports/1/cap_mask"));
        const char *gid = host_text(host, path_join(arena, directory, "ports/1/gids/0"));
        if (!text_has_form(gid, "([0-9a-f]{4}:){7}[0-9a-f]{4}") ||
            (strtoul(mask, NULL, 16) & SUBNET_MANAGER_DISABLED) ||
            !pci_is_bridge(host, path_join(arena, directory, "device")))
            continue;
        /* The second half; the first is the subnet's prefix. */
        const char *guid = text_replace(arena, gid + strlen(gid) / 2, ":", "");
        if (guid[strspn(guid, "0")])
            return arena_printf(arena, "0x%s", guid);
    }
    return NULL;
}

/* NVIDIA's GPUs and NVSwitches, from sysfs and the driver's own table. */

#define BOUND_DIRECTORY "proc/driver/nvidia/gpus"

static const char *information_path(const struct host *host, const struct pci_device *gpu)
{
    return arena_printf(host->arena, BOUND_DIRECTORY "/%s/information", gpu->address);
}

/* Runs in place of a program, since reading these files takes a lock that a hung GPU can hold. */
static int print_information(const void *context)
{
    const struct node *node = context;
    struct host host = node->host;
    struct arena *arena = host.arena;

    host.fd = STDERR_FILENO + 1; /* the process's extra_fd */
    list_each (gpu, &node->gpus) {
        const char *text = host_text(&host, information_path(&host, gpu));
        const char *minor = text_line_after(arena, text, "Device Minor:");
        if (text_equal(text_line_after(arena, text, "GPU Excluded:"), "Yes"))
            minor = "excluded";
        dprintf(STDOUT_FILENO, "%s %s\n", gpu->address, minor ?: "-");
    }
    _exit(0);
}

static void ask_driver(struct node *node)
{
    const struct host *host = &node->host;
    const struct process reader = {.argv = TEXTS(BOUND_DIRECTORY),
                                   .extra_fd = host->fd,
                                   .prepare = print_information,
                                   .prepare_context = node,
                                   .time_limit = DRIVER_SECONDS};
    const char *answers = "";

    if (root_list(host, BOUND_DIRECTORY).count == 0)
        return;
    node->driver_hangs = process_expect_of(host->arena, reader, &answers) < 0;
    list_each (gpu, &node->gpus) {
        const char *answer = text_line_after(host->arena, answers, gpu->address);
        int64_t minor = 0;
        if (text_equal(answer, "excluded"))
            gpu->use = GPU_EXCLUDED;
        else if (answer ? text_to_number(answer, 10, &minor)
                        : root_has(host, information_path(host, gpu)))
            gpu->use = pci_answers(host, gpu->address) ? GPU_SERVED : GPU_LOST;
        gpu->minor = (unsigned)minor;
    }
}

void node_scan_hardware(struct node *node)
{
    const struct host *host = &node->host;
    const struct pci_bus bus = pci_scan(host->arena, host->fd);

    node->gpus = bus.gpus;
    node->switches = bus.switches;
    node->lent = bus.lent;
    node->driver_hangs = false;
    if (node->gpus.count > 0 && node->data_directory) {
        node->gpus = gpus_identify(
            host->arena, &bus.gpus,
            host_text(host, path_join(host->arena, node->data_directory, NODE_GPUS_NAME)));
        if (root_has(host, "sys/module/nvidia"))
            ask_driver(node);
    }
    board_scan(node);
}
