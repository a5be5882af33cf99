/* `nvbuild test` for a node image: a copy of it boots by its own loader, up to three times. */
#pragma once

#include "engine/context.h"
#include "vm/vm.h"

/* `shared` has what the options decide. A NULL certificate there means the image's own. */
int image_test_run(const struct context *context, const char *path, const char *model,
                   const struct vm_boot *shared, struct checklist *checklist);
