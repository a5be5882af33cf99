#include "crypto/key.h"

#include <endian.h>
#include <openssl/cms.h>
#include <openssl/err.h>
#include <openssl/rsa.h>

DEFINE_SCOPED(CMS_ContentInfo, CMS_ContentInfo_free)
DEFINE_SCOPED(EVP_MD_CTX, EVP_MD_CTX_free)
#define autocms scoped(CMS_ContentInfo_free_scoped)

static const char marker[] = "~Module signature appended~\n";

/* The kernel's struct module_signature. With PKCS#7, all but the type and the size are zero. */
struct trailer {
    uint8_t algorithm, hash, id_type, signer_size, key_id_size, padding[3];
    uint32_t signature_size; /* big-endian */
};

enum {
    ID_TYPE_PKCS7 = 2,
    MARKER_SIZE = sizeof(marker) - 1
};

int signature_make(const struct signer *signer, const char *hash, const void *data, size_t size,
                   struct buffer *ret)
{
    const unsigned flags = CMS_BINARY | CMS_NOCERTS | CMS_DETACHED;
    const EVP_MD *algorithm = EVP_get_digestbyname(hash);
    unsigned char *der = NULL;

    if (!algorithm || size > INT_MAX)
        return fail(STATUS_OTHER, "cannot sign %zu bytes with the hash \"%s\"", size, hash);
    autobio BIO *content = must_allocate(BIO_new_mem_buf(data, (int)size));
    autocms CMS_ContentInfo *cms = CMS_sign(NULL, NULL, NULL, NULL, flags | CMS_PARTIAL);
    if (!cms ||
        !CMS_add1_signer(cms, signer->certificate, signer->key, algorithm,
                         flags | CMS_NOATTR | CMS_NOSMIMECAP) ||
        !CMS_final(cms, content, NULL, flags))
        return fail(STATUS_OTHER, "cannot sign with %s: %s", hash, openssl_reason());
    int der_size = i2d_CMS_ContentInfo(cms, &der);
    buffer_append(ret, must_allocate(der), (size_t)der_size);
    OPENSSL_free(der);
    return 0;
}

static const char *check_signer(CMS_SignerInfo *info, X509 *certificate, const char *hash)
{
    const EVP_MD *expected = EVP_get_digestbyname(hash);
    X509_ALGOR *used = NULL;

    if (CMS_SignerInfo_cert_cmp(info, certificate) != 0)
        return "it is signed by another key";
    if (CMS_signed_get_attr_count(info) > 0)
        return "its signature has signed attributes, which the kernel refuses";
    CMS_SignerInfo_get0_algs(info, NULL, NULL, &used, NULL);
    if (!expected || OBJ_obj2nid(used->algorithm) != EVP_MD_get_type(expected))
        return "it is signed with another hash than the expected one";
    CMS_SignerInfo_set1_signer_cert(info, certificate);
    return NULL;
}

const char *signature_check(X509 *certificate, const char *hash, const void *data, size_t size,
                            const void *signature, size_t signature_size)
{
    const unsigned char *next = signature;
    const char *fault = "its signature is malformed";

    if (size > INT_MAX || signature_size > INT_MAX)
        return fault;
    autocms CMS_ContentInfo *cms = d2i_CMS_ContentInfo(NULL, &next, (long)signature_size);
    autobio BIO *content = must_allocate(BIO_new_mem_buf(data, (int)size));
    STACK_OF(CMS_SignerInfo) *signers = cms ? CMS_get0_SignerInfos(cms) : NULL;
    if (signers && next == (const unsigned char *)signature + signature_size &&
        sk_CMS_SignerInfo_num(signers) == 1 && CMS_is_detached(cms) == 1)
        fault = check_signer(sk_CMS_SignerInfo_value(signers, 0), certificate, hash);
    /* Like the kernel, trust the given certificate as it is: no chain, no dates. */
    if (!fault && CMS_verify(cms, NULL, NULL, content, NULL,
                             CMS_BINARY | CMS_NOINTERN | CMS_NO_SIGNER_CERT_VERIFY) != 1)
        fault = "its signature does not match its content";
    ERR_clear_error();
    return fault;
}

bool signature_holds(const struct mapping *certificate, const struct mapping *content,
                     const struct mapping *signature)
{
    autocertificate X509 *parsed = certificate_parse(certificate->data, certificate->size);

    return parsed && !signature_check(parsed, "sha256", content->data, content->size,
                                      signature->data, signature->size);
}

int module_signature_make(const struct signer *signer, const char *hash, const void *module,
                          size_t size, struct buffer *ret)
{
    size_t start = ret->size;

    TRY(signature_make(signer, hash, module, size, ret));
    const struct trailer trailer = {
        .id_type = ID_TYPE_PKCS7,
        .signature_size = htobe32((uint32_t)(ret->size - start)),
    };
    buffer_append(ret, &trailer, sizeof(trailer));
    buffer_append(ret, marker, MARKER_SIZE);
    return 0;
}

bool module_signature_find(const unsigned char *module, size_t size, struct module_signature *ret)
{
    struct trailer trailer, expected = {.id_type = ID_TYPE_PKCS7};

    *ret = (struct module_signature){.content_size = size};
    if (size < MARKER_SIZE || memcmp(module + size - MARKER_SIZE, marker, MARKER_SIZE) != 0)
        return true;
    if (size < MARKER_SIZE + sizeof(trailer))
        return false;
    size -= MARKER_SIZE + sizeof(trailer);
    memcpy(&trailer, module + size, sizeof(trailer));
    expected.signature_size = trailer.signature_size;
    size_t signature_size = be32toh(trailer.signature_size);
    if (memcmp(&trailer, &expected, sizeof(trailer)) != 0 || signature_size >= size)
        return false;
    *ret = (struct module_signature){size - signature_size, module + size - signature_size,
                                     signature_size};
    return true;
}

int raw_signature_make(const struct signer *signer, const void *data, size_t size,
                       struct buffer *ret)
{
    scoped(EVP_MD_CTX_free_scoped) EVP_MD_CTX *context = must_allocate(EVP_MD_CTX_new());
    unsigned char signature[OPENSSL_RSA_MAX_MODULUS_BITS / 8];
    size_t length = sizeof(signature);

    if (EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, signer->key) != 1 ||
        EVP_DigestSign(context, signature, &length, data, size) != 1)
        return fail(STATUS_OTHER, "cannot sign: %s", openssl_reason());
    buffer_append(ret, signature, length);
    return 0;
}

bool raw_signature_holds(const X509 *certificate, const void *data, size_t size,
                         const void *signature, size_t signature_size)
{
    scoped(EVP_MD_CTX_free_scoped) EVP_MD_CTX *context = must_allocate(EVP_MD_CTX_new());
    EVP_PKEY *key = X509_get0_pubkey(certificate);
    const bool holds = key && signature &&
                       EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key) == 1 &&
                       EVP_DigestVerify(context, signature, signature_size, data, size) == 1;

    ERR_clear_error();
    return holds;
}
