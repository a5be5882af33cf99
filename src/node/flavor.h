/* Open or proprietary: one kind must serve all of a node's GPUs. */
#pragma once

#include "node/node.h"

struct flavor_choice {
    enum flavors flavor;
    const char *reason;
};

/* Fails if the running kernel has no modules, or none that can drive these GPUs. */
int flavor_choose(const struct node *node, struct flavor_choice *ret);

bool gpu_is_unsupported(const struct pci_device *gpu);
