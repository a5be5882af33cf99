/* The gate that holds kubelet back until the GPUs work. */
#pragma once

#include "node/host.h"

/* Runs before kubelet's unit starts. Fails, and remembers the unit, if it has to wait. */
int gate_pass(const struct host *host, const char *unit);

/* Starts the units that the gate has turned away. */
void gate_release(const struct host *host);
