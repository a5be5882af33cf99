/* Holds on the kernel's packages in dnf.conf, and those that earlier releases put on dpkg's. */
#pragma once

#include "installer/sysroot.h"

int dnf_exclude_kernels(struct sysroot *root);

/* Releases those that the record names. The caller saves. */
int holds_release(struct sysroot *root);
