/* Parts whose files dpkg or rpm has put beside the store. The packages' scripts call these. */
#pragma once

#include "installer/sysroot.h"

/* Takes in every installed part that the store lacks. It fails if the named one is not to be
 * trusted. */
int packaged_add(struct sysroot *root, const char *name);

/* Lets its part go, once no rule of the policy keeps it. With the last agent's package, all go. */
int packaged_remove(struct sysroot *root, const char *name);
