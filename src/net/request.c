#include "net/request.h"

#include <sys/random.h>

#include "base/release.h"

enum {
    LONGEST_BACKOFF_SECONDS = 60
};

static bool names_proxy(void)
{
    return env_text("http_proxy") || env_text("https_proxy") || env_text("HTTPS_PROXY") ||
           env_text("all_proxy") || env_text("ALL_PROXY");
}

/* The curl program reads these variables; the library does not. */
static void set_trust(CURL *handle)
{
    const char *bundle = env_text("CURL_CA_BUNDLE") ?: env_text("SSL_CERT_FILE");
    const char *directory = env_text("SSL_CERT_DIR");

    if (bundle)
        curl_easy_setopt(handle, CURLOPT_CAINFO, bundle);
    if (directory)
        curl_easy_setopt(handle, CURLOPT_CAPATH, directory);
}

static void set_protocols(CURL *handle, bool https_only)
{
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, https_only ? "https,file" : "http,https,file");
    curl_easy_setopt(handle, CURLOPT_REDIR_PROTOCOLS_STR, https_only ? "https" : "http,https");
#else
    long remote = CURLPROTO_HTTPS | (https_only ? 0 : CURLPROTO_HTTP);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS, remote | CURLPROTO_FILE);
    curl_easy_setopt(handle, CURLOPT_REDIR_PROTOCOLS, remote);
#endif
}

CURL *request_new(const struct net_options *options, const char *url, bool https_only)
{
    CURL *handle = must_allocate(curl_easy_init());

    curl_easy_setopt(handle, CURLOPT_URL, url);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "nvbuild/" NVBUILD_VERSION);
    curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(handle, CURLOPT_MAXREDIRS, (long)REDIRECT_LIMIT);
    curl_easy_setopt(handle, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 262144L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)options->stall_seconds);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)options->stall_seconds);
    set_protocols(handle, https_only);
    set_trust(handle);
    return handle;
}

long request_status(CURL *handle)
{
    long code = 0;

    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

/* Retry-After, which libcurl reads as a number or as a date; 0 if there is none. */
static long long seconds_asked(CURL *handle)
{
    curl_off_t asked = 0;

    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &asked);
    return MAX(asked, 0);
}

static enum request_result classify_status(CURL *handle)
{
    const long status = request_status(handle);

    if (status == 429 || (status == 503 && seconds_asked(handle) > 0))
        return REQUEST_THROTTLED;
    if (status == 404 || status == 410)
        return REQUEST_NOT_FOUND;
    if (status == 416)
        return REQUEST_CANNOT_RESUME;
    return status == 408 || status >= 500 ? REQUEST_TRANSIENT : REQUEST_REFUSED;
}

enum request_result request_classify(CURL *handle, CURLcode code)
{
    switch (code) {
    case CURLE_OK:
        return REQUEST_COMPLETE;
    case CURLE_HTTP_RETURNED_ERROR:
        return classify_status(handle);
    case CURLE_FILE_COULDNT_READ_FILE:
        return REQUEST_NOT_FOUND;
    case CURLE_RANGE_ERROR:
    case CURLE_BAD_DOWNLOAD_RESUME:
        return REQUEST_CANNOT_RESUME;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
        return REQUEST_UNREACHABLE;
    case CURLE_OPERATION_TIMEDOUT:
        return request_status(handle) == 0 ? REQUEST_UNREACHABLE : REQUEST_TRANSIENT;
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
        return REQUEST_REFUSED;
    default:
        return REQUEST_TRANSIENT;
    }
}

const char *request_reason(struct arena *arena, CURL *handle, CURLcode code, const char *detail)
{
    const char *text = *detail ? text_trim(arena, detail) : curl_easy_strerror(code);

    if (code == CURLE_HTTP_RETURNED_ERROR && seconds_asked(handle) > LONGEST_WAIT_SECONDS)
        return arena_printf(arena,
                            "HTTP %ld, and the server asks to be left alone for %lld minutes",
                            request_status(handle), seconds_asked(handle) / 60);
    if (code == CURLE_HTTP_RETURNED_ERROR)
        return arena_printf(arena, "HTTP %ld", request_status(handle));
    /* curl quotes the variable, or the part of a password that it took for the host. */
    if (code == CURLE_COULDNT_RESOLVE_PROXY || (strcasestr(text, "proxy") && strchr(text, '\'')))
        return "the proxy that http_proxy, https_proxy or all_proxy names is malformed or unknown; "
               "percent-encode its password";
    if (code == CURLE_COULDNT_CONNECT && names_proxy())
        return "cannot connect; unless no_proxy covers this host, that is to the proxy that "
               "http_proxy, https_proxy or all_proxy names";
    if (code == CURLE_FILE_COULDNT_READ_FILE)
        return "no such readable file";
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return arena_printf(arena, "%s (SSL_CERT_FILE can name a private CA)", text);
    return text;
}

double request_backoff(CURL *handle, int failures, bool throttled)
{
    const double asked = (double)seconds_asked(handle);
    uint8_t random = 0;
    /* Limits are mostly counted by the minute, which the default four retries then outlast. */
    double wait = (throttled && asked == 0 ? 2 : 0.25) * (1 << MIN(failures, 8));

    if (getrandom(&random, sizeof(random), 0) == 1)
        wait *= 1 + random / 512.0;
    return MAX(asked, MIN(wait, LONGEST_BACKOFF_SECONDS));
}

/* Taking URLs apart and putting them together. */

DEFINE_SCOPED(CURLU, curl_url_cleanup)
DEFINE_SCOPED(char, curl_free)

static const char *url_part(struct arena *arena, CURLU *url, CURLUPart part)
{
    scoped(curl_free_scoped) char *text = NULL;

    curl_url_get(url, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
    return arena_strdup(arena, text ?: "");
}

const char *url_origin(struct arena *arena, const char *url)
{
    scoped(curl_url_cleanup_scoped) CURLU *parsed = must_allocate(curl_url());

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) != CURLUE_OK)
        return "";
    return text_lower(arena,
                      arena_printf(arena, "%s://%s:%s", url_part(arena, parsed, CURLUPART_SCHEME),
                                   url_part(arena, parsed, CURLUPART_HOST),
                                   url_part(arena, parsed, CURLUPART_PORT)));
}

const char *url_escape(struct arena *arena, const char *text)
{
    scoped(curl_free_scoped) char *escaped = must_allocate(curl_easy_escape(NULL, text, 0));

    return arena_strdup(arena, escaped);
}

const char *url_of_location(struct arena *arena, const char *base, const char *line)
{
    static const char name[] = "location:";
    scoped(curl_url_cleanup_scoped) CURLU *url = must_allocate(curl_url());

    if (strncasecmp(line, name, strlen(name)) != 0 ||
        curl_url_set(url, CURLUPART_URL, base, 0) != CURLUE_OK ||
        curl_url_set(url, CURLUPART_URL, text_trim(arena, line + strlen(name)), 0) != CURLUE_OK)
        return NULL;
    return url_part(arena, url, CURLUPART_URL);
}
