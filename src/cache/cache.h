/*
 * The cache directory. It is safe for concurrent runs and can be copied to another host.
 *
 *   sha256/HASH    downloads and products, named only once whole, and hashed again on every use
 *   partial/HASH   downloads under way, each locked by the run that writes it
 *   index/NAME     the last signed index of each suite, for --offline; checked again on every use
 *   derived/KEY    the hash of something made from downloads, such as modules or a guest,
 *                  and a seal that only the holder of the cache secret can make
 *   work/XXXXXX/   one locked directory for each running build
 *   logs/          compile logs
 */
#pragma once

#include "crypto/digest.h"
#include "document/json.h"
#include "document/value.h"

struct cache {
    const char *path;   /* absolute */
    int lock_fd;        /* held shared while a run uses the cache, exclusive by prune */
    bool is_read_only;  /* it then serves what it has, for as long as nothing needs writing */
    struct hash secret; /* for seals; whoever opens the cache sets it */
};

#define CACHE_INIT ((struct cache){.lock_fd = -1})

/* Creates the directory if need be, and clears away the work directories of killed runs. */
int cache_open(struct arena *arena, const char *path, struct cache *cache);
void cache_close(struct cache *cache);

const char *cache_path(struct arena *arena, const struct cache *cache, const char *area,
                       const char *name);

/* Whether the content is there and intact. A damaged copy is removed, with a warning. */
int cache_has(const struct cache *cache, const char *sha256, const char *name);

/* Opens content that cache_has() or a fetch has just vouched for. Returns the descriptor. */
int cache_open_blob(const struct cache *cache, const char *sha256, const char *name);

/* Copies a file in. */
int cache_import(const struct cache *cache, int fd, const char *name, struct hash *ret_hash);

/*
 * Shares content with a work directory, by a hard link where the file system has them. The file
 * must not change afterward. cache_lend() is for content that cache_has() has just vouched for.
 */
int cache_adopt(const struct cache *cache, int root_fd, const char *path, struct hash *ret);
int cache_lend(const struct cache *cache, const char *sha256, int root_fd, const char *path);

/* Keeps a file that was made from other inputs, under a key that stands for all of them. */
int cache_remember(const struct cache *cache, const char *key, int fd);

/* The same for content that the cache has. */
int cache_remember_blob(const struct cache *cache, const char *key, const char *sha256);

/* Returns 1 with the path of what was kept, or 0 if it is not there, intact and sealed by us. */
int cache_recall(struct arena *arena, const struct cache *cache, const char *key, const char **ret);

/* cache_recall() with no check of the seal, for content that has its own signature. */
int cache_recall_unsealed(struct arena *arena, const struct cache *cache, const char *key,
                          const char **ret);

/* cache_remember() and cache_recall() for a small JSON document. */
int cache_remember_json(const struct cache *cache, const char *key, const json_t *document);
int cache_recall_json(struct arena *arena, const struct cache *cache, const char *key,
                      const struct value **ret);

/* A key for something that this very build of nvbuild makes from `what`. */
const char *cache_key(struct arena *arena, const char *kind, const char *what);

/* A private directory that is removed with its scope, or by a later run after kill -9. */
struct work_directory {
    const char *path;
    int fd;
};

#define WORK_DIRECTORY_INIT ((struct work_directory){.fd = -1})
int work_directory_create(struct arena *arena, const struct cache *cache,
                          struct work_directory *work);
void work_directory_remove(struct work_directory *work);
#define autowork scoped(work_directory_remove)

struct cache_usage {
    int64_t files, bytes;
};

#define CACHE_AREAS "sha256 partial index derived work logs"
int cache_measure(const struct cache *cache, const char *area, struct cache_usage *ret);

/* Waits for other runs, then removes what has not been used for `age_seconds`. */
int cache_prune(const struct cache *cache, int64_t age_seconds, struct cache_usage *ret_removed);
