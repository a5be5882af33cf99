/* What a kernel's headers say about it. */
#pragma once

#include "compile/job.h"

/* Records the kernel's own entry for each of the named symbols that it exports. */
int kernel_record_symbols(const struct compile_job *job, const struct strings *names,
                          struct kernel_record *record);

/* Reads the headers, and checks that the buildroot's compiler is the kernel's. */
int compile_inspect_kernel(struct compile_job *job, struct kernel_record *ret);

/* A program's path in the buildroot, or NULL. */
const char *toolchain_locate(const struct compile_job *job, const char *name);
