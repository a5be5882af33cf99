#include "crypto/digest.h"

DEFINE_SCOPED(EVP_MD, EVP_MD_free)

static bool start(struct digest *digest, const EVP_MD *algorithm)
{
    if (!digest->context)
        digest->context = must_allocate(EVP_MD_CTX_new());
    return EVP_DigestInit_ex(digest->context, algorithm, NULL) == 1;
}

void digest_start(struct digest *digest)
{
    must_allocate(start(digest, EVP_sha256()) ? digest : NULL);
}

void digest_add(struct digest *digest, const void *data, size_t size)
{
    EVP_DigestUpdate(digest->context, data, size);
}

int digest_add_file(struct digest *digest, int fd, const char *name, off_t offset)
{
    char block[IO_BLOCK_SIZE];

    for (;;) {
        TRY(interrupt_check());
        ssize_t count = pread(fd, block, sizeof(block), offset);
        if (count == 0)
            return 0;
        if (count < 0)
            return fail(STATUS_OTHER, "cannot read %s: %m", name);
        digest_add(digest, block, (size_t)count);
        offset += count;
    }
}

static struct hash to_hex(const unsigned char *bytes, size_t size)
{
    struct hash hash = {""};

    for (size_t i = 0; i < size && 2 * i + 2 < sizeof(hash.hex); i++)
        snprintf(hash.hex + 2 * i, 3, "%02x", bytes[i]);
    return hash;
}

struct hash digest_result(const struct digest *digest)
{
    autodigest struct digest copy = {must_allocate(EVP_MD_CTX_new())};
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned size = 0;

    EVP_MD_CTX_copy_ex(copy.context, digest->context);
    EVP_DigestFinal_ex(copy.context, bytes, &size);
    return to_hex(bytes, size);
}

struct hash hmac_of(const char *key, const char *text)
{
    unsigned char bytes[EVP_MAX_MD_SIZE];
    size_t size = 0;

    must_allocate(EVP_Q_mac(NULL, "HMAC", NULL, "SHA256", NULL, key, strlen(key),
                            (const unsigned char *)text, strlen(text), bytes, sizeof(bytes),
                            &size));
    return to_hex(bytes, size);
}

void digest_release(struct digest *digest)
{
    EVP_MD_CTX_free(digest->context);
    digest->context = NULL;
}

struct hash sha256_of(const void *data, size_t size)
{
    autodigest struct digest digest = {0};

    digest_start(&digest);
    digest_add(&digest, data, size);
    return digest_result(&digest);
}

int sha256_of_file(int fd, const char *name, struct hash *ret)
{
    autodigest struct digest digest = {0};

    digest_start(&digest);
    TRY(digest_add_file(&digest, fd, name, 0));
    *ret = digest_result(&digest);
    return 0;
}

int sha256_of_disk(int fd, const char *name, struct hash *ret)
{
    static const char zeros[IO_BLOCK_SIZE];
    const struct extent file = extent_of_file(fd);
    autodigest struct digest digest = {0};
    char block[IO_BLOCK_SIZE];

    digest_start(&digest);
    for (off_t offset = 0; offset < file.size; offset += IO_BLOCK_SIZE) {
        const off_t size = MIN(file.size - offset, IO_BLOCK_SIZE);
        const off_t data = lseek(fd, offset, SEEK_DATA);
        const bool is_hole = data < 0 ? errno == ENXIO : data >= offset + size;
        TRY(interrupt_check());
        if (!is_hole)
            TRY(extent_read(file, name, offset, block, (size_t)size));
        digest_add(&digest, is_hole ? zeros : block, (size_t)size);
    }
    *ret = digest_result(&digest);
    return 0;
}

int md5_of_file(int fd, const char *name, off_t offset, struct hash *ret)
{
    /* No trust rests on it, so a FIPS host may take it from another provider. */
    scoped(EVP_MD_free_scoped) EVP_MD *md5 = EVP_MD_fetch(NULL, "MD5", "-fips");
    autodigest struct digest digest = {0};

    if (!md5 || !start(&digest, md5))
        return fail(STATUS_OTHER, "cannot check %s: this OpenSSL offers no MD5", name);
    TRY(digest_add_file(&digest, fd, name, offset));
    *ret = digest_result(&digest);
    return 0;
}

void hex_to_bytes(const char *hex, unsigned char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(OPENSSL_hexchar2int((unsigned char)hex[2 * i]) * 16 +
                                   OPENSSL_hexchar2int((unsigned char)hex[2 * i + 1]));
}

bool sha512_equals(const void *data, size_t size, const char *hex)
{
    unsigned char found[64], expected[sizeof(found)];

    if (!text_has_form(hex, "[0-9a-f]{128}"))
        return false;
    hex_to_bytes(hex, expected, sizeof(expected));
    return EVP_Digest(data, size, found, NULL, EVP_sha512(), NULL) &&
           memcmp(found, expected, sizeof(found)) == 0;
}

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
