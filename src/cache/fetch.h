/* Getting content into the cache, from the first of its locations that has it. */
#pragma once

#include "cache/cache.h"
#include "net/download.h"

struct location {
    const char *mirror;
    const char *path;

    /* Set where the path is a tar that holds the content, as Debian's sources hold runfiles. */
    const char *member;
    const char *container_sha256;
    int64_t container_size;
};

struct blob {
    const char *name;
    const char *sha256;
    int64_t size;
    LIST(struct location) locations;
};

DEFINE_LIST(blobs, const struct blob *);

struct fetcher {
    const struct cache *cache;
    const struct mirrors *mirrors;
    struct net_options net;
    bool offline; /* file:// mirrors still work */
};

struct fetch_totals {
    int64_t files, bytes;
    int64_t downloaded_files, downloaded_bytes;
};

/*
 * Afterward each blob is in the cache and matches its hash. If one cannot be had, the status is
 * STATUS_INPUT if some location gave wrong content, STATUS_TARGET if each said that it has no such
 * file, and else STATUS_NETWORK. `ret` may be NULL.
 */
int fetch_blobs(const struct fetcher *fetcher, const struct blobs *blobs, struct fetch_totals *ret);

/* fetch_blobs() for one. Returns a descriptor for it. */
int fetch_open(const struct fetcher *fetcher, const struct blob *blob);

/* Copies a file into the cache, and sets the blob's hash and size. */
int blob_import(struct arena *arena, const struct cache *cache, int fd, const char *name,
                struct blob *blob);

/* For content with no published hash: takes it over HTTPS only, and sets its hash and size. */
int fetch_unhashed(struct arena *arena, const struct fetcher *fetcher, struct blob *blob);

/*
 * For content whose SHA-256 or SHA-512 is known, and not its size: takes it as fetch_unhashed()
 * does, unless the cache has it, and checks it.
 */
int fetch_unsized(struct arena *arena, const struct fetcher *fetcher, const char *hash,
                  struct blob *blob);

/*
 * Sets the URL for a location. Returns NULL, or why the location cannot be used on this run:
 * its mirror is unknown or off, or the run is offline.
 */
const char *fetcher_locate(struct arena *arena, const struct fetcher *fetcher,
                           const struct location *location, const char **ret_url);
