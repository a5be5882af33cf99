/* Whether the GPUs have joined their NVLink fabric, and the node has the daemons for that. */
#pragma once

#include "node/health/findings.h"

/* Without `may_ask`, it looks only at the daemons. */
void fabric_read(struct reading *reading, bool may_ask);
