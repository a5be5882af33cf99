/* The formats are those of RFC 4880, sections 4.2, 6 and 12.2. */
#include "crypto/keyring.h"

#include <openssl/evp.h>
#include <strings.h>

#include "crypto/base64.h"

#define BEGIN "-----BEGIN PGP PUBLIC KEY BLOCK-----"
#define END "-----END PGP PUBLIC KEY BLOCK-----"

enum {
    PUBLIC_KEY_TAG = 6,
    BYTES_PER_LINE = 48
};

bool keyring_is_armored(const struct buffer *keyring)
{
    return strstr(buffer_text(keyring), BEGIN);
}

bool keyring_dearmor(const struct buffer *keyring, struct buffer *ret)
{
    autoarena struct arena arena = {0};
    struct strings lines = text_split(&arena, buffer_text(keyring), "\r\n"), body = {0};
    bool inside = false;

    list_each (line, &lines) {
        if (text_equal(*line, END) && !base64_decode(strings_join(&arena, &body, ""), ret))
            return false;
        if (starts_with(*line, "-----")) {
            inside = text_equal(*line, BEGIN);
            body = (struct strings){0};
        } else if (inside && !strchr(*line, ':') && !(**line == '=' && strlen(*line) == 5)) {
            list_add(&arena, &body, *line);
        }
    }
    return !inside;
}

struct packet {
    unsigned tag;
    size_t header_size, size;
};

static bool read_packet(const unsigned char *data, size_t left, struct packet *ret)
{
    if (left < 6 || !(data[0] & 0x80))
        return false;
    bool is_new = data[0] & 0x40;
    size_t skipped = is_new && data[1] == 255;
    size_t digits = !is_new ? (size_t)1 << (data[0] & 3) : skipped ? 4 : data[1] >= 192 ? 2 : 1;
    if (digits > 4)
        return false;
    *ret =
        (struct packet){is_new ? data[0] & 0x3fU : (data[0] >> 2) & 0xfU, 1 + skipped + digits, 0};
    for (size_t i = 0; i < digits; i++)
        ret->size = ret->size << 8 | data[1 + skipped + i];
    if (is_new && digits == 2)
        ret->size -= (192 << 8) - 192;
    return ret->size <= left - ret->header_size;
}

static bool is_pinned(const unsigned char *key, size_t size, const struct strings *fingerprints)
{
    autoarena struct arena arena = {0};
    autobuffer struct buffer hashed = {0};
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned digest_size = 0;
    const char *text = "";

    buffer_append(&hashed, (unsigned char[]){0x99, (unsigned char)(size >> 8), (unsigned char)size},
                  3);
    buffer_append(&hashed, key, size);
    EVP_Digest(hashed.data, hashed.size, digest, &digest_size, EVP_sha1(), NULL);
    for (unsigned i = 0; i < digest_size; i++)
        text = arena_printf(&arena, "%s%02X", text, digest[i]);
    list_each (fingerprint, fingerprints)
        if (strcasecmp(*fingerprint, text) == 0)
            return true;
    return false;
}

static void armor(const unsigned char *data, size_t size, struct buffer *ret)
{
    autoarena struct arena arena = {0};
    uint32_t crc = 0xb704ce;

    buffer_printf(ret, BEGIN "\n\n");
    for (size_t i = 0; i < size; i++) {
        if (i % BYTES_PER_LINE == 0)
            buffer_printf(ret, "%s\n",
                          base64_encode(&arena, data + i,
                                        size - i < BYTES_PER_LINE ? size - i : BYTES_PER_LINE));
        crc ^= (uint32_t)data[i] << 16;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc & 0x800000 ? 0x1864cfbU : 0);
    }
    const unsigned char check[] = {(unsigned char)(crc >> 16), (unsigned char)(crc >> 8),
                                   (unsigned char)crc};
    buffer_printf(ret, "=%s\n" END "\n", base64_encode(&arena, check, sizeof(check)));
}

void keyring_armor_pinned(const struct buffer *keyring, const struct strings *fingerprints,
                          struct buffer *ret)
{
    const unsigned char *at = (const unsigned char *)buffer_text(keyring),
                        *end = at + keyring->size;
    const unsigned char *pinned = NULL; /* where the current key starts, if it is pinned */
    struct packet packet;

    for (; read_packet(at, (size_t)(end - at), &packet); at += packet.header_size + packet.size) {
        if (packet.tag != PUBLIC_KEY_TAG)
            continue;
        if (pinned)
            armor(pinned, (size_t)(at - pinned), ret);
        pinned = is_pinned(at + packet.header_size, packet.size, fingerprints) ? at : NULL;
    }
    if (pinned)
        armor(pinned, (size_t)(at - pinned), ret);
}
