/* A repository in a registry, by the OCI distribution protocol. */
#pragma once

#include "crypto/key.h"
#include "net/download.h"
#include "oci/image.h"

/* Image references: [REGISTRY/]REPOSITORY[:TAG], by Docker's rules. */

#define DOCKER_HUB "docker.io"

struct oci_reference {
    const char *registry; /* host[:port] */
    const char *repository;
    const char *tag; /* or NULL */
};

int oci_reference_parse(struct arena *arena, const char *text, struct oci_reference *ret);

/* With '_' for each character that a tag cannot have, as Node Feature Discovery does in labels. */
const char *oci_tag_from(struct arena *arena, const char *text);

/* It may end in "@sha256:HEX". `*ret_digest` is NULL if it does not. */
int oci_reference_parse_pinned(struct arena *arena, const char *text, struct oci_reference *ret,
                               const char **ret_digest);

/* A registry's credentials, from where `docker login` and `podman login` keep them. */

struct credentials {
    const char *basic;          /* base64 of "USER:PASSWORD", or NULL */
    const char *identity_token; /* an OAuth refresh token, or NULL */
    const char *origin;         /* the file or helper that had them; NULL if there are none */
};

/* No failure's message holds any part of a file's content or of a helper's answer. */
int credentials_find(struct arena *arena, const char *registry, const char *repository,
                     struct credentials *ret);

/* A repository in a registry, by the OCI distribution protocol. */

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

/* Adds the repository's tags. One that does not show them adds none, unless it `only_pulls`. */
int registry_list_tags(struct registry *registry, struct strings *tags);

/* Writes it to an empty file. The caller checks the digest. */
int registry_get_blob(struct registry *registry, const struct oci_blob *blob, int fd);

/* Answers a 401's challenge by setting `authorization`. */
/* The value of NAME="VALUE" or NAME=VALUE in a challenge; NULL if it has none. */
const char *challenge_parameter(struct arena *arena, const char *challenge, const char *name);

/* Taking any image from a registry, for one architecture. */

struct pull {
    const char *tag; /* or a digest */
    const struct arch *arch;
    const char *name; /* that a runtime is to know it by */
};

struct found_image {
    const char *digest;   /* that the tag stands for, which may be an index's */
    struct oci_blob blob; /* the manifest: the architecture's, if there is an index */
    const struct value *manifest;
};

int oci_find_image(struct registry *registry, const struct pull *pull, struct found_image *ret);

/* Downloads what a manifest's entry describes into an empty file, and checks it. */
int oci_get_blob(struct registry *registry, const struct value *descriptor, int fd,
                 struct oci_blob *ret);

/*
 * Writes an OCI layout in a tar, which is the same whenever the digest is. Gives the digest that
 * the tag stands for.
 */
int oci_pull(struct registry *registry, const struct pull *pull, int fd, const char **ret_digest);

/* Files attached to a manifest. A registry without that API keeps their list under a tag. */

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

/* Copies a manifest's referrers as they are, but for those that `to` has. */
int referrers_copy(struct registry *from, struct registry *to, const char *digest);

/* Returns 1 with the file that a descriptor leads to, or 0 if it leads to no such thing. */
int referrer_read(struct registry *registry, const json_t *descriptor, const char **ret);

/* An image's annotations. Images of one kind can share a tag, one for each architecture. */
#define ANNOTATION_KIND "nvbuild.kind"
#define ANNOTATION_ARCH "nvbuild.arch"
#define ANNOTATION_VERSION "org.opencontainers.image.version"
#define ANNOTATION_LOCK "nvbuild.lock"

struct tag_member {
    const char *kind;
    const struct arch *arch;
    struct oci_blob manifest;
};

struct tag_state {
    const char *digest;              /* NULL if there is no such tag */
    LIST(struct tag_member) members; /* only those that nvbuild made */
};

int tag_read(struct registry *registry, const char *tag, struct tag_state *ret);

/* NULL if it has none for this architecture. */
const struct tag_member *tag_find(const struct tag_state *state, const struct arch *arch);

/* Adds an image, if it is of the others' kind and of another architecture. Returns whether. */
bool tag_add(struct arena *arena, struct tag_state *state, const struct oci_blob *manifest);

/* Sorts the members, and returns the one's manifest or an index of them. */
struct oci_blob tag_top(struct arena *arena, struct tag_state *state);

/* Sigstore bundles: an in-toto statement in a DSSE envelope, signed with a key and in no log. */

#define BUNDLE_MEDIA_TYPE "application/vnd.dev.sigstore.bundle.v0.3+json"

#define PREDICATE_SIGNATURE "https://sigstore.dev/cosign/sign/v1"
#define PREDICATE_PROVENANCE "https://slsa.dev/provenance/v1"
#define PREDICATE_SBOM "https://spdx.dev/Document"

/* What is said, and of what. */
struct statement {
    const char *subject, *sha256;
    const char *type;
    json_t *predicate;
};

int bundle_make(struct arena *arena, const struct signer *signer, const struct statement *statement,
                const char **ret);

/* The predicate as the bundle claims it, unchecked; NULL if it has none. The caller frees it. */
json_t *bundle_predicate(const char *bundle);

/* NULL if the certificate's key signed a statement of this type about this hash; else the fault. */
const char *bundle_check(const char *bundle, const X509 *certificate, const char *type,
                         const char *sha256);
