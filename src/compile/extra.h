/* Compiling what is not NVIDIA's driver. */
#pragma once

#include "compile/collect.h"
#include "compile/job.h"

/* Companion modules, which are built after the driver. */

/* Builds each of the lock's, and adds its modules to the collector. */
int compile_extras(const struct collector *collector);

/* As a kernel module, unsigned. */
int compile_own_module(const struct compile_job *job, const char *source, struct buffer *ret);

/* As a static program with no C library, since a buildroot may have none to link. */
int compile_own_program(const struct compile_job *job, const char *source, struct buffer *ret);
