/* What TLS needs for a private mirror: a client certificate, its key, and the mirror's own CA. */
#pragma once

#include <curl/curl.h>

#include "base/base.h"

/* Each member may be NULL. */
struct mirror_tls {
    const char *certificate, *key, *authority; /* PEM files */
    const char *expired_on;                    /* the certificate's last day, if that has passed */
    const char *lack;   /* why a mirror that is known to want a certificate has none */
    const char *advice; /* how to get one */
};

/*
 * Checks a certificate and its key, and sets them. With no `key`, that is NAME-key.pem beside
 * NAME.pem, or else in the certificate's own file. For a directory of such pairs, as
 * subscription-manager keeps, it takes the one that lasts longest.
 */
int tls_use_certificate(struct arena *arena, const char *path, const char *key,
                        struct mirror_tls *tls);
int tls_use_authority(const char *path, struct mirror_tls *tls);

/* Takes the first of each that is usable. That none is matters only once the mirror refuses. */
void tls_from_host(struct arena *arena, const struct strings *certificates,
                   const struct strings *authorities, struct mirror_tls *tls);

void tls_apply(const struct mirror_tls *tls, CURL *handle);

/* What to do about a failed HTTPS request; NULL if certificates have nothing to do with it. */
const char *tls_advice(struct arena *arena, const char *mirror, const struct mirror_tls *tls,
                       CURL *handle, CURLcode code);
