/* The user's own patches, which the lock holds whole. */
#pragma once

#include "lock/lock.h"

/* From a --patch argument: "[open:|proprietary:]FILE". */
int patch_read(struct arena *arena, const char *argument, struct lock_patch *ret);
