/* What the board that the GPUs are on needs beyond the driver. docs/boards.md has the table. */
#pragma once

#include "node/node.h"

/* Whether the node has it, or its GPUs never come without it. */
bool board_calls_for(const struct node *node, enum hardware hardware);

/* Whether the GPUs can compute only once they have joined an NVLink fabric. */
bool board_has_fabric(const struct node *node);

/* These options, which may be NULL, after those that the module gets unless they set them. */
const char *board_options(const struct node *node, const char *module, const char *options);

/* Does what must precede the driver's load with these options. */
void board_prepare_load(const struct node *node, const char *options);

/* Whether nvidia-persistenced would end if it gave up root. */
bool board_needs_root_daemon(const struct node *node);

/* Loads the bridge's modules, and makes their device nodes. */
int board_open_bridge(const struct node *node);

/* The GUID of the bridge's port for the subnet manager; NULL while there is none. */
const char *board_port(const struct node *node);
