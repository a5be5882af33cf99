#include "net/download.h"

enum {
    PARALLEL_DOWNLOADS = 6,
    POLL_MILLISECONDS = 100
};

struct server {
    const char *origin;
    int open, limit; /* connections */
    double quiet_until;
    const char *given_up; /* why, or NULL */
    bool noted;
};

/* A download keeps its transfer while it waits to retry, so a failing server is not hammered. */
struct transfer {
    struct download *download; /* NULL if the transfer is free */
    CURL *handle;              /* NULL while waiting */
    struct arena *arena;
    struct server *server; /* the mirror's, wherever that redirects */
    int limit_then;        /* the server's, when this attempt began */
    const char *url;       /* the download's, or where that has led */
    const char *location;  /* of this attempt's answer, or NULL */
    int redirects;
    struct digest digest;
    int64_t furthest;
    double start_at;
    int failures;
    int write_status;
    bool resumed, too_long;
    char detail[CURL_ERROR_SIZE];
};

struct batch {
    struct arena *arena;
    const struct net_options *options;
    CURLM *multi;
    struct download *downloads;
    size_t count, started, finished;
    struct transfer transfers[PARALLEL_DOWNLOADS];
    LIST(struct server *) servers;
    int64_t bytes_found; /* left by earlier runs, so not part of the rate */
    double began;
};

static void drop_handle(struct batch *batch, struct transfer *transfer)
{
    if (!transfer->handle)
        return;
    curl_multi_remove_handle(batch->multi, transfer->handle);
    curl_easy_cleanup(transfer->handle);
    transfer->handle = NULL;
    transfer->server->open--;
}

static void batch_release(struct batch *batch)
{
    for (size_t i = 0; i < PARALLEL_DOWNLOADS; i++) {
        drop_handle(batch, &batch->transfers[i]);
        digest_release(&batch->transfers[i].digest);
    }
    curl_multi_cleanup(batch->multi);
}

#define NO_ANSWER "the server does not answer"

/* A run can take hours, so a server gets another chance after a while. */
static bool is_dead(const struct dead_servers *dead, const char *origin)
{
    return dead && list_any(server, &dead->servers,
                            text_equal(server->origin, origin) &&
                                seconds_now() - server->since < LONGEST_WAIT_SECONDS);
}

static void give_up_on(struct dead_servers *dead, struct server *server)
{
    if (dead && !server->given_up)
        list_add(dead->arena, &dead->servers,
                 (struct dead_server){arena_strdup(dead->arena, server->origin), seconds_now()});
    server->given_up = NO_ANSWER;
}

static struct server *server_of(struct batch *batch, const struct download *download)
{
    const char *origin = url_origin(batch->arena, download->url);

    list_each (server, &batch->servers)
        if (text_equal((*server)->origin, origin))
            return *server;
    struct server *server = arena_alloc(batch->arena, sizeof(*server));
    const int allowed = download->mirror->connections;
    *server = (struct server){.origin = origin, .limit = allowed ?: PARALLEL_DOWNLOADS};
    if (is_dead(batch->options->dead, origin))
        server->given_up = NO_ANSWER;
    list_add(batch->arena, &batch->servers, server);
    return server;
}

static size_t note_location(char *data, size_t one, size_t size, void *context)
{
    struct transfer *transfer = context;
    const char *location =
        url_of_location(transfer->arena, transfer->url, arena_strndup(transfer->arena, data, size));

    (void)one;
    if (location && request_status(transfer->handle) / 100 == 3)
        transfer->location = location;
    return size;
}

static size_t receive(const char *data, size_t one, size_t size, void *context)
{
    struct transfer *transfer = context;
    struct download *download = transfer->download;

    (void)one;
    if (transfer->location)
        return 0;
    transfer->too_long = download->received_size + (int64_t)size > download->size;
    if (transfer->too_long)
        return 0;
    transfer->write_status = fd_write_all(download->fd, "a download to the cache", data, size);
    if (transfer->write_status < 0)
        return 0;
    digest_add(&transfer->digest, data, size);
    download->received_size += (int64_t)size;
    return size;
}

static int start_over(struct transfer *transfer)
{
    if (ftruncate(transfer->download->fd, 0) < 0 || lseek(transfer->download->fd, 0, SEEK_SET) < 0)
        return fail(STATUS_OTHER, "cannot truncate a download in the cache: %m");
    digest_start(&transfer->digest);
    transfer->download->received_size = 0;
    transfer->resumed = false;
    return 0;
}

static void finish(struct batch *batch, struct transfer *transfer, enum download_outcome outcome,
                   const char *reason)
{
    transfer->download->outcome = outcome;
    transfer->download->reason = reason;
    transfer->download = NULL;
    batch->finished++;
}

