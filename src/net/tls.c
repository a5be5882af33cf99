#include "net/mirrors.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "crypto/key.h"
#include "net/request.h"

#define KEY_SUFFIX "-key.pem"

DEFINE_SCOPED(EVP_PKEY, EVP_PKEY_free)

/* Without it, OpenSSL asks on the terminal. */
static int no_passphrase(char *buffer, int size, int writing, void *context)
{
    (void)size, (void)writing, (void)context;
    *buffer = '\0';
    return -1;
}

static int open_pem(const char *path, BIO **ret)
{
    autoclose int fd = TRY(file_open(path));

    *ret = must_allocate(BIO_new_fd(take_fd(&fd), BIO_CLOSE));
    return 0;
}

static int read_certificate(const char *path, X509 **ret)
{
    autobio BIO *input = NULL;

    TRY(open_pem(path, &input));
    *ret = PEM_read_bio_X509(input, NULL, no_passphrase, NULL);
    ERR_clear_error();
    return *ret ? 0 : fail(STATUS_INPUT, "%s holds no certificate in PEM form", path);
}

static int check_key(const char *path, const char *certificate_path, const X509 *certificate)
{
    autobio BIO *input = NULL;

    TRY(open_pem(path, &input));
    scoped(EVP_PKEY_free_scoped) EVP_PKEY *key =
        PEM_read_bio_PrivateKey(input, NULL, no_passphrase, NULL);
    const bool fits = key && X509_check_private_key(certificate, key) == 1;
    ERR_clear_error();
    if (!key)
        return fail(STATUS_INPUT,
                    "%s holds no private key in PEM form, or one with a passphrase\n"
                    "Name the key with --mirror-key NAME=FILE.",
                    path);
    return fits ? 0 : fail(STATUS_INPUT, "%s is not the key of %s", path, certificate_path);
}

static const char *key_beside(struct arena *arena, const char *path)
{
    if (!ends_with(path, ".pem"))
        return path;
    const char *beside = arena_printf(arena, "%s" KEY_SUFFIX, without_suffix(arena, path, ".pem"));
    return access(beside, F_OK) == 0 ? beside : path;
}

/* Sets the pair if it lasts past *until, which it then moves on. */
static int offer_pair(struct arena *arena, const char *path, const char *key, time_t *until,
                      struct mirror_tls *tls)
{
    autocertificate X509 *certificate = NULL;
    struct tm end = {0};

    key = key ?: key_beside(arena, path);
    TRY(read_certificate(path, &certificate));
    TRY(check_key(key, path, certificate));
    if (!ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end) || timegm(&end) <= 0)
        return fail(STATUS_INPUT, "%s has no readable date of expiry", path);
    if (timegm(&end) <= *until)
        return 0;
    *until = timegm(&end);
    tls->certificate = path;
    tls->key = key;
    tls->expired_on = *until < time(NULL) ? time_text(arena, "%F", *until) : NULL;
    return 0;
}

int tls_use_certificate(struct arena *arena, const char *path, const char *key,
                        struct mirror_tls *tls)
{
    autoclose int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct strings names;
    time_t until = 0;

    if (directory < 0)
        return offer_pair(arena, path, key, &until, tls);
    TRY(directory_list(arena, directory, path, &names));
    int result = fail(STATUS_INPUT, "the directory %s holds no certificate", path);
    list_each (name, &names)
        if (ends_with(*name, ".pem") && !ends_with(*name, KEY_SUFFIX))
            result = offer_pair(arena, path_join(arena, path, *name), key, &until, tls);
    return until > 0 ? 0 : result;
}

int tls_use_authority(const char *path, struct mirror_tls *tls)
{
    autocertificate X509 *certificate = NULL;

    TRY(read_certificate(path, &certificate));
    tls->authority = path;
    return 0;
}

void tls_from_host(struct arena *arena, const struct strings *certificates,
                   const struct strings *authorities, struct mirror_tls *tls)
{
    if (certificates->count > 0)
        tls->lack =
            arena_printf(arena, "there is none in %s", strings_join(arena, certificates, " or "));
    list_each (path, certificates)
        if (!tls->certificate && access(*path, F_OK) == 0 &&
            tls_use_certificate(arena, *path, NULL, tls) < 0)
            tls->lack = error_summary(arena);
    list_each (path, authorities)
        if (tls_use_authority(*path, tls) == 0)
            break;
}

void tls_apply(const struct mirror_tls *tls, CURL *handle)
{
    curl_easy_setopt(handle, CURLOPT_SSLCERT, tls->certificate);
    curl_easy_setopt(handle, CURLOPT_SSLKEY, tls->key);
    if (tls->authority)
        curl_easy_setopt(handle, CURLOPT_CAINFO, tls->authority);
}

/* The alert that refuses a client is often lost in the reset, so any hang-up may be one. */
static bool may_be_turned_away(CURL *handle, CURLcode code)
{
    return request_status(handle) == 403 ||
           (request_status(handle) == 0 &&
            (code == CURLE_SSL_CONNECT_ERROR || code == CURLE_SEND_ERROR ||
             code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING));
}

const char *tls_advice(struct arena *arena, const char *mirror, const struct mirror_tls *tls,
                       CURL *handle, CURLcode code)
{
    const char *text;

    if (code == CURLE_PEER_FAILED_VERIFICATION && tls->authority)
        text = arena_printf(
            arena, "%s does not vouch for the mirror. Name its CA with --mirror-ca %s=FILE.",
            tls->authority, mirror);
    else if (code == CURLE_PEER_FAILED_VERIFICATION)
        text = arena_printf(
            arena, "If the mirror has a CA of its own, name it with --mirror-ca %s=FILE.", mirror);
    else if (!may_be_turned_away(handle, code))
        return NULL;
    else if (tls->expired_on)
        text = arena_printf(arena, "The client certificate %s expired on %s.", tls->certificate,
                            tls->expired_on);
    else if (tls->certificate)
        text = arena_printf(arena,
                            "The client certificate %s may not give access to this. Name another "
                            "with --mirror-cert %s=FILE.",
                            tls->certificate, mirror);
    else if (tls->lack)
        text = arena_printf(
            arena,
            "The mirror needs a client certificate: %s.\nName one with --mirror-cert %s=FILE.",
            tls->lack, mirror);
    else
        text = arena_printf(
            arena, "If the mirror needs a client certificate, name it with --mirror-cert %s=FILE.",
            mirror);
    return arena_printf(arena, "%s%s%s\nOr name another mirror with --mirror %s=URL.", text,
                        tls->advice ? "\n" : "", tls->advice ?: "", mirror);
}
