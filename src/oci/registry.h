/* A repository in a registry, by the OCI distribution protocol. */
#pragma once

#include "net/exchange.h"
#include "oci/credentials.h"
#include "oci/image.h"
#include "oci/reference.h"

struct registry {
    struct arena *arena;
    struct net_options net;
    struct oci_reference reference;
    bool plain_http;
    bool only_pulls; /* so it asks for no right to push */

    /* Set once the registry has asked for them. */
    struct credentials credentials;
    const char *authorization; /* the whole header */
};

/* Returns 1 if it uploaded the blob, or 0 if the registry had it. */
int registry_put_blob(struct registry *registry, const struct oci_blob *blob);

/* `name` is a tag or a digest. */
int registry_put_manifest(struct registry *registry, const char *name, const struct oci_blob *blob);

/* Returns 1 with a manifest or an index, or 0 if there is none. */
int registry_get_manifest(struct registry *registry, const char *name, struct oci_blob *ret_blob,
                          const struct value **ret);

/* Returns 1 with the index of a manifest's referrers, or 0 if the registry has no such API. */
int registry_get_referrers(struct registry *registry, const char *digest, const char **ret);

/* Adds the repository's tags. A registry that does not show them adds none. */
int registry_list_tags(struct registry *registry, struct strings *tags);

/* Writes it to an empty file. The caller checks the digest. */
int registry_get_blob(struct registry *registry, const struct oci_blob *blob, int fd);

/* Answers a 401's challenge by setting `authorization`. */
/* The value of NAME="VALUE" or NAME=VALUE in a challenge; NULL if it has none. */
const char *challenge_parameter(struct arena *arena, const char *challenge, const char *name);
