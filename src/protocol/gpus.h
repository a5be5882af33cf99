/* A node's GPUs, how a driver supports them, and which flavor of its modules serves them all. */
#pragma once

#include "protocol/node_files.h"
#include "protocol/parts.h"

/* What follows the version in the name of a vGPU guest driver's runfile. */
#define EDITION_PATTERN "grid(-[a-z]+)?"

/* Of "VERSION-EDITION", alone or in a runfile's name; NULL for any other driver, or for NULL. */
const char *edition_in(struct arena *arena, const char *name);

/* The row of a driver's table that marks it as a guest driver. No GPU has this id. */
#define GUEST_ROW "ffff\t-\tguest\t"

#define PCI_DIRECTORY "sys/bus/pci/devices"

enum gpu_use {
    GPU_UNBOUND,
    GPU_LOST,     /* it is still listed, and its slot does not answer */
    GPU_EXCLUDED, /* by the driver's options */
    GPU_SERVED,
};

struct pci_device {
    const char *address;
    const char *id, *subsystem; /* four hexadecimal digits */
    const char *driver;         /* that is bound to it, or NULL */
    const char *name;
    const char *support; /* as in the GPU table; NULL if the table lacks this id */
    bool is_vgpu;        /* it is a slice of a GPU that a hypervisor shares out */
    bool avoids_gsp;     /* the cloud's own images turn its GSP off */
    enum gpu_use use;
    unsigned minor; /* of a served GPU's device node */
};

DEFINE_LIST(pci_devices, struct pci_device);

/* Without virtual functions, and those that vfio-pci keeps for virtual machines. */
struct pci_bus {
    struct pci_devices gpus, switches;
    struct strings lent; /* the addresses of those GPUs that vfio-pci keeps, or is about to */
};

/* The start of a device's configuration space; zeros for what cannot be read. Returns how much was.
 */
size_t pci_read_config(int device_fd, unsigned char *config, size_t size);

/* From the sysfs below a root. One that is not running has none. */
struct pci_bus pci_scan(struct arena *arena, int root_fd);

/* A copy in which each has its name and its support, by the text of a driver's table. */
struct pci_devices gpus_identify(struct arena *arena, const struct pci_devices *gpus,
                                 const char *table);

bool gpu_is_unsupported(const struct pci_device *gpu);

struct flavor_choice {
    enum flavors flavor;
    const char *reason;
};

/* For identified GPUs. Fails if none of the available flavors can drive them. */
int flavor_choose(struct arena *arena, const struct pci_devices *gpus,
                  const struct node_settings *settings, const char *version, enum flavors available,
                  struct flavor_choice *ret);

int fail_no_modules(struct arena *arena, const char *kernel, const struct strings *served);
