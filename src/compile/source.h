/* The driver's source in the sandbox's /build: copied, then patched, then fixed. */
#pragma once

#include "compile/compile.h"

/* The flavor's folder in the runfile. */
const char *source_folder(const char *flavor);

/*
 * The user's patches go first, and the fixes' conditions see their result, so a patch that cures
 * the same fault takes the fix's place. Records what was applied in `build`.
 */
int source_prepare(const struct compile_job *job, int build_fd, struct module_build *build);
