/* What `install`, `image` and `doctor` all count as a driver that conflicts with ours. */
#pragma once

#include "installer/dependencies.h"

/* Every package that has such a file is named so. This spares reading the others' lists. */
#define DRIVER_PACKAGE_NAMES "nvidia|cuda"

/* Whether a file at this path belongs to an NVIDIA driver that is not nvbuild's, or builds one. */
bool path_is_of_other_driver(const char *path);

/* What to do to be rid of the root's other driver, with no full stop; NULL if it has none. */
const char *other_driver_cure(const struct module_root *root);
