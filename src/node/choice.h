/* Which of the installed drivers a node should use. */
#pragma once

#include "installer/store.h"
#include "node/node.h"

struct driver_choice {
    struct store store;           /* empty on a node that has its one driver at the usual paths */
    struct stored_driver *wanted; /* NULL if none serves the node */
};

/* Fails, with STATUS_TARGET, if driver= names none that is installed. The store is read even so. */
int driver_choose(const struct node *node, struct driver_choice *ret);

/* The wanted driver, if that is not the one in use; else NULL. */
struct stored_driver *choice_update(const struct driver_choice *choice);

/* Whether it has modules for the running kernel, of a flavor that the GPUs can use. */
bool driver_serves(const struct node *node, const struct stored_driver *driver);

/* Makes the usual paths lead to this driver. The node is to be opened again afterward. */
int driver_switch_to(const struct host *host, const char *name);
