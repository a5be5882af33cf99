/* Keeping apt or dnf from changing the kernel. */
#pragma once

#include "installer/sysroot.h"

/* Adds the kernel's packages to the record's holds, or releases those holds. */
int kernel_hold(struct sysroot *root);
int kernel_release(struct sysroot *root);
