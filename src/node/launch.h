/* Starting one of the index's daemons. */
#pragma once

#include "node/node.h"

/*
 * Returns once it is ready and in the background. With `may_replace_us`, one that forks by itself
 * takes this process's place.
 */
int daemon_launch(const struct node *node, const struct shipped_daemon *daemon,
                  bool may_replace_us);
