/* The driver's device nodes. It creates none itself, and some majors change from boot to boot. */
#pragma once

#include "node/node.h"

struct device {
    const char *name; /* below /dev */
    unsigned major, minor;
    mode_t mode;
    uid_t user;
    gid_t group;
    const struct pci_device *gpu; /* whose own node it is, or NULL */
    const char *capability;       /* the path of one, as in "gpu0/mig/gi1/access"; or NULL */
    bool is_shared;               /* every container with a GPU needs it */
    bool managed; /* else the module's options reserve its mode and owner to the administrator */
};

DEFINE_LIST(devices, struct device);

/* What the loaded driver needs, by /proc. GPUs are in the order of their PCI addresses. */
struct devices devices_expected(const struct node *node);

/* Creates or repairs each node, and the /dev/char link by which systemd's device rules find it. */
int devices_create(const struct host *host, const struct devices *devices);
int devices_remove(const struct host *host, const struct devices *devices);

bool device_has_node(const struct host *host, const struct device *device);

/* Those whose /dev/char link is missing or wrong for more than a moment. */
struct devices devices_unlinked(const struct host *host, const struct devices *devices);
