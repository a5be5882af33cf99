/* The errors that the driver has written to the kernel's log since it was loaded. */
#pragma once

#include "node/findings.h"

void xids_read(struct reading *reading);
