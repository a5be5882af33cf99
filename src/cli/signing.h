/* Which key signs: the user's, the default one, or none. */
#pragma once

#include "cli/command.h"
#include "crypto/key.h"

#define KEY_FILE_NAME "signing-key.pem"
#define CERTIFICATE_FILE_NAME "signing-cert.der"
#define DEFAULT_KEY_NAME "nvbuild module signing key"

/*
 * Returns 1 with the key, or 0 for --no-sign. Without --key that is the key of `kernel_tree` (which
 * may be NULL), else the default one, which this makes if it is missing.
 */
int signing_load(const struct invocation *invocation, const char *kernel_tree,
                 struct signer *signer);

/* From --passphrase-file, NVBUILD_PASSPHRASE or KBUILD_SIGN_PIN; NULL if none is set. */
int signing_passphrase(const struct invocation *invocation, const char **ret);

/* Where the default key is kept. */
int signing_default_folder(struct arena *arena, const char **ret);

/* Says how to make nodes trust the certificate. */
void signing_explain_enrollment(const char *certificate_path);
