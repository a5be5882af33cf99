/* Whether the loaded modules got their options. The kernel shows only some of them. */
#pragma once

#include "node/findings.h"

/* Adds advice for each option of node.conf or the board that did not take. */
void options_read(struct reading *reading);
