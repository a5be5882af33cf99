/* What sysfs says of a PCI device. */
#pragma once

#include "node/host.h"
#include "protocol/gpus.h"

const char *pci_path(const struct host *host, const char *address, const char *attribute);

/* False for one that has fallen off the bus, and that the kernel still lists. */
bool pci_answers(const struct host *host, const char *address);

/* Whether it is a slice of a GPU that a hypervisor shares out. */
bool pci_is_vgpu(const struct host *host, const char *address);

/* Whether the device at this path of sysfs is an adapter that manages NVSwitches. */
bool pci_is_bridge(const struct host *host, const char *path);
