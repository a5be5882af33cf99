/* Getting an artifact from a registry. Nothing is written unless it passes verify. */
#pragma once

#include "engine/registry/options.h"

struct pull_options {
    struct push_options registry; /* its reference has a tag or a digest */
    const struct arch *arch;      /* NULL for this host's, where the tag has several */
    const char *output;           /* a directory */
    bool requires_evidence;
};

struct pull_result {
    const char *digest; /* that the reference stands for */
    const char *format, *path, *sha256;
    const char *sbom, *provenance; /* paths; NULL unless it was pushed with --sign */
    int64_t size;
    bool is_signed;
    bool is_new; /* the directory did not have this very file */
};

int pull_run(struct arena *arena, const struct pull_options *options, struct pull_result *ret);
