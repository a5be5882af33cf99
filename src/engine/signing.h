/* Which key signs: the user's, the default one, or none. */
#pragma once

#include "crypto/key.h"

#define KEY_FILE_NAME "signing-key.pem"
#define CERTIFICATE_FILE_NAME "signing-cert.der"
#define DEFAULT_KEY_NAME "nvbuild module signing key"

struct signing_options {
    bool is_unsigned;
    const char *key, *certificate, *passphrase_file; /* each may be NULL */
};

/*
 * Returns 1 with the key, or 0 for an unsigned build. If the options name no key, it is that of
 * `kernel_tree` (which may be NULL), else the default one, which this makes if it is missing.
 */
int signing_load(struct arena *arena, const struct signing_options *options,
                 const char *kernel_tree, struct signer *signer);

/* From the file at `path`, NVBUILD_PASSPHRASE or KBUILD_SIGN_PIN; NULL if none is set. */
int signing_passphrase(struct arena *arena, const char *path, const char **ret);

/* Where the default key is kept. */
int signing_default_directory(struct arena *arena, const char **ret);

/* Says how to make nodes trust the certificate. */
void signing_explain_enrollment(const char *certificate_path);
