/* OpenPGP public keys, as gpg reads them: armored or not, and with unknown versions passed over. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * Appends the keys in the binary form that gpgv needs, and lists their primary fingerprints. That
 * drops those of version 6, such as post-quantum ones, at which gpgv would stop reading.
 */
int keyring_convert(struct arena *arena, const struct buffer *keyring, struct buffer *ret,
                    struct strings *ret_fingerprints);

/* Appends an armored block for each of these keys that the files have. `home` is an empty
 * directory.
 */
int keyring_export(struct arena *arena, const char *home, const struct strings *paths,
                   const struct strings *fingerprints, struct buffer *ret);
