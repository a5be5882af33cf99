/* Signing keys, their certificates, and the signatures that they make. */
#pragma once

#include <openssl/x509.h>

#include "crypto/digest.h"

/* Signing keys and their certificates. */

DEFINE_SCOPED(X509, X509_free)
DEFINE_SCOPED(BIO, BIO_free)
#define autocertificate scoped(X509_free_scoped)
#define autobio scoped(BIO_free_scoped)

struct signer {
    EVP_PKEY *key;
    X509 *certificate;
};

/*
 * Loads a key in PEM, DER or PKCS#12 form, or opens one by its pkcs11: URI, and checks that the
 * certificate belongs to it. With no `certificate_path` the key's file or token must hold both.
 * With no `passphrase`, that or the PIN is asked for on the terminal, if there is one.
 */
int signer_load(struct signer *signer, const char *key_path, const char *certificate_path,
                const char *passphrase);
void signer_release(struct signer *signer);
#define autosigner scoped(signer_release)

/* The other kind that signer_load() accepts is ECDSA, whose signatures are not reproducible. */
bool signer_is_rsa(const struct signer *signer);

enum {
    KEY_BITS = 4096,
    THROWAWAY_KEY_BITS = 2048 /* ten times as fast to make */
};

/*
 * Makes an RSA key (mode 0600, encrypted if there is a passphrase) and a self-signed certificate:
 * PEM if its path ends in .pem or .crt, else DER. Refuses to replace an existing key.
 */
int key_generate(const char *key_path, const char *certificate_path, const char *common_name,
                 const char *passphrase, int bits);

/* From a PEM or DER file, or a pkcs11: URI. With no path, it loads none. */
int certificate_load(const char *path, X509 **ret);

/* NULL if the bytes are not a DER certificate. */
X509 *certificate_parse(const void *der, size_t size);
void certificate_to_der(const X509 *certificate, struct buffer *ret);
const char *certificate_to_pem(struct arena *arena, const X509 *certificate);
const char *certificate_subject(struct arena *arena, const X509 *certificate);
struct hash certificate_fingerprint(const X509 *certificate);

/* When it became valid, in Unix time, and at least 1. */
int64_t certificate_start(const X509 *certificate);

/* Why OpenSSL's last call failed. Empties its error queue. */
const char *openssl_reason(void);

/* Whether a key's or certificate's name is a pkcs11: URI, and not a path. */
bool token_is_uri(const char *name);

/* Refuses a URI with a PIN in it, without repeating it. After this, messages may show the URI. */
int token_check_uri(const char *uri);

/*
 * Whether a file is one in any form that OpenSSL reads, also encrypted, in base64 or in UTF-16; or
 * is text that has a PEM key in it. Programs and archives are not searched.
 */
bool holds_private_key(const unsigned char *data, size_t size);

/*
 * Detached CMS signatures in the form that the kernel checks: the signer named by issuer and
 * serial number, no certificates and no signed attributes. Manifests are signed the same way.
 */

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
