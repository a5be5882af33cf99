/* The text of --help. It has 80 columns, or as many more as COLUMNS says. */
#pragma once

#include "cli/command.h"

/* `commands` ends with NULL, and its first is the default. */
void help_print_overview(struct arena *arena, const struct command *const *commands);
void help_print_command(struct arena *arena, const struct command *command);

/* "push ARTIFACT... REF" */
const char *command_synopsis(struct arena *arena, const struct command *command);

/* With those that every command has. */
const char *command_options(struct arena *arena, const struct command *command);
