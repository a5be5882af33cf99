/*
 * What lets others check a build without nvbuild: its signature, provenance and SBOM, as Sigstore
 * bundles. They are referrers in a registry, and one file beside a disk image.
 */
#pragma once

#include "artifact/artifact.h"
#include "oci/bundle.h"
#include "oci/registry.h"
#include "verify/verdict.h"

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
