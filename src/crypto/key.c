#include "crypto/key.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/provider.h>
#include <openssl/rsa.h>
#include <openssl/store.h>
#include <openssl/ui.h>
#include <openssl/x509v3.h>

/* Keys that stay in a PKCS#11 token, reached through OpenSSL's pkcs11 provider. */

#define SCHEME "pkcs11:"

bool token_is_uri(const char *name)
{
    return name && strncasecmp(name, SCHEME, strlen(SCHEME)) == 0;
}

int token_check_uri(const char *uri)
{
    if (strcasestr(uri, "pin-value"))
        return fail(STATUS_USAGE,
                    "the pkcs11: URI holds a PIN, which process lists and CI logs would show\n"
                    "Drop pin-value, and give the PIN with --passphrase-file FILE or in "
                    "NVBUILD_PASSPHRASE.");
    return 0;
}

/* Loads the provider, for the URI's module-path if it has one. */
static int token_connect(const char *uri)
{
    autoarena struct arena arena = {0};

    TRY(token_check_uri(uri));
    /* The provider takes its module from its configuration or this variable, not from the URI. */
    strings_each (attribute, text_split(&arena, strchrnul(uri, '?'), "?&")) {
        const char *module = after_prefix(attribute, "module-path=");
        if (module)
            setenv("PKCS11_PROVIDER_MODULE", module, 1);
    }
    /* Never unloaded: keys refer to it until the program ends. */
    if (OSSL_PROVIDER_available(NULL, "pkcs11") || OSSL_PROVIDER_try_load(NULL, "pkcs11", 1))
        return 0;
    ERR_clear_error();
    return fail(STATUS_OTHER,
                "OpenSSL has no pkcs11 provider\n"
                "Install the package pkcs11-provider (on Debian 12, from backports).");
}

/* The URI for another `type` of object, such as "cert", with the same label or id. */
static const char *token_uri_for(struct arena *arena, const char *uri, const char *type)
{
    const char *path = uri + strlen(SCHEME), *query = strchrnul(path, '?');
    struct strings given =
        text_split(arena, arena_strndup(arena, path, (size_t)(query - path)), ";");

    struct strings kept =
        strings_select(arena, attribute, &given, !starts_with(*attribute, "type="), *attribute);
    strings_printf(arena, &kept, "type=%s", type);
    return arena_printf(arena, SCHEME "%s%s", strings_join(arena, &kept, ";"), query);
}

enum {
    SMALLEST_RSA_BITS = 2048,
    TOKEN_OBJECT_LIMIT = 64
};

DEFINE_SCOPED(UI_METHOD, UI_destroy_method)
DEFINE_SCOPED(OSSL_STORE_CTX, OSSL_STORE_close)
DEFINE_SCOPED(OSSL_STORE_INFO, OSSL_STORE_INFO_free)

struct unlock {
    const char *path;
    const char *passphrase;
    bool needed;
};

const char *openssl_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());

    ERR_clear_error();
    return reason ?: "unknown OpenSSL error";
}

static int supply_passphrase(char *buffer, int size, int writing, void *context)
{
    struct unlock *unlock = context;
    char prompt[512];

    (void)writing;
    unlock->needed = true;
    if (unlock->passphrase) {
        int length = snprintf(buffer, (size_t)size, "%s", unlock->passphrase);
        return length < size ? length : -1;
    }
    snprintf(prompt, sizeof(prompt), "Passphrase for %s: ", unlock->path);
    if (!isatty(STDIN_FILENO) || EVP_read_pw_string(buffer, size - 1, prompt, 0) != 0)
        return -1;
    return (int)strlen(buffer);
}

static int supply_pin(char *buffer, int size, int writing, void *context)
{
    const struct unlock *unlock = context;

    return unlock->needed ? -1 : supply_passphrase(buffer, size, writing, context);
}

static void wipe_buffer(struct buffer *buffer)
{
    if (buffer->data)
        OPENSSL_cleanse(buffer->data, buffer->size);
    buffer_free(buffer);
}

static void keep_object(struct signer *found, const OSSL_STORE_INFO *info)
{
    int type = OSSL_STORE_INFO_get_type(info);

    if (type == OSSL_STORE_INFO_PKEY && !found->key)
        found->key = OSSL_STORE_INFO_get1_PKEY(info);
    else if (type == OSSL_STORE_INFO_CERT && !found->certificate)
        found->certificate = OSSL_STORE_INFO_get1_CERT(info);
}

