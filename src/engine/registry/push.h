/* Verifying artifacts, and uploading them to a registry. */
#pragma once

#include "artifact/artifact.h"
#include "engine/registry/options.h"

struct push_report {
    struct arena *arena; /* the caller sets it; the other members live there */
    bool has_begun;      /* every artifact has passed verify */
    LIST(struct pushed_tag) tags;
};

/* `signer` is the options' key if the caller has loaded it, else NULL. */
int push_run(struct arena *arena, const struct push_options *options, const struct signer *signer,
             const struct strings *paths, struct push_report *report);

struct upload {
    struct artifact artifact;
    struct oci_image image;
    bool is_sent;
};
