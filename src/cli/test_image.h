/* `nvbuild test` for a node image: a copy of it boots by its own loader, up to three times. */
#pragma once

#include "cli/context.h"
#include "vm/vm.h"

/* `shared` has what the options decide. A NULL certificate there means the image's own. */
int test_image(const struct invocation *invocation, const struct context *context,
               const struct vm_boot *shared, struct checklist *checklist);
