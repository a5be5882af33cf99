/*
 * What a package would add to a node, in one word that its repository's index carries. From that,
 * the kernel guard knows a build before anything is downloaded.
 */
#pragma once

#include "protocol/parts.h"

#define OFFER_FIELD "Nvbuild-Offer"   /* of a deb */
#define OFFER_PROVIDE "nvbuild-offer" /* of an rpm, with the word in parentheses */

struct offer {
    const char *version, *kernel;
    enum flavors flavors;
    const char *signer; /* NULL if it is unsigned */
    const char *source;

    /* A metapackage brings the driver too. For a package of modules these are NULL. */
    const char *variant, *driver;
    const char *gpu_table; /* as in NODE_GPUS_NAME, without boards and names */
};

const char *offer_render(struct arena *arena, const struct offer *offer);

/* False if the text is none that this release can read. */
bool offer_parse(struct arena *arena, const char *text, struct offer *ret);
