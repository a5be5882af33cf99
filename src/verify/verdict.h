/* What verify has found. */
#pragma once

#include "base/base.h"

struct fault {
    /* signature, files, architecture, vermagic, symbols, version, completeness or format */
    const char *check;
    const char *path;
    const char *message;
};

struct verdict {
    LIST(struct fault) faults;
    struct strings not_checked; /* each says what could not be checked, and why */
    size_t modules, symbols;
};
