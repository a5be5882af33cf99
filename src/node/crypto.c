/* base/hash.h for the agent, which OpenSSL would make four times as large. */
#include <nettle/asn1.h>
#include <nettle/base16.h>
#include <nettle/ecc-curve.h>
#include <nettle/ecdsa.h>
#include <nettle/rsa.h>
#include <nettle/sha2.h>

#include "base/hash.h"

struct digest_bytes {
    uint8_t bytes[SHA256_DIGEST_SIZE];
};

static struct digest_bytes digest_of(const void *data, size_t size)
{
    struct sha256_ctx context;
    struct digest_bytes digest;

    sha256_init(&context);
    if (size > 0)
        sha256_update(&context, size, data);
    sha256_digest(&context, sizeof(digest.bytes), digest.bytes);
    return digest;
}

struct hash sha256_of(const void *data, size_t size)
{
    const struct digest_bytes digest = digest_of(data, size);
    struct hash hash = {0};

    base16_encode_update(hash.hex, sizeof(digest.bytes), digest.bytes);
    return hash;
}

int sha256_of_file(int fd, const char *name, struct hash *ret)
{
    automapping struct mapping content = {0};

    TRY(mapping_open_whole(&content, fd, name));
    *ret = sha256_of(content.data, content.size);
    return 0;
}

static bool is_element(enum asn1_iterator_result result)
{
    return result == ASN1_ITERATOR_PRIMITIVE || result == ASN1_ITERATOR_CONSTRUCTED;
}

static bool enter(struct asn1_der_iterator *at)
{
    return (at->type & ASN1_TYPE_CONSTRUCTED) && is_element(asn1_der_decode_constructed_last(at));
}

static bool skip(struct asn1_der_iterator *at, int count)
{
    while (count-- > 0)
        if (!is_element(asn1_der_iterator_next(at)))
            return false;
    return true;
}

static bool enter_first(struct asn1_der_iterator *at)
{
    return is_element(asn1_der_iterator_first(at, at->length, at->data));
}

/* RFC 5280: the key follows an optional version, and five other fields. */
static bool find_key(const struct mapping *certificate, struct asn1_der_iterator *at)
{
    return is_element(asn1_der_iterator_first(at, certificate->size, certificate->data)) &&
           enter_first(at) && enter_first(at) && skip(at, at->type == ASN1_INTEGER ? 5 : 6) &&
           enter_first(at) && skip(at, 1) && at->type == ASN1_BITSTRING && at->length > 1;
}

/* RFC 5652: with one signer and no attributes, it is the last element at every level. */
static bool find_signature(const struct mapping *signature, struct asn1_der_iterator *at)
{
    if (!is_element(asn1_der_iterator_first(at, signature->size, signature->data)))
        return false;
    while (enter(at))
        for (struct asn1_der_iterator next = *at; skip(&next, 1);)
            *at = next;
    return at->type == ASN1_OCTETSTRING;
}

static bool rsa_holds(struct asn1_der_iterator *key, const struct digest_bytes *digest,
                      const struct asn1_der_iterator *value)
{
    struct rsa_public_key public;
    mpz_t number;

    rsa_public_key_init(&public);
    nettle_mpz_init_set_str_256_u(number, value->length, value->data);
    const bool holds = asn1_der_decode_bitstring_last(key) == ASN1_ITERATOR_CONSTRUCTED &&
                       rsa_public_key_from_der_iterator(&public, 0, key) &&
                       rsa_sha256_verify_digest(&public, digest->bytes, number);
    mpz_clear(number);
    rsa_public_key_clear(&public);
    return holds;
}

/* The key's bits are 0x04, x and y; the signature is a sequence of r and s. */
static bool ecdsa_holds(const struct asn1_der_iterator *key, const struct digest_bytes *digest,
                        struct asn1_der_iterator *value)
{
    const size_t size = (key->length - 2) / 2;
    struct dsa_signature pair;
    struct ecc_point point;
    mpz_t x, y;

    ecc_point_init(&point, size == 32 ? nettle_get_secp_256r1() : nettle_get_secp_384r1());
    dsa_signature_init(&pair);
    nettle_mpz_init_set_str_256_u(x, size, key->data + 2);
    nettle_mpz_init_set_str_256_u(y, size, key->data + 2 + size);
    const bool holds = ecc_point_set(&point, x, y) && enter_first(value) && enter(value) &&
                       asn1_der_get_bignum(value, pair.r, 0) && skip(value, 1) &&
                       asn1_der_get_bignum(value, pair.s, 0) &&
                       ecdsa_verify(&point, sizeof(digest->bytes), digest->bytes, &pair);
    mpz_clears(x, y, NULL);
    dsa_signature_clear(&pair);
    ecc_point_clear(&point);
    return holds;
}

bool signature_holds(const struct mapping *certificate, const struct mapping *content,
                     const struct mapping *signature)
{
    const struct digest_bytes digest = digest_of(content->data, content->size);
    struct asn1_der_iterator key, value;

    if (!find_key(certificate, &key) || !find_signature(signature, &value))
        return false;
    return key.data[1] == 0x04 ? ecdsa_holds(&key, &digest, &value)
                               : rsa_holds(&key, &digest, &value);
}
