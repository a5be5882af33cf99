/* Hashes, as lower-case hexadecimal, and base64. */
#pragma once

#include <openssl/evp.h>

#include "base/hash.h"

/* A hash in progress; a zeroed one can be started or released. */
struct digest {
    EVP_MD_CTX *context;
};

/* Starts SHA-256, or starts it again. */
void digest_start(struct digest *digest);
void digest_add(struct digest *digest, const void *data, size_t size);

/* Adds the file's content from `offset` to its end. The file position stays. */
int digest_add_file(struct digest *digest, int fd, const char *name, off_t offset);

/* The hash of all that was added; more may be added afterward. */
struct hash digest_result(const struct digest *digest);
void digest_release(struct digest *digest);
#define autodigest scoped(digest_release)

/* HMAC-SHA-256. */
struct hash hmac_of(const char *key, const char *text);

/* Turns 2 * `size` hexadecimal digits into bytes. */
void hex_to_bytes(const char *hex, unsigned char *bytes, size_t size);

/* sha256_of_file() for a large file with holes, which it does not read. The position moves. */
int sha256_of_disk(int fd, const char *name, struct hash *ret);

/* Only for the damage check that runfiles carry. */
int md5_of_file(int fd, const char *name, off_t offset, struct hash *ret);

/* For repositories that publish no other hash. */
bool sha512_equals(const void *data, size_t size, const char *hex);

const char *base64_encode(struct arena *arena, const void *data, size_t size);

/* Appends the bytes. False if the text is not base64. */
bool base64_decode(const char *text, struct buffer *ret);
