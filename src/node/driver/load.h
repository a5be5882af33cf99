/* Putting the driver into the kernel, and taking it out. */
#pragma once

#include "node/node.h"

/* A file for each module that the agent has loaded, with the options that it passed. */
#define LOADS_DIRECTORY STATE_DIRECTORY "/loads"

#define VGPU_FAULT "a vGPU, which only NVIDIA's vGPU guest driver (GRID) can run"
#define VGPU_CURE                                                                                  \
    "Install an artifact built from the guest driver that your cloud or hypervisor provides."
#define HOST_CURE                                                                                  \
    "A host runs guests of its own branch and of the one before. Build the guest driver that its " \
    "provider names."

struct loaded_driver {
    const char *version; /* NULL if none is loaded */
    enum flavors flavor;
    struct loaded_build build; /* without a note, it was loaded from the usual paths */
};

struct loaded_driver driver_loaded(const struct host *host);

/* Whether the loaded modules are not those at the usual paths, even if of their version. */
bool driver_is_other_build(const struct node *node, struct loaded_driver loaded);

bool module_is_loaded(const struct host *host, const char *name);

/* What node.conf sets for a module, and what the agent loaded it with. Each may be NULL. */
const char *module_own_options(const struct node *node, const char *name);
const char *module_passed_options(const struct host *host, const char *name);

/* The first of the flavor's modules that the node needs and lacks; NULL if there is none. */
const char *driver_missing_module(const struct node *node, enum flavors flavor);

/* Fails for what would spoil a load: another driver on a GPU, missing firmware. */
int driver_check(const struct node *node, enum flavors flavor);

/* Has the kernel look for firmware in this directory first. It has room for one such directory. */
int driver_point_at_firmware(const struct host *host, const char *directory);

/* Loads those of the flavor's modules that are wanted and not loaded yet. Returns how many it
 * tried. For the display modules, a failure is only a warning. */
int driver_load(const struct node *node, enum flavors flavor);

/* Loads one module that was unloaded in vain, beside the loaded driver. */
int driver_load_again(const struct node *node, const char *name);

/*
 * Unloads whatever NVIDIA driver is loaded, after its own daemons and the companions that use it.
 * If anything else uses it, this names the users and fails with STATUS_OTHER. After any failure, it
 * puts back what it has stopped or unloaded.
 */
int driver_unload(const struct node *node);

/* Fails, and names them, if processes other than the driver's daemons use it. */
int driver_check_unused(const struct node *node);

/* Unloads the idle ones of the artifact's modules that use the driver and are not `kept`. */
void driver_unload_users(const struct node *node, const char *kept);

/* Stops the daemons and unloads nvidia-drm, which keep a GPU from a reset. Returns the latter. */
struct strings driver_let_go(const struct node *node);

/* Loads these modules again, and starts the daemons. */
void driver_put_back(const struct node *node, const struct strings *removed);

/* Starts the daemons that driver_unload() stops, without waiting for them. */
void driver_start_daemons(const struct node *node);
