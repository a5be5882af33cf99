/* Asking the GPUs through the artifact's nvidia-smi. The static agent cannot load NVML itself. */
#pragma once

#include "node/node.h"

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

#define smi_run(node, seconds, ...)                                                                \
    smi_run_argv(node, seconds, (const char *const[]){__VA_ARGS__, NULL})
struct smi_answer smi_run_argv(const struct node *node, int seconds, const char *const *arguments);

#define smi_query(node, query) smi_run(node, SMI_SECONDS, query, "--format=csv,noheader")

/* From a query whose first field is the bus id: this GPU's other fields, or none. */
struct strings smi_row(struct arena *arena, const struct smi_answer *answer,
                       const struct pci_device *gpu);
