#include "net/download.h"

enum {
    ANSWER_LIMIT = 4 << 20,
    STORING_FACTOR = 20, /* times the stall timeout, for a server that has a whole file to store */
    NAP_MICROSECONDS = 50000
};

DEFINE_SCOPED(CURL, curl_easy_cleanup)
DEFINE_SCOPED(struct curl_slist, curl_slist_free_all)

struct transfer {
    struct arena *arena;
    const struct exchange *exchange;
    CURL *handle;
    int64_t size, sent, written;
    int64_t moved;   /* bytes, both ways... */
    double moved_at; /* ...when that number last grew */
    double stall_seconds;
    struct buffer *received;
    struct answer answer;
};

static size_t send_body(char *data, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct exchange *exchange = transfer->exchange;
    size_t size = MIN(unit * count, (size_t)(transfer->size - transfer->sent));

    if (exchange->text)
        memcpy(data, exchange->text + transfer->sent, size);
    else if (size > 0 && extent_read(exchange->body, "a file", transfer->sent, data, size) < 0)
        return CURL_READFUNC_ABORT;
    transfer->sent += (int64_t)size;
    if (exchange->label)
        log_progress("push", "%s, %s of %s", exchange->label, size_text(transfer->sent).text,
                     size_text(transfer->size).text);
    return size;
}

static size_t take_body(char *data, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct extent output = transfer->exchange->output;

    if (output.size > 0 && request_status(transfer->handle) == 200) {
        const off_t offset = transfer->written;
        transfer->written += (int64_t)(unit * count);
        return transfer->written <= output.size &&
                       pwrite(output.fd, data, unit * count, offset) == (ssize_t)(unit * count)
                   ? unit * count
                   : 0;
    }
    buffer_append(transfer->received, data, unit * count);
    return transfer->received->size > ANSWER_LIMIT ? 0 : unit * count;
}

static size_t take_header(char *data, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    const char *line = arena_strndup(transfer->arena, data, unit * count);
    const char *colon = strchrnul(line, ':');
    const char *value = text_trim(transfer->arena, colon + (*colon == ':'));
    const char *location = url_of_location(transfer->arena, transfer->exchange->url, line);

    if (location)
        transfer->answer.location = location;
    if (strncasecmp(line, "www-authenticate:", strlen("www-authenticate:")) == 0 &&
        (!transfer->answer.challenge || strncasecmp(value, "bearer", strlen("bearer")) == 0))
        transfer->answer.challenge = value;
    return unit * count;
}

/* curl's own limit cannot tell a server that is storing a file from a dead one. */
static int check_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                          curl_off_t sent)
{
    struct transfer *transfer = context;
    const bool is_storing = transfer->exchange->label && to_send > 0 && sent == to_send;

    (void)to_get;
    if (got + sent > transfer->moved) {
        transfer->moved = got + sent;
        transfer->moved_at = seconds_now();
    }
    return interrupt_signal() || seconds_now() - transfer->moved_at >
                                     transfer->stall_seconds * (is_storing ? STORING_FACTOR : 1);
}

static CURLcode perform(CURL *handle, struct transfer *transfer, char *detail)
{
    const struct exchange *exchange = transfer->exchange;
    scoped(curl_slist_free_all_scoped) struct curl_slist *headers = NULL;

    list_each (header, &exchange->headers)
        headers = must_allocate(curl_slist_append(headers, *header));
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_FAILONERROR, 0L);
    curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 0L);
    curl_easy_setopt(handle, CURLOPT_NETRC, (long)CURL_NETRC_IGNORED);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(handle, CURLOPT_NOBODY, (long)text_equal(exchange->method, "HEAD"));
    if (!word_in(exchange->method, "GET HEAD")) {
        curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, exchange->method);
        curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)transfer->size);
        curl_easy_setopt(handle, CURLOPT_READFUNCTION, send_body);
        curl_easy_setopt(handle, CURLOPT_READDATA, transfer);
    }
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, check_progress);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, 0L);
    CURLcode code = curl_easy_perform(handle);
    if (code == CURLE_ABORTED_BY_CALLBACK &&
        seconds_now() - transfer->moved_at > transfer->stall_seconds) {
        code = CURLE_OPERATION_TIMEDOUT;
        snprintf(detail, CURL_ERROR_SIZE, "it was silent for %.0f seconds",
                 seconds_now() - transfer->moved_at);
    }
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &transfer->answer.status);
    return code;
}

int exchange_run(struct arena *arena, const struct net_options *options,
                 const struct exchange *exchange, struct answer *ret)
{
    const char *origin = url_origin(arena, exchange->url);

    if (!starts_with(origin, "http"))
        return fail(STATUS_NETWORK, "a server named an address that is no HTTP URL");
    for (int failures = 1;; failures++) {
        scoped(curl_easy_cleanup_scoped) CURL *handle = request_new(options, exchange->url, false);
        autobuffer struct buffer received = {0};
        struct transfer transfer = {
            .received = &received,
            .arena = arena,
            .exchange = exchange,
            .handle = handle,
            .moved_at = seconds_now(),
            .stall_seconds = options->stall_seconds,
            .size = exchange->text ? (int64_t)strlen(exchange->text) : exchange->body.size,
        };
        char detail[CURL_ERROR_SIZE] = "";
        CURLcode code = perform(handle, &transfer, detail);
        TRY(interrupt_check());
        if (code == CURLE_SSL_CONNECT_ERROR && strstr(detail, "wrong version number"))
            return fail(STATUS_USAGE,
                        "%s does not speak TLS\nIf it is meant to have none, pass --plain-http.",
                        origin);
        enum request_result result =
            request_classify(handle, code == CURLE_OK ? CURLE_HTTP_RETURNED_ERROR : code);
        if (code == CURLE_OK && result != REQUEST_TRANSIENT && result != REQUEST_THROTTLED) {
            *ret = transfer.answer;
            ret->body = arena_strdup(arena, buffer_text(&received));
            return 0;
        }
        code = code == CURLE_OK ? CURLE_HTTP_RETURNED_ERROR : code;
        double wait = request_backoff(handle, failures, result == REQUEST_THROTTLED);
        if (failures > options->retries || result == REQUEST_REFUSED || wait > LONGEST_WAIT_SECONDS)
            return fail(STATUS_NETWORK,
                        "cannot talk to %s: %s\nCheck the address and any proxy, and try again.",
                        origin, request_reason(arena, handle, code, detail));
        for (double until = seconds_now() + wait; seconds_now() < until && !interrupt_signal();)
            usleep(NAP_MICROSECONDS);
    }
}
