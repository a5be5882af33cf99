/* What the commands that resolve or fetch have in common: recipes, mirrors and the cache. */
#pragma once

#include "buildroot/driver.h"
#include "resolve/resolve.h"

/* The user's files for TLS, each "NAME=FILE"; of two for one name, the later counts. */
struct tls_settings {
    struct strings certificates, keys, authorities;
};

struct context_options {
    struct request request;
    const char *root; /* an installed system that completes the request, or NULL */
    const char *lock; /* a stored lock that answers the request, or NULL */

    const char *cache;   /* NULL for the user's own */
    const char *sandbox; /* one of SANDBOX_KINDS */
    struct strings recipes, keyrings;
    struct strings mirrors; /* "NAME=URL" */
    struct tls_settings tls;
    struct net_options net;
    bool offline, allow_expired, refresh;
};

/* Its members point at each other, so it must stay where it was opened. */
struct context {
    struct arena *arena;
    const struct context_options *options; /* borrowed */
    struct request request;
    struct recipes recipes;
    struct cache cache;
    struct mirrors mirrors;
    struct fetcher fetcher;
    struct resolver resolver;
};

#define CONTEXT_INIT ((struct context){.cache = {.lock_fd = -1}})
int context_open(struct arena *arena, const struct context_options *options,
                 struct context *context);
void context_close(struct context *context);
#define autocontext scoped(context_close)

/* Only the recipes, as a context has them. Without `refresh` it does not make a cache, or need one.
 */
int catalog_load(struct arena *arena, const struct context_options *options, struct recipes *ret);

/*
 * A context for another request, with its own arena. It borrows the recipes, mirrors and cache of
 * `base`, and must not be closed.
 */
void context_derive(struct arena *arena, const struct context *base,
                    const struct context_options *options, struct context *ret);

/* Reads the stored lock, or else resolves the request. `early` may be NULL. */
int context_lock(const struct context *context, struct early_unpack *early, struct lock *ret);

/* Gets the lock's inputs into the cache, and reports on it. */
int context_fetch(const struct context *context, const struct lock *lock, bool for_test,
                  struct fetch_totals *ret);

/* Creates a log at `path`, or in the cache if that is NULL. Returns the descriptor. */
int context_open_log(const struct context *context, const char *path,
                     const struct work_directory *work, const char **ret_path);

/* Opens the cache alone. A NULL path means the user's own. */
int open_cache(struct arena *arena, const char *path, struct cache *cache);

/* $VARIABLE/nvbuild, else ~/FALLBACK/nvbuild; NULL if there is no home directory either. */
const char *xdg_directory(struct arena *arena, const char *variable, const char *fallback);

/* `overrides` are "NAME=URL"; of two for one name, the later counts. */
int mirrors_setup(struct arena *arena, const struct recipes *recipes,
                  const struct strings *overrides, struct mirrors *ret);

/* After mirrors_setup(). They take the place of the files that it found on the host. */
int mirrors_use_tls(struct arena *arena, const struct tls_settings *settings,
                    struct mirrors *mirrors);

/* Refuses a name that neither the recipes nor a lock's inputs (which may be NULL) have. */
int mirrors_check_names(struct arena *arena, const struct recipes *recipes,
                        const struct lock_inputs *locked, const struct mirrors *mirrors);

/* Which key signs: the user's, the default one, or none. */

#define KEY_FILE_NAME "signing-key.pem"
#define CERTIFICATE_FILE_NAME "signing-cert.der"
#define DEFAULT_KEY_NAME "nvbuild module signing key"

struct signing_options {
    bool is_unsigned;
    const char *key, *certificate, *passphrase_file; /* each may be NULL */
};

/*
 * Returns 1 with the key, or 0 for an unsigned build. If the options name no key, it is that of
 * `kernel_tree` (which may be NULL), else the default one, which this makes if it is missing.
 */
int signing_load(struct arena *arena, const struct signing_options *options,
                 const char *kernel_tree, struct signer *signer);

/* From the file at `path`, NVBUILD_PASSPHRASE or KBUILD_SIGN_PIN; NULL if none is set. */
int signing_passphrase(struct arena *arena, const char *path, const char **ret);

/* Where the default key is kept. */
int signing_default_directory(struct arena *arena, const char **ret);

/* Says how to make nodes trust the certificate. */
void signing_explain_enrollment(const char *certificate_path);