static int check_content(struct batch *batch, struct transfer *transfer)
{
    struct download *download = transfer->download;

    download->received = digest_result(&transfer->digest);
    if (!transfer->too_long &&
        (!download->sha256 || text_equal(download->received.hex, download->sha256))) {
        finish(batch, transfer, DOWNLOAD_DONE, NULL);
        return 0;
    }
    /* The fault may lie in the part that was there before, so a resumed one gets a fresh start. */
    if (transfer->resumed)
        return start_over(transfer);
    const char *reason =
        transfer->too_long
            ? arena_printf(batch->arena, "it is longer than %lld bytes", (long long)download->size)
            : arena_printf(batch->arena, "its SHA-256 is %s (%lld bytes), not %s (%lld bytes)",
                           download->received.hex, (long long)download->received_size,
                           download->sha256, (long long)download->size);
    TRY(start_over(transfer));
    finish(batch, transfer, DOWNLOAD_WRONG_CONTENT, reason);
    return 0;
}

static int take_next(struct batch *batch, struct transfer *transfer)
{
    struct download *download = &batch->downloads[batch->started++];

    *transfer = (struct transfer){.download = download,
                                  .arena = batch->arena,
                                  .server = server_of(batch, download),
                                  .url = download->url,
                                  .digest = transfer->digest};
    download->received_size = lseek(download->fd, 0, SEEK_END);
    if (!download->sha256 || download->received_size > download->size)
        return start_over(transfer);
    batch->bytes_found += download->received_size;
    digest_start(&transfer->digest);
    return digest_add_file(&transfer->digest, download->fd, "a partial download", 0);
}

/* libcurl would show the certificate to whomever a redirect names, so those are followed here. */
static void use_mirror_tls(struct transfer *transfer)
{
    curl_easy_setopt(transfer->handle, CURLOPT_FOLLOWLOCATION, 0L);
    curl_easy_setopt(transfer->handle, CURLOPT_HEADERFUNCTION, note_location);
    curl_easy_setopt(transfer->handle, CURLOPT_HEADERDATA, transfer);
    if (text_equal(url_origin(transfer->arena, transfer->url), transfer->server->origin))
        tls_apply(&transfer->download->mirror->tls, transfer->handle);
}

