/* Named mirrors. Locks and recipes say "mirror name plus relative path"; this makes a URL of it. */
#pragma once

#include "net/tls.h"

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
