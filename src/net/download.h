/* Parallel downloads that resume, retry and hash what they write; and single requests. */
#pragma once

#include "crypto/digest.h"
#include "net/mirrors.h"
#include "net/request.h"

/* Parallel downloads that resume, retry, and hash what they write. */

enum download_outcome {
    DOWNLOAD_DONE,
    DOWNLOAD_NOT_FOUND,
    DOWNLOAD_FAILED,
    DOWNLOAD_WRONG_CONTENT,
};

struct download {
    const struct mirror *mirror;
    const char *url;    /* on that mirror */
    int fd;             /* gets the content; with `sha256`, what it already holds is resumed */
    const char *sha256; /* NULL if not known: then every attempt starts from the first byte */
    int64_t size;       /* exact with `sha256`, else a limit */
    bool https_only;
    bool in_vault; /* a 403 then means that the file is not there */

    enum download_outcome outcome;
    const char *reason; /* unless done */
    const char *advice; /* lines that say what to do about the reason, or NULL */
    struct hash received;
    int64_t received_size;
};

/*
 * Runs them all and sets each one's outcome. Fails only for a local cause, such as a full disk.
 * Wrong content is truncated away; a download that was merely cut short is left to be resumed.
 */
int download_all(struct arena *arena, const struct net_options *options, struct download *downloads,
                 size_t count);

/* One HTTP request with any method, and its answer whatever the status. It follows no redirect. */

struct exchange {
    const char *method, *url;
    struct strings headers;
    const char *text;     /* the body, or NULL for... */
    struct extent body;   /* ...this, which may be empty */
    const char *label;    /* for a progress line while the body is sent, or NULL */
    struct extent output; /* with a size, it takes up to that much of an answer of 200 */
};

struct answer {
    long status;
    const char *body;
    const char *location;  /* absolute, or NULL */
    const char *challenge; /* WWW-Authenticate, or NULL */
};

/*
 * Tries again, with backoff, while there is no answer or one that asks for patience; after that it
 * fails with STATUS_NETWORK. Messages name only the URL's origin, as the rest may hold a token.
 */
int exchange_run(struct arena *arena, const struct net_options *options,
                 const struct exchange *exchange, struct answer *ret);
