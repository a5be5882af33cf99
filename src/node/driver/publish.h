/* What follows from the loaded driver: device nodes, marks, the CDI spec and labels. */
#pragma once

#include "node/health/reading.h"

/* The caller of each holds the state's lock. */

/* Makes all but the labels fit the driver as it is. Another version's are left as they are. */
int publish_devices(const struct node *node, enum probing probing);

/*
 * publish_devices(); then MIG instances that are due, if it may probe and the fabric is ready; then
 * a reading, and its labels. What fails of MIG shows in the reading.
 */
int publish_all(const struct node *node, enum probing probing, struct reading *ret);

int labels_publish(const struct reading *reading);

/* A valid label value: at most 63 of letters, digits and "._-", and none of those three at an end.
 */
const char *label_value(struct arena *arena, const char *text);
