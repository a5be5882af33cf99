/* The user's own directories for caches and state. */
#pragma once

#include "base/text.h"

/* $VARIABLE/nvbuild, else ~/FALLBACK/nvbuild; NULL if there is no home directory either. */
const char *xdg_directory(struct arena *arena, const char *variable, const char *fallback);
