/* The node's GPUs and their board, by sysfs and by nvidia-smi. */
#pragma once

#include "node/node.h"

/* What the board that the GPUs are on needs beyond the driver. docs/boards.md has the table. */

/* Whether the node has it, or its GPUs never come without it. */
bool board_calls_for(const struct node *node, enum hardware hardware);

/* Whether the GPUs can compute only once they have joined an NVLink fabric. */
bool board_has_fabric(const struct node *node);

/* These options, which may be NULL, after those that the module gets unless they set them. */
const char *board_options(const struct node *node, const char *module, const char *options);

/* Does what must precede the driver's load with these options. */
void board_prepare_load(const struct node *node, const char *options);

/* Whether nvidia-persistenced would end if it gave up root. */
bool board_needs_root_daemon(const struct node *node);

/* Loads the bridge's modules, and makes their device nodes. */
int board_open_bridge(const struct node *node);

/* The GUID of the bridge's port for the subnet manager; NULL while there is none. */
const char *board_port(const struct node *node);

/* What sysfs says of a PCI device. */

const char *pci_path(const struct host *host, const char *address, const char *attribute);

/* False for one that has fallen off the bus, and that the kernel still lists. */
bool pci_answers(const struct host *host, const char *address);

/* Whether the device at this path of sysfs is an adapter that manages NVSwitches. */
bool pci_is_bridge(const struct host *host, const char *path);

/* Asking the GPUs through the artifact's nvidia-smi. The static agent cannot load NVML itself. */

/* Without nvidia-persistenced each call starts every GPU anew, which can take 35 seconds. */
enum {
    SMI_SECONDS = 60
};

/* Its exit statuses for a field that this release lacks, and for nothing to list. */
enum {
    SMI_BAD_ARGUMENT = 2,
    SMI_NOT_FOUND = 6
};

struct smi_answer {
    int status;
    const char *text;
    const char *fault; /* one line; NULL if the status is 0 */
};

#define smi_run(node, seconds, ...) smi_run_argv(node, seconds, TEXTS(__VA_ARGS__))
struct smi_answer smi_run_argv(const struct node *node, int seconds, const char *const *arguments);

#define smi_query(node, query) smi_run(node, SMI_SECONDS, query, "--format=csv,noheader")

/* From a query whose first field is the bus id: this GPU's other fields, or none. */
struct strings smi_row(struct arena *arena, const struct smi_answer *answer,
                       const struct pci_device *gpu);
