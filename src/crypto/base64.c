#include "crypto/base64.h"

#include <openssl/evp.h>

const char *base64_encode(struct arena *arena, const void *data, size_t size)
{
    unsigned char *text = arena_alloc(arena, (size + 2) / 3 * 4 + 1);

    EVP_EncodeBlock(text, data, (int)size);
    return (const char *)text;
}

bool base64_decode(const char *text, struct buffer *ret)
{
    size_t length = strlen(text);
    autofree unsigned char *bytes = must_allocate(malloc(length + 1));
    int size = EVP_DecodeBlock(bytes, (const unsigned char *)text, (int)length);

    /* OpenSSL counts the padding as bytes. */
    size -= ends_with(text, "=") + ends_with(text, "==");
    if (size >= 0)
        buffer_append(ret, bytes, (size_t)size);
    return size >= 0;
}
