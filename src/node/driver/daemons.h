/* The index's daemons: which this node needs, and running them where there is no systemd. */
#pragma once

#include "node/node.h"

/* Whether the node has it, and the artifact lacks nothing that its daemons need beside them. */
bool daemons_can_serve(const struct node *node, enum hardware hardware);

/* Whether the artifact has it, and is to run it here. */
bool daemon_is_needed(const struct node *node, const struct shipped_daemon *daemon);

/* Starts those that this node needs, as this process's own descendants. */
int daemons_start(const struct node *node);

/*
 * Refreshes the node each minute. Returns 0 on SIGTERM, SIGINT or SIGHUP, and fails if a daemon
 * ends. interrupt_catch() goes first.
 */
int daemons_watch(const struct node *node);

/* Ends them, and waits a few seconds for that. */
void daemons_stop(void);
