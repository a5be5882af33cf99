/* Repository signatures, checked by gpgv. */
#pragma once

#include "base/file.h"

struct openpgp_trust {
    struct strings keyrings;     /* files; those that do not exist are passed over */
    struct strings fingerprints; /* of the primary keys that may sign */
    const char *keyring_package; /* to name when no keyring exists; may be NULL */
};

/*
 * Checks a clear-signed message and returns the text that the signatures cover. One good signature
 * by a pinned key is enough, as archives sign with several; one bad signature refuses it.
 */
int openpgp_verify(const struct openpgp_trust *trust, const char *name,
                   const struct buffer *message, struct buffer *ret);