static int begin_attempt(struct batch *batch, struct transfer *transfer)
{
    const struct download *download = transfer->download;

    if (!download->sha256)
        TRY(start_over(transfer));
    transfer->resumed = download->received_size > 0;
    transfer->too_long = false;
    transfer->detail[0] = '\0';
    if (transfer->resumed && download->received_size == download->size)
        return check_content(batch, transfer);
    if (transfer->server->given_up) {
        finish(batch, transfer, DOWNLOAD_FAILED, transfer->server->given_up);
        return 0;
    }
    transfer->handle = request_new(batch->options, transfer->url, download->https_only);
    transfer->server->open++;
    transfer->limit_then = transfer->server->limit;
    transfer->location = NULL;
    if (download->mirror->tls.certificate || download->mirror->tls.authority)
        use_mirror_tls(transfer);
    curl_easy_setopt(transfer->handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(transfer->handle, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(transfer->handle, CURLOPT_WRITEFUNCTION, (curl_write_callback)receive);
    curl_easy_setopt(transfer->handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(transfer->handle, CURLOPT_RESUME_FROM_LARGE,
                     (curl_off_t)download->received_size);
    if (curl_multi_add_handle(batch->multi, transfer->handle) != CURLM_OK)
        return fail(STATUS_OTHER, "libcurl cannot start a download");
    return 0;
}

static void slow_down(struct transfer *transfer, double wait)
{
    struct server *server = transfer->server;

    /* Attempts that were refused together lower the limit once. */
    server->limit = MIN(server->limit, MAX(transfer->limit_then / 2, 1));
    server->quiet_until = MAX(server->quiet_until, seconds_now() + wait);
    if (!server->noted)
        log_note("the mirror %s limits its clients; waiting %.0f s, then using fewer connections",
                 transfer->download->mirror->name, wait);
    server->noted = true;
}

static void retry_or_give_up(struct batch *batch, struct transfer *transfer,
                             enum request_result result, const char *reason)
{
    const struct download *download = transfer->download;
    /* A mirror that is known to limit its clients also does so by failing them. */
    const bool throttled = result == REQUEST_THROTTLED ||
                           (result == REQUEST_TRANSIENT && download->mirror->connections > 0);

    /* A flaky link that keeps gaining ground is worth following to the end. */
    if (download->sha256 && download->received_size > transfer->furthest) {
        transfer->furthest = download->received_size;
        transfer->failures = 0;
    }
    const double wait = request_backoff(transfer->handle, ++transfer->failures, throttled);
    if (transfer->failures <= batch->options->retries && wait <= LONGEST_WAIT_SECONDS) {
        transfer->start_at = seconds_now() + wait;
        if (throttled)
            slow_down(transfer, wait);
        return;
    }
    if (result == REQUEST_UNREACHABLE)
        give_up_on(batch->options->dead, transfer->server);
    if (result == REQUEST_THROTTLED)
        transfer->server->given_up = reason;
    if (transfer->failures > 1)
        reason = arena_printf(batch->arena, "%s (%d attempts)", reason, transfer->failures);
    finish(batch, transfer, DOWNLOAD_FAILED, reason);
}

static void follow_redirect(struct batch *batch, struct transfer *transfer)
{
    if (!starts_with(transfer->location, "http"))
        finish(batch, transfer, DOWNLOAD_FAILED, "a redirect that names no HTTP address");
    else if (++transfer->redirects > REDIRECT_LIMIT)
        finish(batch, transfer, DOWNLOAD_FAILED, "too many redirects");
    else
        transfer->url = transfer->location;
}

/* With no length given, a connection that closes early looks like success to libcurl. */
static bool ended_early(const struct transfer *transfer)
{
    curl_off_t announced = -1;

    curl_easy_getinfo(transfer->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    return announced < 0 && transfer->download->sha256 &&
           transfer->download->received_size < transfer->download->size;
}

static int end_attempt(struct batch *batch, struct transfer *transfer, CURLcode code)
{
    struct download *download = transfer->download;

    TRY(transfer->write_status);
    if (transfer->location) {
        follow_redirect(batch, transfer);
        return 0;
    }
    /* A retry starts at the mirror again, as the address that it led to may be good only once. */
    transfer->url = download->url;
    transfer->redirects = 0;
    if (code == CURLE_OK && ended_early(transfer))
        code = CURLE_PARTIAL_FILE;
    enum request_result result = request_classify(transfer->handle, code);
    const char *reason = request_reason(batch->arena, transfer->handle, code, transfer->detail);

    if (transfer->too_long || result == REQUEST_COMPLETE)
        return check_content(batch, transfer);
    if (result == REQUEST_CANNOT_RESUME && transfer->resumed)
        return start_over(transfer);
    if (request_status(transfer->handle) == 403 &&
        (download->in_vault || download->mirror->is_vault))
        result = REQUEST_NOT_FOUND;
    else if (starts_with(download->url, "https:"))
        download->advice = tls_advice(batch->arena, download->mirror->name, &download->mirror->tls,
                                      transfer->handle, code);
    if (result == REQUEST_TRANSIENT || result == REQUEST_UNREACHABLE || result == REQUEST_THROTTLED)
        retry_or_give_up(batch, transfer, result, reason);
    else
        finish(batch, transfer, result == REQUEST_NOT_FOUND ? DOWNLOAD_NOT_FOUND : DOWNLOAD_FAILED,
               reason);
    return 0;
}

static void show_progress(const struct batch *batch)
{
    int64_t received = 0, total = 0;
    bool sizes_known = true;
    char outlook[64] = "";

    for (size_t i = 0; i < batch->count; i++) {
        received += batch->downloads[i].received_size;
        total += batch->downloads[i].size;
        sizes_known &= batch->downloads[i].sha256 != NULL;
    }
    double rate = (double)(received - batch->bytes_found) / (seconds_now() - batch->began + 1e-3);
    if (sizes_known && rate >= 1) {
        long long left = (long long)((double)(total - received) / rate);
        snprintf(outlook, sizeof(outlook), " of %s, %lld:%02lld left", size_text(total).text,
                 left / 60, left % 60);
    }
    log_progress("fetch", "%zu/%zu files, %s%s, %s/s", batch->finished, batch->count,
                 size_text(received).text, outlook, size_text(rate > 0 ? (int64_t)rate : 0).text);
}

static bool may_begin(const struct transfer *transfer)
{
    const struct server *server = transfer->server;

    return server->given_up || (server->open < server->limit &&
                                MAX(transfer->start_at, server->quiet_until) <= seconds_now());
}

static int step(struct batch *batch)
{
    bool progressed = false;
    int running, queued;

    for (struct transfer *transfer = batch->transfers;
         transfer < batch->transfers + PARALLEL_DOWNLOADS; transfer++) {
        if (!transfer->download && batch->started < batch->count)
            TRY(take_next(batch, transfer));
        if (transfer->download && !transfer->handle && may_begin(transfer)) {
            TRY(begin_attempt(batch, transfer));
            progressed = true;
        }
    }
    if (curl_multi_perform(batch->multi, &running) != CURLM_OK)
        return fail(STATUS_OTHER, "libcurl cannot run the downloads");
    for (const CURLMsg *message; (message = curl_multi_info_read(batch->multi, &queued));) {
        void *context = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &context);
        TRY(end_attempt(batch, context, message->data.result));
        drop_handle(batch, context);
        progressed = true;
    }
    if (!progressed)
        curl_multi_poll(batch->multi, NULL, 0, POLL_MILLISECONDS, NULL);
    return 0;
}

int download_all(struct arena *arena, const struct net_options *options, struct download *downloads,
                 size_t count)
{
    scoped(batch_release) struct batch batch = {
        .arena = arena,
        .options = options,
        .multi = must_allocate(curl_multi_init()),
        .downloads = downloads,
        .count = count,
        .began = seconds_now(),
    };

    while (batch.finished < count) {
        TRY(interrupt_check());
        TRY(step(&batch));
        show_progress(&batch);
    }
    return 0;
}
