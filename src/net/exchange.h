/* One HTTP request with any method, and its answer whatever the status. It follows no redirect. */
#pragma once

#include "net/request.h"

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
