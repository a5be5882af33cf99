/* Sigstore bundles: an in-toto statement in a DSSE envelope, signed with a key and in no log. */
#pragma once

#include "crypto/key.h"
#include "document/json.h"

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
