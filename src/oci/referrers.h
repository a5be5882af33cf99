/* Files attached to a manifest. A registry without that API keeps their list under a tag. */
#pragma once

#include "oci/registry.h"

struct referrer {
    const char *type; /* its artifactType, which is its one file's too */
    const char *text;
    json_t *annotations; /* borrowed */
};

/* All at once, since an immutable tag can be written only once. */
int referrers_attach(struct registry *registry, const struct oci_blob *subject,
                     const struct referrer *referrers, size_t count);

/* The descriptors of a manifest's referrers, as an array. The caller frees it. Returns 1 if the
 * registry keeps the list itself. */
int referrers_list(struct registry *registry, const char *digest, json_t **ret);

/* Returns 1 with the file that a descriptor leads to, or 0 if it leads to no such thing. */
int referrer_read(struct registry *registry, const json_t *descriptor, const char **ret);
