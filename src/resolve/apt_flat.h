/* Flat apt repositories, such as that of NVIDIA's container toolkit. */
#pragma once

#include "resolve/apt_release.h"

/* Checks its InRelease against its own key, and its index against that. */
int apt_flat_load(const struct resolver *resolver, const struct target *target,
                  const struct flat_repository *repository, struct apt_suite *ret);
