/* The packages, such as linux-image-amd64, through which an upgrade brings a newer kernel. */
#pragma once

#include "distro/packages.h"

/* Adds those of the kernel's flavor to it. */
void metapackages_find(const struct repos *repos, Pool *pool, const struct package *headers,
                       struct lock_kernel *kernel);
