/* What goes with a loaded driver: device nodes, daemons, the CDI spec and labels. */
#pragma once

#include "node/health/health.h"

/* The driver's device nodes. It creates none itself, and some majors change from boot to boot. */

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

/* Whether the node has it, and the artifact lacks nothing that its daemons need beside them. */
bool daemons_can_serve(const struct node *node, enum hardware hardware);

/* Whether the artifact has it, and is to run it here. */
bool daemon_is_needed(const struct node *node, const struct shipped_daemon *daemon);

/* Starts those that this node needs, as this process's own descendants. */
int daemons_start(const struct node *node);

/*
 * Refreshes the node each minute. Returns 0 on SIGTERM, SIGINT or SIGHUP, and fails if a daemon
 * ends. interrupt_catch() goes first.
 */
int daemons_watch(const struct node *node);

/* Ends them, and waits a few seconds for that. */
void daemons_stop(void);

/*
 * Leaves one spec that fits the devices: another program's if there is one, else that of NVIDIA's
 * toolkit, else our own. The toolkit makes one only if it `may_open` the GPUs.
 */
int cdi_publish(const struct node *node, const struct devices *devices, bool may_open);

/* Removes those that cdi_publish() makes. */
int cdi_withdraw(const struct node *node);

void cdi_read(struct reading *reading, const struct devices *devices);

/* The caller of each holds the state's lock. */

/* Makes all but the labels fit the driver as it is. Another version's are left as they are. */
int publish_devices(const struct node *node, enum probing probing);

/*
 * publish_devices(); if it may probe, the power settings, and once the fabric is ready the MIG
 * instances that are due; then a reading, which it reports. What fails of MIG shows in the reading.
 */
int publish_all(const struct node *node, enum probing probing, struct reading *ret);
