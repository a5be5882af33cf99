/* The Container Device Interface spec for nvidia.com/gpu. */
#pragma once

#include "node/driver/devices.h"
#include "node/health/findings.h"

/*
 * Leaves one spec that fits the devices: another program's if there is one, else that of NVIDIA's
 * toolkit, else our own. The toolkit makes one only if it `may_open` the GPUs.
 */
int cdi_publish(const struct node *node, const struct devices *devices, bool may_open);

/* Removes those that cdi_publish() makes. */
int cdi_withdraw(const struct node *node);

void cdi_read(struct reading *reading, const struct devices *devices);
