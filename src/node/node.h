/* What the agent knows before it acts: the installed driver, the settings and the hardware. */
#pragma once

#include "installer/guard.h"
#include "node/host.h"

/* A driver pod's settings, which go before those of the files. */
#define POD_CONF_PATH STATE_DIRECTORY "/" NODE_CONF_NAME

struct node {
    struct host host;
    const char *kernel; /* the running one */
    struct node_settings settings;

    const char *data_directory;
    struct node_traits traits;
    struct shipped_daemons daemons;
    const char *version;
    struct shipped_modules modules;
    struct shipped_libraries libraries;
    struct strings tools, firmware;
    struct shipped_files files;
    struct kernel_packages packages;

    /* Of the build at the usual paths. Each is NULL if it is too old, or unsigned. */
    const char *modules_id, *build_id, *signer;

    struct situation
        situation; /* its store is empty where the driver is simply unpacked or merged */
    struct held_kernel held;

    /* As in struct pci_bus. */
    struct pci_devices gpus, switches;
    struct strings lent;
    bool has[HARDWARE_COUNT];
    bool driver_hangs; /* so no GPU's minor is known */
};

/* Where the installed artifact's index is; NULL if none is installed. */
const char *node_data_directory(const struct host *host);

/* After a fault in the settings, which is STATUS_INPUT, the node is filled in all the same. */
int node_open(const struct host *host, struct node *ret);

/* The parts of node_open(). The scan is to be repeated after the driver is loaded or unloaded. */
int node_read_settings(struct node *node);
void node_scan_hardware(struct node *node);

/* Fails if the running kernel has no modules, or none that can drive these GPUs. */
int node_choose_flavor(const struct node *node, struct flavor_choice *ret);

/* Applies "KEY=VALUE" settings over those of the files. */
int node_override(struct node *node, const struct strings *settings);

/* The kernels that the driver in use has modules for. */
struct strings node_kernels(const struct node *node);

/* A shipped tool's path, or NULL. */
const char *node_tool(const struct node *node, const char *name);

/* Our own environment, in which the shipped programs find the shipped libraries. */
const char *const *node_environment(const struct node *node);

/* Whether systemd runs the artifact's units here, and so the gate too. */
bool node_has_units(const struct node *node);

/* Whether nvidia-persistenced keeps the GPUs open. Until then, nothing else should open them. */
bool node_is_persistent(const struct node *node);

/* Whether the driver at the usual paths is a vGPU guest driver. */
bool node_is_guest(const struct node *node);

size_t node_served(const struct node *node);

/* The directory that the libraries are in; NULL if there are none. */
const char *node_library_directory(const struct node *node);

/* The SONAMEs that the linker cache should show and does not. */
struct strings node_unlisted_libraries(const struct node *node);
