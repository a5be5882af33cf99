/* Facts about an installed system, from the text of its files. */
#pragma once

#include "base/text.h"

/* A variable of an os-release file, without quotes; NULL if it is not set. */
const char *os_release_value(struct arena *arena, const char *text, const char *name);

#define DPKG_STATUS_PATH "var/lib/dpkg/status"

struct installed_package {
    const char *name;
    bool held;
};

struct installed_packages {
    LIST(struct installed_package) list;
};

/* Those in dpkg's status file whose name matches the pattern. */
struct installed_packages dpkg_installed(struct arena *arena, const char *status,
                                         const char *pattern);

/* The installed packages that bring another NVIDIA driver, or parts of one. */
struct strings dpkg_nvidia_drivers(struct arena *arena, const char *status);
