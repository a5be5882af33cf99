/* The prebuilt programs in a kernel's headers that kbuild runs for an external module. */
#pragma once

struct kbuild_helper {
    const char *path;   /* below the build directory */
    const char *option; /* of the .config that calls for it; NULL if every kernel does */
};

/* The last has no path. */
extern const struct kbuild_helper kbuild_helpers[];
