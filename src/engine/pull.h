/* Getting an artifact from a registry. Nothing is written unless it passes verify. */
#pragma once

#include "base/arch.h"
#include "engine/push.h"

struct pull_options {
    struct push_options registry; /* its reference has a tag or a digest */
    const struct arch *arch;      /* NULL for this host's, where the tag has several */
    const char *output;           /* a folder */
};

struct pull_result {
    const char *digest; /* that the reference stands for */
    const char *format, *path, *sha256;
    int64_t size;
    bool is_signed;
};

int pull_run(struct arena *arena, const struct pull_options *options, struct pull_result *ret);