/* One search of a token. It logs in once at most: a few wrong PINs would lock the token. */
static int load_from_token(struct unlock *unlock, const char *type, struct signer *found)
{
    autoarena struct arena arena = {0};
    scoped(UI_destroy_method_scoped) UI_METHOD *method =
        must_allocate(UI_UTIL_wrap_read_pem_callback(supply_pin, 0));
    size_t keys = 0;

    TRY(token_connect(unlock->path));
    scoped(OSSL_STORE_close_scoped) OSSL_STORE_CTX *store =
        OSSL_STORE_open(token_uri_for(&arena, unlock->path, type), method, unlock, NULL, NULL);
    if (!store)
        return fail(STATUS_INPUT,
                    "cannot open %s: %s\nName the token's library with ?module-path=FILE or in "
                    "PKCS11_PROVIDER_MODULE.",
                    unlock->path, openssl_reason());
    for (int i = 0; i < TOKEN_OBJECT_LIMIT && !OSSL_STORE_eof(store); i++) {
        scoped(OSSL_STORE_INFO_free_scoped) OSSL_STORE_INFO *info = OSSL_STORE_load(store);
        if (!info)
            break;
        keys += OSSL_STORE_INFO_get_type(info) == OSSL_STORE_INFO_PKEY;
        keep_object(found, info);
    }
    ERR_clear_error();
    if (keys > 1)
        return fail(STATUS_INPUT, "%s matches %zu keys\nAdd object=LABEL or id=ID to it.",
                    unlock->path, keys);
    return 0;
}

/* Takes the first key and certificate in a file, or only what `expected` names if it is not 0. */
static int load_objects(struct unlock *unlock, int expected, struct signer *found)
{
    scoped(wipe_buffer) struct buffer content = {0};

    /* Read first, so that a pipe works and a missing file gets a plain message. */
    TRY(file_read(unlock->path, SMALL_FILE_LIMIT, &content));
    autobio BIO *input = must_allocate(BIO_new_mem_buf(content.data, (int)content.size));
    scoped(UI_destroy_method_scoped) UI_METHOD *method =
        must_allocate(UI_UTIL_wrap_read_pem_callback(supply_passphrase, 0));
    scoped(OSSL_STORE_close_scoped) OSSL_STORE_CTX *store =
        OSSL_STORE_attach(input, "file", NULL, NULL, method, unlock, NULL, NULL, NULL);

    if (store && expected)
        OSSL_STORE_expect(store, expected);
    /* Each attempt consumes input, so the size bounds the attempts on a damaged file. */
    for (size_t i = 0; store && i <= content.size / 16 && !OSSL_STORE_eof(store); i++) {
        scoped(OSSL_STORE_INFO_free_scoped) OSSL_STORE_INFO *info = OSSL_STORE_load(store);
        if (info)
            keep_object(found, info);
    }
    ERR_clear_error();
    return 0;
}

int certificate_load(const char *path, X509 **ret)
{
    autosigner struct signer found = {0};
    struct unlock unlock = {.path = path, .passphrase = ""};

    if (!path)
        return 0;
    if (token_is_uri(path)) {
        unlock.needed = true; /* certificates are public, so no PIN is tried */
        TRY(load_from_token(&unlock, "cert", &found));
    } else {
        TRY(load_objects(&unlock, OSSL_STORE_INFO_CERT, &found));
    }
    if (!found.certificate)
        return fail(STATUS_INPUT,
                    "%s holds no X.509 certificate in PEM or DER form\nGive --cert the "
                    "signing-cert.der that `nvbuild keygen` wrote.",
                    path);
    *ret = found.certificate;
    found.certificate = NULL;
    return 0;
}

bool signer_is_rsa(const struct signer *signer)
{
    return EVP_PKEY_is_a(signer->key, "RSA");
}

static int check_key_kind(const struct signer *signer, const char *path)
{
    char curve[64] = "";

    EVP_PKEY_get_group_name(signer->key, curve, sizeof(curve), NULL);
    ERR_clear_error();
    if (signer_is_rsa(signer) ? EVP_PKEY_get_bits(signer->key) >= SMALLEST_RSA_BITS
                              : word_in(curve, "prime256v1 secp384r1"))
        return 0;
    return fail(
        STATUS_INPUT,
        "%s is a %d-bit %s key, which cannot sign kernel modules\n"
        "Use RSA of 2048 bits or more (`nvbuild keygen` makes one), or ECDSA P-256 or P-384.",
        path, EVP_PKEY_get_bits(signer->key), EVP_PKEY_get0_type_name(signer->key));
}

