#include "cache/fetch.h"

#include "archive/extract.h"

/* Each download of a round holds a descriptor. */
enum {
    ROUND_LIMIT = 256
};
#define UNHASHED_SIZE_LIMIT ((int64_t)4 << 30)

struct wanted_blob {
    const struct blob *blob;
    size_t next_location;
    bool present;
    struct strings failures, advice;
    bool saw_wrong_content, saw_failure;

    /* In this round: */
    const struct location *location;
    const char *partial_path;
    int partial_fd;
};

struct fetch {
    struct arena arena;
    const struct fetcher *fetcher;
    LIST(struct wanted_blob) blobs;
    struct fetch_totals totals;
};

static void fetch_release(struct fetch *fetch)
{
    list_each (wanted, &fetch->blobs)
        close_fd(&wanted->partial_fd);
    arena_free(&fetch->arena);
}

const char *fetcher_locate(struct arena *arena, const struct fetcher *fetcher,
                           const struct location *location, const char **ret_url)
{
    const struct mirror *mirror = mirrors_find(fetcher->mirrors, location->mirror);

    if (!mirror)
        return arena_printf(arena, "no recipe has this mirror; pass --mirror %s=URL",
                            location->mirror);
    if (!mirror->url)
        return "this mirror is turned off";
    if (fetcher->offline && !url_is_local(mirror->url))
        return "not tried, because of --offline";
    *ret_url = mirror_url(arena, mirror, location->path);
    return NULL;
}

static void note_failure(struct arena *arena, struct wanted_blob *wanted,
                         const struct download *download)
{
    wanted->saw_wrong_content |= download->outcome == DOWNLOAD_WRONG_CONTENT;
    wanted->saw_failure |= download->outcome == DOWNLOAD_FAILED;
    strings_printf(arena, &wanted->failures, "%s: %s", url_redact(arena, download->url),
                   download->reason);
    if (download->advice)
        strings_add_once(arena, &wanted->advice, download->advice);
}

/* Moves on to the next usable location and returns its URL, or NULL when none is left. */
static const char *next_url(struct arena *arena, const struct fetcher *fetcher,
                            struct wanted_blob *wanted)
{
    while (wanted->next_location < wanted->blob->locations.count) {
        const char *url = NULL;
        wanted->location = &wanted->blob->locations.items[wanted->next_location++];
        const char *obstacle = fetcher_locate(arena, fetcher, wanted->location, &url);
        if (!obstacle)
            return url;
        strings_add_once(arena, &wanted->failures,
                         arena_printf(arena, "%s: %s", wanted->location->mirror, obstacle));
    }
    return NULL;
}

static int fail_nowhere(struct arena *arena, const struct fetcher *fetcher, const struct blob *blob,
                        const char *tried)
{
    struct strings mirrors = strings_map(arena, location, &blob->locations, location->mirror);
    error_set("no mirror has %s\n%s", blob->name, tried);
    if (!mirrors_blame_off(arena, fetcher->mirrors, &mirrors))
        error_set("%s\nName a mirror that has it with --mirror NAME=URL.", error_text());
    return -STATUS_TARGET;
}

static int give_up(struct arena *arena, const struct fetcher *fetcher,
                   const struct wanted_blob *wanted)
{
    const char *name = wanted->blob->name, *tried = strings_join(arena, &wanted->failures, "\n");

    if (wanted->blob->locations.count == 0)
        return fail(STATUS_INPUT,
                    "%s is not in the cache, and it came from a local file\n"
                    "Give that file again with --%.*s.",
                    name, (int)strcspn(name, "/"), ends_with(name, ".run") ? "runfile" : name);
    if (wanted->saw_wrong_content)
        return fail(STATUS_INPUT,
                    "%s does not match its hash\n%s\n"
                    "The mirror is damaged or in mid-update; try another with --mirror.",
                    name, tried);
    if (fetcher->offline)
        return fail(STATUS_NETWORK,
                    "%s is not in the cache\n%s\n"
                    "Fill the cache with `nvbuild fetch` on a host with a network.",
                    name, tried);
    if (!wanted->saw_failure)
        return fail_nowhere(arena, fetcher, wanted->blob, tried);
    return fail(STATUS_NETWORK, "cannot download %s\n%s\n%s", name, tried,
                wanted->advice.count > 0
                    ? strings_join(arena, &wanted->advice, "\n")
                    : "Try again, or name another mirror with --mirror NAME=URL.");
}

/* Opens and locks the blob's file in partial/, which also keeps two runs from both fetching it. */
static int lock_partial(const struct wanted_blob *wanted)
{
    const char *path = wanted->partial_path;

    for (;;) {
        autoclose int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

        if (fd < 0)
            return fail(STATUS_OTHER, "cannot create %s: %m", path);
        TRY(file_lock(fd, LOCK_EX, wanted->blob->name));
        /* The run that we waited for may have renamed or removed the file. */
        if (file_is_at(fd, path))
            return take_fd(&fd);
    }
}

