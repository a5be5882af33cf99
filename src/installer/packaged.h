/* Drivers whose files dpkg or rpm has put into the store. The packages' scripts call these. */
#pragma once

#include "installer/sysroot.h"

/* Lists the driver, or takes note that it has gained or lost a kernel's modules. */
int packaged_add(struct sysroot *root, const char *name);

/* Takes it off the list, before its files go. */
int packaged_remove(struct sysroot *root, const char *name);
