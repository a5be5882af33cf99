/* Which build's modules the kernel has now. The version alone cannot tell two builds apart. */
#pragma once

#include "base/base.h"

struct loaded_build {
    const char *modules_id;
    const char *build_id; /* may be NULL */
};

/* Each load of a module makes its directory in sysfs anew, so the inode tells one from the next. */
const char *module_load_mark(struct arena *arena, const char *root, const char *module);

/* Both ids are NULL if nothing is loaded, or if this load has not been noted. */
struct loaded_build loaded_read(struct arena *arena, const char *root);

/* Notes it until the driver is unloaded. With none loaded, it does nothing. */
int loaded_note(struct arena *arena, const char *root, struct loaded_build build);
