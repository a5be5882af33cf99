/* Whether the GPUs answer, their memory is sound, and the driver has logged no fault. */
#pragma once

#include "node/health/findings.h"

/* Returns whether nvidia-smi answers. */
bool health_read(struct reading *reading);

void xids_read(struct reading *reading);
