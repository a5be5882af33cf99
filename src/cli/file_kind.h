/* What a file is, so that a command can say so when it is given another than it takes. */
#pragma once

#include "base/base.h"

enum file_kind {
    KIND_UNKNOWN,
    KIND_ARTIFACT,
    KIND_DISK,
    KIND_LOCK,
    KIND_MATRIX,
    KIND_DEFINITION,
    KIND_OTHER, /* no command takes it as its argument */
};

struct file_description {
    enum file_kind kind;
    const char *id;     /* a word for programs, such as "sbom" */
    const char *title;  /* follows "FILE is" */
    const char *advice; /* a sentence on what to do with it */
};

/* By its content or its name, without checking it. What is no regular file is unknown. */
struct file_description file_describe(struct arena *arena, const char *path);
