/* Repository signatures, checked by gpgv. */
#pragma once

#include "base/base.h"

struct openpgp_trust {
    struct strings keyrings;     /* files; those that do not exist are passed over */
    struct strings fingerprints; /* of the primary keys that may sign */
    struct strings missing;      /* those of them that no keyring is known to have */
    const char *keyring_package; /* to name when no keyring exists; may be NULL */
    bool allow_expired_keys;     /* for what was signed long ago; never a revoked one */
};

/*
 * Checks a clear-signed message and returns the text that the signatures cover. One good signature
 * by a pinned key is enough, as archives sign with several; one bad signature refuses it.
 */
int openpgp_verify(const struct openpgp_trust *trust, const char *name,
                   const struct buffer *message, struct buffer *ret);

/* Verifies a file and its detached signature, armored or not. */
int openpgp_verify_detached(const struct openpgp_trust *trust, const char *name, int fd,
                            const struct buffer *signature);

/* The verdict of both, from gpgv's status lines. `plaintexts` is how many it must have found. */
int openpgp_check_status(const struct openpgp_trust *trust, const char *name, const char *status,
                         int plaintexts);

/*
 * Appends the keys in the binary form that gpgv needs, and lists their primary fingerprints. That
 * drops those of version 6, such as post-quantum ones, at which gpgv would stop reading.
 */
int keyring_convert(struct arena *arena, const struct buffer *keyring, struct buffer *ret,
                    struct strings *ret_fingerprints);

/* The fingerprints of the primary keys in what `gpg --with-colons` prints. */
struct strings openpgp_listed_keys(struct arena *arena, const char *listing);

/* Appends an armored block for each of these keys in the files. `home` must be empty. */
int keyring_export(struct arena *arena, const char *home, const struct strings *paths,
                   const struct strings *fingerprints, struct buffer *ret);
