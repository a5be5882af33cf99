/* A fuzz target hands one input to each parser of a kind. run.sh picks it with FUZZ_TARGET. */
#pragma once

#include "base/tree.h"

struct sample {
    struct arena *arena;
    struct buffer text; /* the input, followed by a NUL */
    int fd;             /* the same, as a file... */
    const char *path;   /* ...that this opens anew */
    const char *scratch;
    int scratch_fd;
};

struct fuzz_target {
    const char *name;
    void (*run)(const struct sample *sample);
};

/* Each program has its own. It ends with a NULL name. */
extern const struct fuzz_target fuzz_targets[];

/* For what must hold whatever the input. */
#define require(condition) ((condition) ? (void)0 : abort())

/* Whether a call succeeded. A failure must have a documented status and a message. */
bool accepted(int result);
