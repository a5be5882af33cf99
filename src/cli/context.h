/* What the commands that resolve or fetch have in common, set up from the settings. */
#pragma once

#include "cli/command.h"
#include "resolve/resolve.h"

/* Its members point at each other, so it must stay where it was opened. */
struct context {
    struct recipes recipes;
    struct cache cache;
    struct mirrors mirrors;
    struct fetcher fetcher;
    struct resolver resolver;
    struct head_start *head_start; /* NULL unless the command offers one */
    struct request request;
};

#define CONTEXT_INIT ((struct context){.cache = {.lock_fd = -1}})
int context_open(const struct invocation *invocation, struct context *context);
void context_close(struct context *context);
#define autocontext scoped(context_close)

/* Reads --lock, or else resolves the request. */
int context_lock(const struct invocation *invocation, struct context *context, struct lock *ret);

/* Gets the lock's inputs into the cache, and reports on it. */
int context_fetch(const struct context *context, const struct lock *lock, bool for_test,
                  struct fetch_totals *ret);

/* Creates --log, or a log in the cache, and reports its path. Returns the descriptor. */
int context_open_log(const struct invocation *invocation, const struct context *context,
                     const struct work_folder *work, const char **ret_path);

/* The parts of context_open(), for commands that need no more. */
int open_cache(const struct invocation *invocation, struct cache *cache);
struct net_options read_net_options(const struct settings *settings);
