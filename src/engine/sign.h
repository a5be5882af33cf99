/* Signing a finished artifact, for a job that holds the key, and neither downloads nor compiles. */
#pragma once

#include "engine/build.h"

struct sign_options {
    const char *artifact;
    const char *sha256; /* that it must have, in lower case */
    struct signing_options signing;
    const char *output; /* the directory */
    const char *cache;  /* NULL for the user's own */
};

int sign_run(struct arena *arena, const struct sign_options *options, struct build_result *result);
