/* Making a key and its self-signed certificate. */
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <openssl/x509v3.h>
#include <sys/stat.h>

#include "crypto/key.h"

/* The kernel ignores a certificate's dates; other tools should not trip over them either. */
enum {
    SERIAL_BITS = 127,
    VALID_DAYS = 36500
};

DEFINE_SCOPED(BIGNUM, BN_free)
DEFINE_SCOPED(X509_EXTENSION, X509_EXTENSION_free)

static bool add_extensions(X509 *certificate)
{
    static const struct {
        int id;
        const char *value;
    } extensions[] = {
        {NID_basic_constraints, "critical,CA:FALSE"},
        {NID_key_usage, "digitalSignature"},
        {NID_ext_key_usage, "codeSigning"},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, "keyid:always"},
    };
    X509V3_CTX context = {0};

    X509V3_set_ctx(&context, certificate, certificate, NULL, NULL, 0);
    for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
        scoped(X509_EXTENSION_free_scoped) X509_EXTENSION *extension =
            X509V3_EXT_conf_nid(NULL, &context, extensions[i].id, extensions[i].value);
        if (!extension || !X509_add_ext(certificate, extension, -1))
            return false;
    }
    return true;
}

static bool certify(const struct signer *signer, const char *common_name)
{
    X509 *certificate = signer->certificate;
    X509_NAME *name = X509_get_subject_name(certificate);
    scoped(BN_free_scoped) BIGNUM *serial = must_allocate(BN_new());

    return X509_set_version(certificate, X509_VERSION_3) &&
           BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
           BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
           X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_UTF8,
                                      (const unsigned char *)common_name, -1, -1, 0) &&
           X509_set_issuer_name(certificate, name) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
           X509_set_pubkey(certificate, signer->key) && add_extensions(certificate) &&
           X509_sign(certificate, signer->key, EVP_sha256()) > 0;
}

static int fill_from(struct pending_file *file, const char *path, mode_t mode, BIO *content)
{
    char *data = NULL;
    long size = BIO_get_mem_data(content, &data);

    return pending_fill(file, path, mode, data, (size_t)size);
}

static int fail_existing(const char *path)
{
    return fail(STATUS_OTHER,
                "%s exists, and nvbuild never replaces a key or its certificate\n"
                "Move it away, or choose another place.",
                path);
}

/* Only to spare the wait for a key: commit_new() is what keeps the promise. */
static int refuse_existing(const char *path)
{
    struct stat info;

    return lstat(path, &info) < 0 ? 0 : fail_existing(path);
}

static int commit_new(struct pending_file *file)
{
    int created = pending_commit_new(file);

    TRY(created);
    return created ? 0 : fail_existing(file->path);
}

int key_generate(const char *key_path, const char *certificate_path, const char *common_name,
                 const char *passphrase, int bits)
{
    autobio BIO *key_text = must_allocate(BIO_new(BIO_s_secmem()));
    autobio BIO *certificate_bytes = must_allocate(BIO_new(BIO_s_mem()));
    autopending struct pending_file key_file = PENDING_FILE_INIT;
    autopending struct pending_file certificate_file = PENDING_FILE_INIT;
    bool pem = ends_with(certificate_path, ".pem") || ends_with(certificate_path, ".crt");

    TRY(refuse_existing(key_path));
    TRY(refuse_existing(certificate_path));
    autosigner struct signer signer = {EVP_RSA_gen((unsigned int)bits), must_allocate(X509_new())};
    if (!signer.key || !certify(&signer, common_name) ||
        !PEM_write_bio_PKCS8PrivateKey(key_text, signer.key, passphrase ? EVP_aes_256_cbc() : NULL,
                                       passphrase, passphrase ? (int)strlen(passphrase) : 0, NULL,
                                       NULL) ||
        /* The key's file holds the certificate too, so it is complete by itself. */
        !PEM_write_bio_X509(key_text, signer.certificate) ||
        !(pem ? PEM_write_bio_X509 : i2d_X509_bio)(certificate_bytes, signer.certificate))
        return fail(STATUS_OTHER, "cannot make a key for \"%s\": %s", common_name,
                    openssl_reason());
    TRY(fill_from(&key_file, key_path, 0600, key_text));
    TRY(fill_from(&certificate_file, certificate_path, 0644, certificate_bytes));
    TRY(commit_new(&key_file));
    return text_equal(key_path, certificate_path) ? 0 : commit_new(&certificate_file);
}
