/* persistenced and the fabric manager without systemd. Both fork once they are ready. */
#pragma once

#include "node/node.h"

/* Starts those that this node needs, as this process's own descendants. */
int daemons_start(const struct node *node);

/* Returns 0 on SIGTERM, SIGINT or SIGHUP, and fails if a daemon ends. interrupt_catch() goes first.
 */
int daemons_watch(const struct node *node);

/* Ends them, and waits a few seconds for that. */
void daemons_stop(void);
