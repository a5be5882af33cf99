/* The files that an install puts into a root. */
#pragma once

#include "install/site.h"

struct planned_file {
    struct manifest_file file;

    /* Unless it is a link, one of these gives its content. */
    const char *from; /* a path in the artifact */
    const char *text;
    bool is_image; /* the artifact's own file */
};

struct plan {
    LIST(struct planned_file) files;
    struct strings paths; /* theirs, and those of an earlier install that are to stay */
};

/* For a tarball its files; for a system extension the image, and what the host needs beside it. */
int plan_make(const struct site *site, const struct artifact *artifact, enum install_scope scope,
              struct plan *ret);

/* Refuses a root of another system or architecture, or with another NVIDIA driver. */
int plan_check(const struct site *site, const struct manifest *manifest, const struct plan *plan);
