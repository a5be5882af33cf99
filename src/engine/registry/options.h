/* What a push is asked to do, and what it reports of each tag. A pull takes the same options. */
#pragma once

#include "engine/signing.h"
#include "oci/registry.h"

struct push_options {
    const char *reference;   /* without a tag, each artifact gets its own */
    const char *certificate; /* that must have signed them, or NULL */
    struct net_options net;
    bool plain_http;

    bool force; /* move a tag to an equal build, or from a signed one to an unsigned one */
    bool signs; /* attach a signature, the provenance and the SBOM */
    struct signing_options signing;
    const char *builder; /* a URI for the provenance, or NULL */
};

struct pushed_tag {
    const char *reference;
    const char *digest;   /* of what the tag now names */
    const char *replaced; /* what it named before, if it has moved */
    struct strings architectures;
    int64_t uploaded_blobs, skipped_blobs;
    bool is_unchanged;
    bool is_extra; /* it has the whole driver version, and came with another tag */
};
