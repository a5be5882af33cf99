#include "distro/index.h"

#include <solv/repo_solv.h>
#include <solv/repo_write.h>
#include <solv/solvversion.h>

enum {
    INDEX_SIZE_LIMIT = 32 << 20
};

static size_t size_limit(const struct index *index)
{
    return index->is_large ? LARGE_INDEX_SIZE_LIMIT : INDEX_SIZE_LIMIT;
}

static int download(const struct index_client *client, struct index *index,
                    const struct mirror *mirror, const char *url)
{
    static const enum status statuses[] = {
        [DOWNLOAD_FAILED] = STATUS_NETWORK, [DOWNLOAD_WRONG_CONTENT] = STATUS_INPUT};
    autoclose int fd = TRY(file_in_memory(NULL, 0));
    const bool is_plain = starts_with(url, "http:");
    const bool excused = is_plain && index->only_lists && mirror->is_users;
    struct download download = {.mirror = mirror,
                                .url = url,
                                .fd = fd,
                                .size = (int64_t)size_limit(index),
                                .https_only = index->https_only && !excused,
                                .in_vault = index->in_vault};

    if (download.https_only && is_plain)
        return fail(
            STATUS_USAGE,
            "%s is not signed, so it must come over HTTPS\nGive --mirror %s an https:// address.",
            index->name, index->place.mirror);
    TRY(download_all(client->arena, &client->fetcher->net, &download, 1));
    if (download.outcome == DOWNLOAD_NOT_FOUND)
        return 0;
    if (download.outcome == DOWNLOAD_FAILED && download.advice)
        return fail(STATUS_NETWORK, "cannot download %s: %s\n%s", index->name, download.reason,
                    download.advice);
    if (download.outcome != DOWNLOAD_DONE)
        return fail(
            statuses[download.outcome],
            "cannot download %s: %s\nTry again, or name another mirror with --mirror %s=URL.",
            index->name, download.reason, index->place.mirror);
    if (excused && index->https_only)
        log_warning("%s has no signature and came without HTTPS, so it could hide updates",
                    index->name);
    TRY(fd_read_back(fd, index->name, size_limit(index), &index->text));
    return 1;
}

const char *index_saved_path(const struct index_client *client, const struct index *index)
{
    struct arena *arena = client->arena;
    const char *key =
        arena_printf(arena, "%s_%s", index->place.mirror, index->key ?: index->place.path);

    return cache_path(arena, client->fetcher->cache, "index", text_replace(arena, key, "/", "_"));
}

int index_load(const struct index_client *client, struct index *index)
{
    struct arena *arena = client->arena;
    const struct fetcher *fetcher = client->fetcher;
    const struct location location = {.mirror = index->place.mirror, .path = index->place.path};
    const char *saved = index_saved_path(client, index);
    const char *url = NULL, *obstacle = fetcher_locate(arena, fetcher, &location, &url);
    const struct mirror *mirror = mirrors_find(fetcher->mirrors, location.mirror);

    index->text.size = 0;
    index->name = url ? url_redact(arena, url) : saved;
    index->unsaved_path = url && !index->from_cache ? saved : NULL;
    if (!obstacle && !index->from_cache)
        return download(client, index, mirror, url);
    if (!mirror)
        return fail(STATUS_USAGE, "cannot read %s: %s", location.path, obstacle);
    if (!mirror->url || (access(saved, F_OK) < 0 && index->optional))
        return 0;
    if (access(saved, F_OK) < 0)
        return fail(STATUS_NETWORK,
                    "the index of %s is not in the cache, and --offline is set\n"
                    "Resolve once with a network, or build from a --lock.",
                    index->key ?: location.path);
    TRY(file_read(saved, size_limit(index), &index->text));
    return 1;
}

int index_require(const struct index_client *client, struct index *index)
{
    int found = index_load(client, index);

    if (found != 0)
        return found;
    if (!index->unsaved_path)
        return fail(
            STATUS_TARGET,
            "%s is on the mirror %s, which is turned off\nGive it an address with --mirror %s=URL.",
            index->place.path, index->place.mirror, index->place.mirror);
    return fail(
        STATUS_TARGET,
        "cannot download %s: there is no such file\nName another mirror with --mirror %s=URL.",
        index->name, index->place.mirror);
}

bool index_read_saved(const struct index *index, struct buffer *ret)
{
    return index->unsaved_path && file_read(index->unsaved_path, size_limit(index), ret) == 0 &&
           !text_equal(ret->data, buffer_text(&index->text));
}

int index_refuse_older(const struct index_client *client, struct index *index)
{
    index->is_outdated = true;
    index->from_cache = !client->allow_expired;
    log_warning("%s is older than the copy in the cache, so it may hide security updates; %s",
                index->name,
                index->from_cache ? "using that copy (--allow-expired takes the mirror's)"
                                  : "--allow-expired accepts it");
    return index->from_cache ? index_require(client, index) : 0;
}

void index_follow(const struct index *leader, struct index *index)
{
    index->from_cache = leader->from_cache;
    index->is_outdated = leader->is_outdated;
}

int index_keep(const struct index *index)
{
    return index->unsaved_path && !index->is_outdated
               ? file_write(index->unsaved_path, 0666, buffer_text(&index->text), index->text.size)
               : 0;
}

void index_forget(const struct index *index)
{
    if (index->unsaved_path && !index->is_outdated)
        unlink(index->unsaved_path);
}

void index_release(struct index *index)
{
    buffer_free(&index->text);
}

/* Package indexes in libsolv's own form, which loads twenty times faster, kept in the cache. */

DEFINE_SCOPED(Pool, pool_free)

/* Returns a descriptor for the stored form. */
static int parse_and_keep(const Repo *like, const struct cache *cache, const struct blob *index,
                          index_parser *parse, const char *key)
{
    scoped(pool_free_scoped) Pool *pool = pool_create();
    autoclose int fd = TRY(file_in_memory(NULL, 0));

    pool_setdisttype(pool, like->pool->disttype);
    Repo *repo = repo_create(pool, like->name);
    TRY(parse(repo, cache, index));
    scoped(fclose_scoped) FILE *stream = must_allocate(fdopen(dup(fd), "w"));
    if (repo_write(repo, stream) != 0 || fflush(stream) != 0)
        return fail(STATUS_OTHER, "cannot store %s: %s", index->name, pool_errstr(pool));
    if (!cache->is_read_only)
        TRY(cache_remember(cache, key, fd));
    lseek(fd, 0, SEEK_SET);
    return take_fd(&fd);
}

/* Storing sorts dependencies, so a first run reads the stored form too, as later ones do. */
int parsed_index_load(Repo *repo, const struct cache *cache, const struct blob *index,
                      index_parser *parse)
{
    autoarena struct arena arena = {0};
    const char *key =
        cache_key(&arena, "index", arena_printf(&arena, "%s %s", solv_version, index->sha256));
    const char *path = NULL;

    int found = TRY(cache_recall(&arena, cache, key, &path));
    autoclose int fd =
        TRY(found ? file_open(path) : parse_and_keep(repo, cache, index, parse, key));
    scoped(fclose_scoped) FILE *stream = fdopen(dup(fd), "r");
    if (!stream || repo_add_solv(repo, stream, 0) != 0)
        return fail(STATUS_OTHER, "cannot read %s from the cache\nRun `nvbuild cache prune`.",
                    index->name);
    return 0;
}