/* `keep` leaves what was downloaded for the next attempt. */
static void unlock_partial(struct wanted_blob *wanted, bool keep)
{
    if (!keep || lseek(wanted->partial_fd, 0, SEEK_END) == 0)
        unlink(wanted->partial_path);
    close_fd(&wanted->partial_fd);
}

static int store_member(struct fetch *fetch, const struct wanted_blob *wanted,
                        struct download *download)
{
    const struct blob *blob = wanted->blob;
    autopending struct pending_file member = PENDING_FILE_INIT;
    struct hash found;

    TRY(pending_open(
        &member, cache_path(&fetch->arena, fetch->fetcher->cache, "sha256", blob->sha256), 0666));
    int result = extract_member(wanted->partial_fd, path_name(wanted->location->path),
                                wanted->location->member, member.fd);
    if (result == 0) {
        TRY(sha256_of_file(member.fd, blob->name, &found));
        if (text_equal(found.hex, blob->sha256))
            return pending_commit(&member);
        result = fail(STATUS_INPUT, "the %s in it has the SHA-256 %s, not %s",
                      wanted->location->member, found.hex, blob->sha256);
    }
    if (result != -STATUS_INPUT)
        return result;
    download->outcome = DOWNLOAD_WRONG_CONTENT;
    download->reason = arena_strdup(&fetch->arena, error_text());
    return 0;
}

static int store_whole(struct fetch *fetch, struct wanted_blob *wanted)
{
    const struct cache *cache = fetch->fetcher->cache;

    if (rename(wanted->partial_path,
               cache_path(&fetch->arena, cache, "sha256", wanted->blob->sha256)) < 0)
        return fail(STATUS_OTHER, "cannot store %s in the cache: %m", wanted->blob->name);
    close_fd(&wanted->partial_fd);
    return 0;
}

static int settle(struct fetch *fetch, struct wanted_blob *wanted, struct download *download)
{
    if (download->outcome == DOWNLOAD_DONE)
        TRY(wanted->location->member ? store_member(fetch, wanted, download)
                                     : store_whole(fetch, wanted));
    if (wanted->partial_fd >= 0)
        unlock_partial(wanted, download->outcome == DOWNLOAD_FAILED ||
                                   download->outcome == DOWNLOAD_NOT_FOUND);
    if (download->outcome != DOWNLOAD_DONE) {
        note_failure(&fetch->arena, wanted, download);
        return 0;
    }
    wanted->present = true;
    fetch->totals.downloaded_files++;
    fetch->totals.downloaded_bytes += download->received_size;
    if (wanted->saw_wrong_content || wanted->saw_failure)
        log_warning("%s came from the mirror %s, after:\n%s", wanted->blob->name,
                    wanted->location->mirror, strings_join(&fetch->arena, &wanted->failures, "\n"));
    return 0;
}

/* Returns 1 with the download to run, or 0 if another run has meanwhile fetched the blob. */
static int plan_download(struct fetch *fetch, struct wanted_blob *wanted, struct download *ret)
{
    const char *url = next_url(&fetch->arena, fetch->fetcher, wanted);

    if (!url)
        return give_up(&fetch->arena, fetch->fetcher, wanted);
    const struct location *location = wanted->location;
    const char *sha256 = location->member ? location->container_sha256 : wanted->blob->sha256;
    wanted->partial_path = cache_path(&fetch->arena, fetch->fetcher->cache, "partial", sha256);
    wanted->partial_fd = TRY(lock_partial(wanted));
    if (TRY(cache_has(fetch->fetcher->cache, wanted->blob->sha256, wanted->blob->name))) {
        wanted->present = true;
        unlock_partial(wanted, false);
        return 0;
    }
    *ret = (struct download){
        .mirror = mirrors_find(fetch->fetcher->mirrors, location->mirror),
        .url = url,
        .fd = wanted->partial_fd,
        .sha256 = sha256,
        .size = location->member ? location->container_size : wanted->blob->size,
    };
    return 1;
}

/* Tries the next location of each missing blob. Returns how many it tried. */
static int run_round(struct fetch *fetch)
{
    struct download downloads[ROUND_LIMIT];
    struct wanted_blob *owners[ROUND_LIMIT];
    size_t count = 0;

    list_each (wanted, &fetch->blobs) {
        if (wanted->present || count == ROUND_LIMIT)
            continue;
        if (TRY(plan_download(fetch, wanted, &downloads[count])))
            owners[count++] = wanted;
    }
    if (count > 0)
        TRY(download_all(&fetch->arena, &fetch->fetcher->net, downloads, count));
    for (size_t i = 0; i < count; i++)
        TRY(settle(fetch, owners[i], &downloads[i]));
    return (int)count;
}

