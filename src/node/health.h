/* Whether the GPUs answer, and their memory is sound. */
#pragma once

#include "node/findings.h"

/* Returns whether nvidia-smi answers. */
bool health_read(struct reading *reading);