static int load_token_key(struct unlock *unlock, struct signer *signer)
{
    TRY(load_from_token(unlock, "private", signer));
    if (!signer->key)
        return fail(STATUS_INPUT,
                    "%s gives no private key: %s\n"
                    "Check the URI. The PIN goes in --passphrase-file FILE or NVBUILD_PASSPHRASE.",
                    unlock->path,
                    !unlock->needed      ? "there is no such token, or its library does not load"
                    : unlock->passphrase ? "the PIN is wrong, or there is no such key"
                                         : "the PIN is missing");
    return signer->certificate ? 0 : load_from_token(unlock, "cert", signer);
}

static int load_file_key(struct unlock *unlock, struct signer *signer)
{
    TRY(load_objects(unlock, 0, signer));
    if (!signer->key && unlock->needed)
        return fail(STATUS_INPUT,
                    "cannot unlock %s: the passphrase is %s\n"
                    "Give it with --passphrase-file FILE or in NVBUILD_PASSPHRASE.",
                    unlock->path, unlock->passphrase ? "wrong" : "missing or wrong");
    if (!signer->key)
        return fail(STATUS_INPUT,
                    "%s holds no private key in PEM, DER or PKCS#12 form\nGive --key the "
                    "signing-key.pem that `nvbuild keygen` wrote.",
                    unlock->path);
    return 0;
}

int signer_load(struct signer *signer, const char *key_path, const char *certificate_path,
                const char *passphrase)
{
    struct unlock unlock = {.path = key_path, .passphrase = passphrase};

    if (certificate_path && !text_equal(certificate_path, key_path))
        TRY(certificate_load(certificate_path, &signer->certificate));
    TRY(token_is_uri(key_path) ? load_token_key(&unlock, signer) : load_file_key(&unlock, signer));
    if (!signer->certificate)
        return fail(STATUS_USAGE,
                    "%s holds no certificate\nName the key's certificate with --cert.", key_path);
    if (X509_check_private_key(signer->certificate, signer->key) != 1) {
        ERR_clear_error();
        return fail(STATUS_INPUT,
                    "the certificate in %s does not belong to the key in %s\nGive --key and --cert "
                    "of the same pair.",
                    certificate_path ?: key_path, key_path);
    }
    return check_key_kind(signer, key_path);
}

void signer_release(struct signer *signer)
{
    EVP_PKEY_free(signer->key);
    X509_free(signer->certificate);
    *signer = (struct signer){0};
}

X509 *certificate_parse(const void *der, size_t size)
{
    const unsigned char *next = der;
    X509 *certificate = size > SMALL_FILE_LIMIT ? NULL : d2i_X509(NULL, &next, (long)size);

    ERR_clear_error();
    return certificate;
}

void certificate_to_der(const X509 *certificate, struct buffer *ret)
{
    unsigned char *der = NULL;
    int size = i2d_X509(certificate, &der);

    buffer_append(ret, must_allocate(der), (size_t)size);
    OPENSSL_free(der);
}

const char *certificate_to_pem(struct arena *arena, const X509 *certificate)
{
    autobio BIO *text = must_allocate(BIO_new(BIO_s_mem()));
    char *data = NULL;

    PEM_write_bio_X509(text, certificate);
    long size = BIO_get_mem_data(text, &data);
    return arena_strndup(arena, must_allocate(data), (size_t)size);
}

const char *certificate_subject(struct arena *arena, const X509 *certificate)
{
    autobio BIO *text = must_allocate(BIO_new(BIO_s_mem()));
    char *data = NULL;

    X509_NAME_print_ex(text, X509_get_subject_name(certificate), 0,
                       XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
    long size = BIO_get_mem_data(text, &data);
    return size > 0 ? arena_strndup(arena, data, (size_t)size) : "(no subject)";
}

struct hash certificate_fingerprint(const X509 *certificate)
{
    autobuffer struct buffer der = {0};

    certificate_to_der(certificate, &der);
    return sha256_of(der.data, der.size);
}

int64_t certificate_start(const X509 *certificate)
{
    struct tm start;

    return ASN1_TIME_to_tm(X509_get0_notBefore(certificate), &start) ? MAX(timegm(&start), 1) : 1;
}

/* Making a key and its self-signed certificate. */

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
    int created = TRY(pending_commit_new(file));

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
