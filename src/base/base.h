/* What all code may count on: these, and the common parts of the C library. */
#pragma once

#include "base/process.h"
#include "base/system.h"
#include "base/tree.h"
