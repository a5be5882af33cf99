/* What dpkg has installed in a root. */
#pragma once

#include "lock/lock.h"

/* As inputs with no files. Returns 1, or 0 if the root has no database of dpkg's. */
int apt_list_installed(struct arena *arena, const char *root, const char *os,
                       struct lock_inputs *ret);
