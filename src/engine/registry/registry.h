/* Artifacts on their way to and from a registry. */
#pragma once

#include "engine/context.h"
#include "verify/verify.h"

/* What a push is asked to do, and what it reports of each tag. A pull takes the same options. */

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

/* Verifying artifacts, and uploading them to a registry. */

struct push_report {
    struct arena *arena; /* the caller sets it; the other members live there */
    bool has_begun;      /* every artifact has passed verify */
    LIST(struct pushed_tag) tags;
};

/* `signer` is the options' key if the caller has loaded it, else NULL. */
int push_run(struct arena *arena, const struct push_options *options, const struct signer *signer,
             const struct strings *paths, struct push_report *report);

#define MANIFEST_MEDIA_TYPE "application/vnd.nvbuild.manifest.v1+json"

struct upload {
    struct artifact artifact;
    struct oci_image image;
    bool is_sent;
    const X509 *voucher; /* whose signature it will have in the registry; NULL for none */
};

DEFINE_LIST(uploads, struct upload *);

/* push_run() of verified artifacts from another repository, whose evidence goes with them. */
int push_copies(struct arena *arena, const struct push_options *options, struct registry *origin,
                const struct uploads *uploads, struct push_report *report);

/* Getting an artifact from a registry. Nothing is written unless it passes verify. */

struct pull_options {
    struct push_options registry; /* its reference has a tag or a digest */
    const struct arch *arch;      /* NULL for this host's, where the tag has several */
    const char *output;           /* a directory */
    bool requires_evidence;

    /* With a root, the reference needs no tag, and the request narrows the choice. */
    const char *root;
    struct request request;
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

/* Copies each architecture of the options' reference to `target`, once all have passed as in a
 * pull. */
int promote_run(struct arena *arena, const struct pull_options *options, const char *target,
                struct push_report *report);

/* For reading. `ret_name` gets the reference's digest or tag, or NULL. */
int registry_open(struct arena *arena, const struct push_options *options, const char *reference,
                  struct registry *ret, const char **ret_name);

/* Fails unless this OCI manifest is one that nvbuild pushed. */
int check_is_ours(const struct value *image, const char *name);

/* A registry as a catalog. */

/* Whether an argument names a tag or a digest in a registry, and no file. */
bool is_reference(struct arena *arena, const char *text);

/* The manifest of what a reference names. */
int catalog_inspect(struct arena *arena, const struct pull_options *options, const char *reference,
                    struct manifest *ret, const char **ret_digest);

struct stocked_build {
    const char *digest, *format, *driver, *os;
    struct strings tags;
    const struct arch *arch;
    struct identity identity;
    int64_t size;
    const struct value *image;       /* its OCI manifest */
    const struct manifest *manifest; /* NULL if that cannot be read by itself */
};

DEFINE_LIST(stocked_builds, struct stocked_build);

/* Those of the options' repository that the request allows, the oldest driver first. */
int catalog_list(struct arena *arena, const struct push_options *options,
                 const struct request *request, struct stocked_builds *ret);

/* The newest build for the options' root. `only` is a tag, or NULL; so may `trusted` be. */
int catalog_choose(struct registry *registry, const char *only, const struct pull_options *options,
                   const X509 *trusted, struct pull *ret);

/*
 * What lets others check a build without nvbuild: its signature, provenance and SBOM, as Sigstore
 * bundles. They are referrers in a registry, and one file beside a disk image.
 */

#define BUNDLE_SUFFIX ".sigstore.json"

/* Signs a verified artifact's manifest in the registry, and attaches all that describes it. */
int evidence_attach(struct registry *registry, const struct signer *signer, const char *builder,
                    const struct artifact *artifact, const struct oci_blob *manifest);

/* An index gets only the signature. */
int evidence_sign(struct registry *registry, const struct signer *signer,
                  const struct oci_blob *index);

/*
 * Returns 1 if the certificate's key has signed this digest, else 0. With no certificate, it is
 * enough that there is a signature from nvbuild.
 */
int evidence_is_signed(struct registry *registry, const char *digest, const X509 *certificate);

struct evidence {
    const char *provenance, *sbom; /* as JSON */
};

/* Returns 1 if all of it is there and holds, or 0 if this key attached nothing; else it fails. */
int evidence_check(struct registry *registry, const char *digest, const X509 *certificate,
                   struct evidence *ret);

/* Checks a disk image against the bundle beside it. With no `trusted`, by the key that it names. */
int evidence_check_disk(struct arena *arena, const char *path, const X509 *trusted,
                        struct verdict *verdict, const char **ret_signer, const char **ret_driver);
