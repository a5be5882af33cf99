/*
 * Detached CMS signatures in the form that the kernel checks: the signer named by issuer and
 * serial number, no certificates and no signed attributes. Manifests are signed the same way.
 */
#pragma once

#include "crypto/key.h"

/* Appends the DER signature. `hash` is a kernel's name for one, such as "sha256". */
int signature_make(const struct signer *signer, const char *hash, const void *data, size_t size,
                   struct buffer *ret);

/* NULL if the certificate's key made this signature with this hash, else what is wrong. */
const char *signature_check(X509 *certificate, const char *hash, const void *data, size_t size,
                            const void *signature, size_t signature_size);

/* Appends what follows a module's ELF content once it is signed: signature, header and marker. */
int module_signature_make(const struct signer *signer, const char *hash, const void *module,
                          size_t size, struct buffer *ret);

struct module_signature {
    size_t content_size;
    const unsigned char *signature; /* NULL for an unsigned module */
    size_t signature_size;
};

/* False if the module ends with the marker and the rest of its trailer is malformed. */
bool module_signature_find(const unsigned char *module, size_t size, struct module_signature *ret);

/* A bare signature with SHA-256, as Sigstore has them: PKCS#1 1.5, or ECDSA in DER. */
int raw_signature_make(const struct signer *signer, const void *data, size_t size,
                       struct buffer *ret);
bool raw_signature_holds(const X509 *certificate, const void *data, size_t size,
                         const void *signature, size_t signature_size);
