/* Judging from a kernel's headers whether the driver can build, before the driver is downloaded. */
#pragma once

#include "distro/repos.h"
#include "resolve/target.h"

/*
 * Refuses a lock whose driver is known not to build for one of its kernels, and says which driver
 * or kernel to take. With a patch in the lock, it only warns. `repos` has the kernels to advise,
 * and may be NULL.
 */
int forecast_check(const struct resolver *resolver, struct repos *repos, const struct lock *lock);
