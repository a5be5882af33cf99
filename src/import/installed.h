/* --from-root: a request for whatever a root file system has installed. */
#pragma once

#include "recipe/request.h"

/*
 * Sets the request's OS, architecture and kernels. What it names already must agree; its kernels
 * choose among the installed ones. `name` is for messages.
 */
int request_from_root(struct arena *arena, const char *root, const char *name,
                      struct request *request);
