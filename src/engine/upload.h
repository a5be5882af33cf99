/* An artifact on its way to a registry. */
#pragma once

#include "artifact/artifact.h"
#include "engine/push_options.h"

struct upload {
    struct artifact artifact;
    struct oci_image image;
    bool is_sent;
};

/* Verifies a private copy. The caller closes the artifact, also after a failure. */
int upload_open(struct arena *arena, const char *path, X509 *trusted, struct upload *upload);

/* Puts it there by its digest, with its evidence if there is a signer. Adds to the tag's counts. */
int upload_send(struct registry *registry, const struct signer *signer,
                const struct push_options *options, struct upload *upload, struct pushed_tag *tag);
