/* The Container Device Interface spec for nvidia.com/gpu. */
#pragma once

#include "node/devices.h"

#define CDI_OWN_SPEC "run/cdi/nvbuild.json"
#define CDI_TOOLKIT_SPEC "run/cdi/nvidia.yaml"

/* Writes our own, or has NVIDIA's toolkit write it. The toolkit's is kept unless `fresh` is set. */
int cdi_publish(const struct node *node, const struct devices *devices, bool fresh);
int cdi_withdraw(const struct host *host);
