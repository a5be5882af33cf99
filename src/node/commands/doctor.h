/* What the doctor looks at beyond a reading. None of it bears on the node's state. */
#pragma once

#include "node/health/reading.h"

void examine_containers(struct reading *reading);
