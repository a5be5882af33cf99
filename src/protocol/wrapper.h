/* What nvbuild and nvbuild-cc agree on. */
#pragma once

/* The driver's headers that are precompiled, and the modules whose files get them. */
#define CC_MAIN_HEADERS "uvm_linux.h nv-linux.h internal_crypt_lib.h"
#define CC_DIRECTORIES "nvidia nvidia-uvm"

/* Variables: the real compiler, and the top of the driver's source. */
#define CC_COMPILER "NVBUILD_CC"
#define CC_SOURCE "NVBUILD_CC_SOURCE"

/* Variables: directories for what depends on the driver's source, and on the buildroot alone. */
#define AREA_DRIVER "NVBUILD_CC_DRIVER_STATE"
#define AREA_KERNEL "NVBUILD_CC_KERNEL_STATE"

/* If this variable is set, each file of a module is compiled just as kbuild asked, with its -g. */
#define CC_DEBUG "NVBUILD_CC_DEBUG"

/* If this one is, only a file that exports a symbol is. */
#define CC_DEBUG_EXPORTS "NVBUILD_CC_DEBUG_EXPORTS"

/* The probe script takes any failure for an answer, so nvbuild-cc's own go to this file too. */
#define CC_FAILURE_NAME "failure"

/* How its line in the log starts, for each file of a module. */
#define CC_PRECOMPILED "nvbuild-cc: precompiled "
#define CC_PLAIN "nvbuild-cc: plain "
