/* Named mirrors, which make a URL of a relative path, and what TLS needs for a private one. */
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

/* Named mirrors. Locks and recipes say "mirror name plus relative path"; this makes a URL of it. */

struct mirror {
    const char *name;
    const char *url;    /* with no final slash; NULL if the user turned the mirror off */
    bool allow_expired; /* the host's apt takes expired indexes from it */
    bool is_users;      /* the user gave this address */
    bool is_vault;      /* it only keeps old files, and may answer 403 for one that it lacks */
    int connections;    /* how many it allows, if it is known to limit its clients; else 0 */
    struct mirror_tls tls;
};

DEFINE_LIST(mirrors, struct mirror);

/* Adds or replaces one. `address` is an http, https or file URL, an absolute path, or "off". */
int mirrors_set(struct arena *arena, struct mirrors *mirrors, const char *name, const char *address,
                bool allow_expired);

/* Puts "USER:PASSWORD" into an HTTP mirror's URL, unless that has credentials. */
void mirrors_add_credentials(struct arena *arena, struct mirrors *mirrors, const char *name,
                             const char *secret);

const struct mirror *mirrors_find(const struct mirrors *mirrors, const char *name);

/*
 * For a failure that is recorded already: if any of the named mirrors is off, the message then
 * begins with that cause. Returns whether one is.
 */
bool mirrors_blame_off(struct arena *arena, const struct mirrors *mirrors,
                       const struct strings *names);

/* Percent-encodes the path. The mirror must be on. */
const char *mirror_url(struct arena *arena, const struct mirror *mirror, const char *path);

bool url_is_local(const char *url);

/* The URL without its user name and password. Every message shows URLs this way. */
const char *url_redact(struct arena *arena, const char *url);
