/* One HTTP or file request: how libcurl is set up for it, and what its result means. */
#pragma once

#include <curl/curl.h>

#include "base/base.h"

enum {
    REDIRECT_LIMIT = 10,
    LONGEST_WAIT_SECONDS = 300 /* a server that asks for more is given up */
};

/* Servers that did not answer, so that the later targets of a run need not wait for them again. */
struct dead_server {
    const char *origin;
    double since;
};

struct dead_servers {
    struct arena *arena;
    LIST(struct dead_server) servers;
};

struct net_options {
    int retries;               /* after the first attempt */
    int stall_seconds;         /* for connecting, and for a transfer that stands still */
    struct dead_servers *dead; /* may be NULL */
};

/* Honors the proxy variables, ~/.netrc, CURL_CA_BUNDLE, SSL_CERT_FILE and SSL_CERT_DIR. */
CURL *request_new(const struct net_options *options, const char *url, bool https_only)
    __attribute__((returns_nonnull));

enum request_result {
    REQUEST_COMPLETE,
    REQUEST_NOT_FOUND,
    REQUEST_CANNOT_RESUME,
    REQUEST_UNREACHABLE, /* no answer at all; waiting may help */
    REQUEST_TRANSIENT,   /* waiting may help */
    REQUEST_THROTTLED,   /* the server limits its clients: waiting and fewer connections help */
    REQUEST_REFUSED,     /* waiting does not help */
};

/* The HTTP status, or 0 before there is one. */
long request_status(CURL *handle);

enum request_result request_classify(CURL *handle, CURLcode code);

/* `detail` is the handle's CURLOPT_ERRORBUFFER. */
const char *request_reason(struct arena *arena, CURL *handle, CURLcode code, const char *detail);

/*
 * Seconds before attempt number `failures` + 1: doubling, with jitter, or what the server asks if
 * that is more. A `throttled` client that was told no time starts with a longer wait.
 */
double request_backoff(CURL *handle, int failures, bool throttled);

/* "scheme://host:port", in lower case; "" if it is no URL. */
const char *url_origin(struct arena *arena, const char *url);

const char *url_escape(struct arena *arena, const char *text);

/* Where a header's line leads from `base`; NULL unless it is a Location with a valid address. */
const char *url_of_location(struct arena *arena, const char *base, const char *line);
