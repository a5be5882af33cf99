/* The node's labels, for Node Feature Discovery and for kubelet. */
#pragma once

#include "node/reading.h"

int labels_publish(const struct reading *reading);

/* A valid label value: at most 63 of letters, digits and "._-", with a letter or digit at each end.
 */
const char *label_value(struct arena *arena, const char *text);
