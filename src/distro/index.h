/* Small files that change in place and have no hash: signed indexes, feeds and public keys. */
#pragma once

#include <solv/repo.h>

#include "recipe/recipes.h"

struct index_client {
    struct arena *arena;
    const struct fetcher *fetcher;
    struct strings keyrings; /* beside the recipe's */
    bool allow_expired;
    struct shared_repos *shared; /* may be NULL */
};

enum {
    LARGE_INDEX_SIZE_LIMIT = 512 << 20
};

struct index {
    struct place place;
    bool optional;   /* with --offline, a missing one is then no error */
    bool https_only; /* for one that no signature vouches for */
    bool only_lists; /* all that it lists is signed, so the user's own mirror may lack HTTPS */
    bool in_vault;   /* a 403 then means that it is not there */
    bool is_large;   /* a list of packages */
    bool from_cache; /* read the saved copy, as with --offline */
    const char *key; /* its name in the cache; NULL derives one */

    const char *name; /* for messages */
    struct buffer text;
    const char *unsaved_path;
    bool is_outdated; /* it is not to be saved */
};

/*
 * Downloads it, or with --offline reads the copy that index_keep() saved. Returns 1, or 0 if the
 * mirror is off or has no such file.
 */
int index_load(const struct index_client *client, struct index *index);

/* index_load(), where a missing file is an error. */
int index_require(const struct index_client *client, struct index *index);

const char *index_saved_path(const struct index_client *client, const struct index *index);

/* Reads the saved copy of one that was just downloaded. False if there is none that differs. */
bool index_read_saved(const struct index *index, struct buffer *ret);

/*
 * For a signed index that is older than its saved copy, which then stays. Unless the user accepts
 * old indexes, it also takes that copy's text and sets `from_cache`.
 */
int index_refuse_older(const struct index_client *client, struct index *index);

/* For a file that goes with a signed index: it is read and saved as that one is. */
void index_follow(const struct index *leader, struct index *index);

/* Saves it, once it has been accepted. */
int index_keep(const struct index *index);

/* Removes the saved copy of one that its mirror no longer has. */
void index_forget(const struct index *index);

void index_release(struct index *index);
#define autoindex scoped(index_release)

DEFINE_SCOPED(FILE, fclose)

typedef int index_parser(Repo *repo, const struct cache *cache, const struct blob *index);

/* Fills the repository from a fetched index. `parse` runs only if the cache has no result of it. */
int parsed_index_load(Repo *repo, const struct cache *cache, const struct blob *index,
                      index_parser *parse);
