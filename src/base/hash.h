/* Hashes and signatures. Each program links its own: nvbuild has OpenSSL, and the agent Nettle. */
#pragma once

#include "base/base.h"

/* SHA-256, as lower-case hexadecimal. */
struct hash {
    char hex[65];
};

struct hash sha256_of(const void *data, size_t size);

static inline struct hash text_hash(const char *text)
{
    return sha256_of(text, strlen(text));
}

/* The same, to keep. */
#define text_id(arena, text) arena_strdup(arena, text_hash(text).hex)

int sha256_of_file(int fd, const char *name, struct hash *ret);

/* Whether the key of a DER certificate made this detached CMS signature, with SHA-256. */
bool signature_holds(const struct mapping *certificate, const struct mapping *content,
                     const struct mapping *signature);
