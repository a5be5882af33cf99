/*
 * The agent's commands. STATUS_OTHER means that waiting may help; STATUS_USAGE, STATUS_TARGET and
 * STATUS_INPUT that it will not.
 */
#pragma once

#include "node/node.h"

int node_start(const struct host *host);
int node_stop(const struct host *host);

/* These print a report, and return 1 if it shows that something is wrong, else 0. */
int node_status(const struct host *host, bool json);
int node_doctor(const struct host *host, bool json);

/* Returns the command's last exit status. */
int node_retry(struct arena *arena, char *const *arguments);