/* Largest first, so that the longest download is not left for last. */
static int compare_wants(const void *left, const void *right)
{
    const struct blob *a = ((const struct wanted_blob *)left)->blob;
    const struct blob *b = ((const struct wanted_blob *)right)->blob;

    return a->size != b->size ? (a->size < b->size ? 1 : -1) : strcmp(a->sha256, b->sha256);
}

int fetch_blobs(const struct fetcher *fetcher, const struct blobs *blobs, struct fetch_totals *ret)
{
    scoped(fetch_release) struct fetch fetch = {.fetcher = fetcher};
    int tried;

    list_each (blob, blobs) {
        if (list_any(wanted, &fetch.blobs, text_equal(wanted->blob->sha256, (*blob)->sha256)))
            continue;
        int present = TRY(cache_has(fetcher->cache, (*blob)->sha256, (*blob)->name));
        list_add(&fetch.arena, &fetch.blobs,
                 (struct wanted_blob){.blob = *blob, .present = present, .partial_fd = -1});
        fetch.totals.files++;
        fetch.totals.bytes += (*blob)->size;
    }
    /* Every run locks in this one order, so that no two can wait for each other. */
    list_sort(&fetch.blobs, compare_wants);
    do {
        tried = run_round(&fetch);
    } while (tried > 0);
    if (ret)
        *ret = fetch.totals;
    return tried;
}

int fetch_open(const struct fetcher *fetcher, const struct blob *blob)
{
    TRY(fetch_blobs(fetcher, &(struct blobs){&blob, 1, 1}, NULL));
    return cache_open_blob(fetcher->cache, blob->sha256, blob->name);
}

int blob_import(struct arena *arena, const struct cache *cache, int fd, const char *name,
                struct blob *blob)
{
    struct hash hash;

    TRY(cache_import(cache, fd, name, &hash));
    blob->sha256 = arena_strdup(arena, hash.hex);
    blob->size = extent_of_file(fd).size;
    return 0;
}

static int check_hash(const struct cache *cache, const char *hash, const struct blob *blob)
{
    autoclose int fd = TRY(cache_open_blob(cache, blob->sha256, blob->name));
    automapping struct mapping content = {0};

    if (strlen(hash) == strlen(blob->sha256))
        return text_equal(hash, blob->sha256)
                   ? 0
                   : fail(STATUS_INPUT, "the download of %s has the SHA-256 %s, not %s", blob->name,
                          blob->sha256, hash);
    TRY(mapping_open_whole(&content, fd, blob->name));
    return sha512_equals(content.data, content.size, hash)
               ? 0
               : fail(STATUS_INPUT, "the download of %s does not have the SHA-512 %s", blob->name,
                      hash);
}

int fetch_unsized(struct arena *arena, const struct fetcher *fetcher, const char *hash,
                  struct blob *blob)
{
    const int cached = TRY(strlen(hash) == 64 ? cache_has(fetcher->cache, hash, blob->name) : 0);

    if (!cached) {
        TRY(fetch_unhashed(arena, fetcher, blob));
        return check_hash(fetcher->cache, hash, blob);
    }
    autoclose int fd = TRY(cache_open_blob(fetcher->cache, hash, blob->name));
    blob->sha256 = hash;
    blob->size = extent_of_file(fd).size;
    return 0;
}

int fetch_unhashed(struct arena *arena, const struct fetcher *fetcher, struct blob *blob)
{
    autopending struct pending_file scratch = PENDING_FILE_INIT;
    struct wanted_blob wanted = {.blob = blob};

    TRY(pending_open(&scratch, cache_path(arena, fetcher->cache, "partial", blob->name), 0666));
    for (const char *url; (url = next_url(arena, fetcher, &wanted));) {
        struct download download = {
            .mirror = mirrors_find(fetcher->mirrors, wanted.location->mirror),
            .url = url,
            .fd = scratch.fd,
            .size = UNHASHED_SIZE_LIMIT,
            .https_only = true,
            .outcome = DOWNLOAD_FAILED,
            .reason = "not tried, because a file with no published hash needs HTTPS",
        };
        if (!starts_with(url, "http:"))
            TRY(download_all(arena, &fetcher->net, &download, 1));
        if (download.outcome == DOWNLOAD_DONE)
            return blob_import(arena, fetcher->cache, scratch.fd, blob->name, blob);
        note_failure(arena, &wanted, &download);
    }
    return give_up(arena, fetcher, &wanted);
}
