/* The install record, as JSON. */
#pragma once

#include "base/text.h"

/* What nvbuild has put there outside the store, or may have. docs/formats.md describes the stored
 * form. */
struct install_record {
    bool exists;
    struct strings files, directories, kernels, held_packages;
    struct strings extension_kernels; /* that the installed system extension serves */
    const char *extension_version;
    /* "HASH PATH" for each content that a file may have. An older record has none. */
    struct strings hashes;
};

/* `name` is for messages. */
int record_parse(struct arena *arena, const char *name, const char *text,
                 struct install_record *ret);
const char *record_render(struct arena *arena, const struct install_record *record);
