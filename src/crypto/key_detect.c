#include <elf.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>

#include "crypto/key.h"

enum {
    KEY_FILE_LIMIT = 65536,
    PEM_START_SIZE = 400, /* enough for an encrypted key's headers, and a line of its body */
    DER_SEQUENCE = 0x30
};

/* Source code that only names the label has no body after it. */
static bool has_pem_key(const unsigned char *data, size_t size)
{
    static const char label[] = "-----BEGIN ";
    autoarena struct arena arena = {0};
    const char *at = (const char *)data, *end = at + size;

    for (; (at = memmem(at, (size_t)(end - at), label, strlen(label))); at++) {
        const char *start = arena_strndup(&arena, at, MIN((size_t)(end - at), PEM_START_SIZE));
        if (text_has_form(text_before(&arena, start + strlen(label), "-"),
                          "[A-Z0-9 ]*PRIVATE KEY( BLOCK)?") &&
            text_matches(start, "[A-Za-z0-9+/]{60}"))
            return true;
    }
    return false;
}

static bool is_binary_key(const unsigned char *data, size_t size)
{
    const unsigned char *plain_at = data, *locked_at = data, *bundle_at = data;

    /* Microsoft's PVK, and its bare RSA key. */
    if (size > 12 && (memcmp(data, "\x1e\xf1\xb5\xb0", 4) == 0 ||
                      (memcmp(data, "\x07\x02", 2) == 0 && memcmp(data + 8, "RSA2", 4) == 0)))
        return true;
    if (size == 0 || *data != DER_SEQUENCE)
        return false;
    EVP_PKEY *plain = d2i_AutoPrivateKey(NULL, &plain_at, (long)size);
    X509_SIG *locked = d2i_X509_SIG(NULL, &locked_at, (long)size);
    PKCS12 *bundle = d2i_PKCS12(NULL, &bundle_at, (long)size);
    const bool is_key = plain || locked || bundle;
    EVP_PKEY_free(plain);
    X509_SIG_free(locked);
    PKCS12_free(bundle);
    ERR_clear_error();
    return is_key;
}

static bool is_key(const void *data, size_t size)
{
    return has_pem_key(data, size) || is_binary_key(data, size);
}

/* Without the bytes of `dropped` and without zero bytes, which are half of a text in UTF-16. */
static void copy_without(const unsigned char *data, size_t size, const char *dropped,
                         struct buffer *ret)
{
    buffer_append(ret, data, size);
    ret->size = 0;
    for (size_t i = 0; i < size; i++)
        if (!strchr(dropped, data[i]))
            ret->data[ret->size++] = (char)data[i];
    ret->data[ret->size] = '\0';
}

bool holds_private_key(const unsigned char *data, size_t size)
{
    autobuffer struct buffer text = {0};
    autobuffer struct buffer unwrapped = {0};
    autobuffer struct buffer decoded = {0};

    /* Crypto libraries carry keys for their self-tests. */
    if (size < SELFMAG || memcmp(data, ELFMAG, SELFMAG) == 0)
        return false;
    if (is_key(data, size))
        return true;
    if (size > KEY_FILE_LIMIT)
        return false;
    copy_without(data, size, "\xff\xfe\xef\xbb\xbf", &text);
    copy_without((const unsigned char *)text.data, text.size, " \t\r\n", &unwrapped);
    return has_pem_key((const unsigned char *)text.data, text.size) ||
           (base64_decode(unwrapped.data, &decoded) && is_key(decoded.data, decoded.size));
}
