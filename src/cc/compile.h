/* The two kinds of call that are worth speeding up. Each returns the compiler's exit status. */
#pragma once

#include "cc/command.h"

/* One of conftest.sh's questions about the kernel. */
int compile_probe(const struct command *command);

/* One file of a module. */
int compile_object(const struct command *command);
