/* Recognizing a private key, to keep it out of the sandbox, the cache and the lock. */
#pragma once

#include "base/base.h"

/*
 * Whether a file is one in any form that OpenSSL reads, also encrypted, in base64 or in UTF-16; or
 * is text that has a PEM key in it. Programs and archives are not searched.
 */
bool holds_private_key(const unsigned char *data, size_t size);
