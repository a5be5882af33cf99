#include "oci/registry.h"

/* Basic and bearer authentication. No message shows a credential, a token or a server's text. */

const char *challenge_parameter(struct arena *arena, const char *challenge, const char *name)
{
    for (const char *at = challenge + strcspn(challenge, " "); *at;) {
        at += strspn(at, " ,");
        const char *key = text_before(arena, at, "=");
        at += strlen(key);
        at += *at == '=';
        bool quoted = *at == '"';
        const char *value = text_before(arena, at + quoted, quoted ? "\"" : ",");
        at += strlen(value) + quoted;
        at += quoted && *at;
        if (strcasecmp(key, name) == 0)
            return value;
    }
    return NULL;
}

static struct exchange token_request(const struct registry *registry, const char *realm,
                                     const char *service)
{
    struct arena *arena = registry->arena;
    const struct credentials *credentials = &registry->credentials;
    const char *scope = arena_printf(arena, "repository:%s:%s", registry->reference.repository,
                                     registry->only_pulls ? "pull" : "pull,push");
    const char *query = arena_printf(arena, "scope=%s&service=%s", url_escape(arena, scope),
                                     url_escape(arena, service ?: ""));
    struct exchange exchange = {.method = "POST", .url = realm};

    if (credentials->identity_token) {
        exchange.text =
            arena_printf(arena, "grant_type=refresh_token&client_id=nvbuild&%s&refresh_token=%s",
                         query, url_escape(arena, credentials->identity_token));
        list_add(arena, &exchange.headers, "Content-Type: application/x-www-form-urlencoded");
        return exchange;
    }
    exchange.method = "GET";
    exchange.url = arena_printf(arena, "%s%c%s", realm, strchr(realm, '?') ? '&' : '?', query);
    if (credentials->basic)
        strings_printf(arena, &exchange.headers, "Authorization: Basic %s", credentials->basic);
    return exchange;
}

/* A refusal leaves `authorization` as it was, and the registry's next 401 reports it. */
static int fetch_token(struct registry *registry, const char *challenge)
{
    struct arena *arena = registry->arena;
    const char *realm = challenge_parameter(arena, challenge, "realm");
    struct answer answer;

    if (!realm || (!registry->plain_http && !starts_with(url_origin(arena, realm), "https:")))
        return fail(STATUS_OTHER,
                    "%s names no token service that uses HTTPS, so it gets no credentials",
                    registry->reference.registry);
    const struct exchange exchange =
        token_request(registry, realm, challenge_parameter(arena, challenge, "service"));
    TRY(exchange_run(arena, &registry->net, &exchange, &answer));
    if (answer.status == 400 || answer.status == 401 || answer.status == 403)
        return 0;
    autojson json_t *json = answer.status == 200 ? json_loads(answer.body, 0, NULL) : NULL;
    const char *token = json_string_value(json_object_get(json, "token"));
    if (!token || !*token)
        token = json_string_value(json_object_get(json, "access_token"));
    if (!token || strpbrk(token, "\r\n"))
        return fail(STATUS_OTHER, "the token service %s gave no token (HTTP %ld)",
                    url_origin(arena, realm), answer.status);
    registry->authorization = arena_printf(arena, "Authorization: Bearer %s", token);
    return 0;
}

static int registry_authorize(struct registry *registry, const char *challenge)
{
    const struct oci_reference *reference = &registry->reference;

    if (!registry->credentials.origin)
        TRY(credentials_find(registry->arena, reference->registry, reference->repository,
                             &registry->credentials));
    if (strncasecmp(challenge, "bearer", strlen("bearer")) == 0)
        return fetch_token(registry, challenge);
    if (registry->credentials.basic)
        registry->authorization =
            arena_printf(registry->arena, "Authorization: Basic %s", registry->credentials.basic);
    return 0;
}

#define DOCKER_TYPES                                                                               \
    "application/vnd.docker.distribution.manifest.list.v2+json, "                                  \
    "application/vnd.docker.distribution.manifest.v2+json"

enum {
    LARGEST_CHUNK = 32 << 20,
    SMALLEST_CHUNK = 64 << 10,
    TAGS_IN_PAGE = 1000,
    TAG_PAGE_LIMIT = 100
};

static const char *url_of(const struct registry *registry, const char *kind, const char *name)
{
    const char *host = registry->reference.registry;

    return arena_printf(registry->arena, "%s://%s/v2/%s/%s/%s",
                        registry->plain_http ? "http" : "https",
                        text_equal(host, DOCKER_HUB) ? "registry-1.docker.io" : host,
                        registry->reference.repository, kind, name);
}

/* Redirects and upload locations lead to other hosts, such as storage. They get no credentials. */
static int call(struct registry *registry, struct exchange exchange, const char *header,
                struct answer *ret)
{
    struct arena *arena = registry->arena;
    const char *home = url_origin(arena, url_of(registry, "", ""));
    const struct strings more = exchange.headers;
    bool challenged = false;

    for (int hops = 0; hops <= REDIRECT_LIMIT; hops++) {
        const char *origin = url_origin(arena, exchange.url);
        bool at_home = text_equal(origin, home);
        if (!registry->plain_http && !starts_with(origin, "https:"))
            return fail(STATUS_OTHER, "%s leads to an address without HTTPS", home);
        exchange.headers = (struct strings){0};
        list_append(arena, &exchange.headers, &more);
        strings_add(arena, &exchange.headers, header);
        if (at_home && registry->authorization)
            list_add(arena, &exchange.headers, registry->authorization);
        TRY(exchange_run(arena, &registry->net, &exchange, ret));
        if (ret->status == 401 && ret->challenge && at_home && !challenged) {
            challenged = true;
            TRY(registry_authorize(registry, ret->challenge));
        } else if (ret->status / 100 == 3 && ret->location) {
            exchange.url = ret->location;
        } else {
            return 0;
        }
    }
    return fail(STATUS_NETWORK, "%s redirects more than %d times", home, REDIRECT_LIMIT);
}

/* Only the error's code: a server's free text could repeat a header. */
static const char *error_code(struct arena *arena, const struct answer *answer)
{
    autojson json_t *json = json_loads(answer->body, 0, NULL);
    const char *code = json_string_value(
        json_object_get(json_array_get(json_object_get(json, "errors"), 0), "code"));

    return code && text_has_form(code, "[A-Z_]{1,40}") ? arena_printf(arena, ", %s", code) : "";
}

static int fail_refused(const struct registry *registry, const char *what,
                        const struct answer *answer)
{
    struct arena *arena = registry->arena;
    const char *host = registry->reference.registry, *origin = registry->credentials.origin;
    const char *advice = "Check that the repository exists, and takes OCI media types.";

    if (answer->status == 413)
        advice = "It, or a proxy before it, limits the size of a request. Have that limit raised.";
    else if (word_in(arena_printf(arena, "%ld", answer->status), "400 409 412") &&
             text_equal(what, "a manifest"))
        advice = "If its tags are immutable, this one is taken: name another. Else check that it "
                 "takes OCI media types.";
    if (answer->status == 400 && registry->plain_http && !text_equal(what, "a manifest"))
        advice = "If it wants TLS, drop --plain-http.";
    if (answer->status == 401 || answer->status == 403)
        advice =
            origin ? arena_printf(arena, "The credentials from %s are wrong, or may not %s there.",
                                  origin, registry->only_pulls ? "pull" : "push")
                   : arena_printf(arena, "No credentials were found; run: docker login %s", host);
    return fail(STATUS_OTHER, "%s refuses %s in %s (HTTP %ld%s)\n%s", host, what,
                registry->reference.repository, answer->status, error_code(arena, answer), advice);
}

static int begin_upload(struct registry *registry, struct answer *ret)
{
    TRY(call(registry,
             (struct exchange){.method = "POST", .url = url_of(registry, "blobs", "uploads/")},
             NULL, ret));
    return ret->status == 202 && ret->location ? 0 : fail_refused(registry, "an upload", ret);
}

/* Sends `rest`, which may be empty, to the answer's location, and ends the upload. */
static int end_upload(struct registry *registry, const struct oci_blob *blob, struct extent rest,
                      struct answer *answer)
{
    const struct exchange put = {
        .method = "PUT",
        .url = arena_printf(registry->arena, "%s%cdigest=%s", answer->location,
                            strchr(answer->location, '?') ? '&' : '?',
                            url_escape(registry->arena, blob->digest)),
        .text = blob->text,
        .body = rest,
        .label = blob->text ? NULL : registry->reference.repository,
    };

    return call(registry, put, "Content-Type: application/octet-stream", answer);
}

/* Only after a 413, as some registries take no chunks. They get smaller until they pass. */
static int upload_in_chunks(struct registry *registry, const struct oci_blob *blob,
                            struct answer *answer)
{
    int64_t limit = MIN(blob->size / 2, LARGEST_CHUNK);

    TRY(begin_upload(registry, answer));
    for (int64_t offset = 0; offset < blob->size;) {
        const char *location = answer->location;
        struct exchange patch = {.method = "PATCH",
                                 .url = location,
                                 .body = {blob->fd, offset, MIN(limit, blob->size - offset)},
                                 .label = registry->reference.repository};
        strings_printf(registry->arena, &patch.headers, "Content-Range: %lld-%lld",
                       (long long)offset, (long long)(offset + patch.body.size - 1));
        TRY(call(registry, patch, "Content-Type: application/octet-stream", answer));
        if (answer->status == 202 && answer->location)
            offset += patch.body.size;
        else if (answer->status == 413 && (limit /= 2) >= SMALLEST_CHUNK)
            answer->location = location;
        else
            return 0;
    }
    return end_upload(registry, blob, (struct extent){blob->fd, 0, 0}, answer);
}

static int upload(struct registry *registry, const struct oci_blob *blob)
{
    struct answer answer;

    TRY(begin_upload(registry, &answer));
    TRY(end_upload(registry, blob, (struct extent){blob->fd, 0, blob->size}, &answer));
    if (answer.status == 413 && !blob->text && blob->size > SMALLEST_CHUNK)
        TRY(upload_in_chunks(registry, blob, &answer));
    /* After a send that was cut off, the registry may no longer accept this upload's address. */
    if (answer.status == 404 || answer.status == 416)
        return fail(STATUS_NETWORK, "%s has dropped an upload\nTry again.",
                    registry->reference.registry);
    return answer.status == 201 ? 1 : fail_refused(registry, "a blob", &answer);
}

int registry_put_blob(struct registry *registry, const struct oci_blob *blob)
{
    struct answer answer;

    TRY(call(registry,
             (struct exchange){.method = "HEAD", .url = url_of(registry, "blobs", blob->digest)},
             NULL, &answer));
    if (answer.status == 200)
        return 0;
    int result = upload(registry, blob);
    return result == -STATUS_NETWORK && registry->net.retries > 0 ? upload(registry, blob) : result;
}

int registry_put_manifest(struct registry *registry, const char *name, const struct oci_blob *blob)
{
    const struct exchange put = {
        .method = "PUT", .url = url_of(registry, "manifests", name), .text = blob->text};
    struct answer answer;

    TRY(call(registry, put, arena_printf(registry->arena, "Content-Type: %s", blob->media_type),
             &answer));
    return answer.status == 201 ? 0 : fail_refused(registry, "a manifest", &answer);
}

int registry_get_manifest(struct registry *registry, const char *name, struct oci_blob *ret_blob,
                          const struct value **ret)
{
    const char *url = url_of(registry, "manifests", name);
    struct answer answer;

    TRY(call(registry, (struct exchange){.method = "GET", .url = url},
             "Accept: " OCI_INDEX ", " OCI_MANIFEST ", " DOCKER_TYPES, &answer));
    if (answer.status == 404)
        return 0;
    if (answer.status != 200)
        return fail_refused(registry, "to show a manifest", &answer);
    TRY(value_parse_json(registry->arena, url, answer.body, strlen(answer.body), ret));
    *ret_blob = oci_blob_of_text(
        registry->arena, value_get(*ret, "manifests") ? OCI_INDEX : OCI_MANIFEST, answer.body);
    return 1;
}

int registry_get_referrers(struct registry *registry, const char *digest, const char **ret)
{
    const struct exchange get = {.method = "GET", .url = url_of(registry, "referrers", digest)};
    struct answer answer;

    TRY(call(registry, get, "Accept: " OCI_INDEX, &answer));
    /* The specification says 404, and older registries answer as they like. */
    if (answer.status != 200)
        return answer.status == 401 || answer.status == 403
                   ? fail_refused(registry, "to list referrers", &answer)
                   : 0;
    *ret = answer.body;
    return 1;
}

int registry_list_tags(struct registry *registry, struct strings *tags)
{
    struct arena *arena = registry->arena;
    const char *first = arena_printf(arena, "list?n=%d", TAGS_IN_PAGE), *page = first;

    for (int pages = 0; page && pages < TAG_PAGE_LIMIT; pages++) {
        struct answer answer;
        TRY(call(registry,
                 (struct exchange){.method = "GET", .url = url_of(registry, "tags", page)}, NULL,
                 &answer));
        if (registry->only_pulls && answer.status == 404)
            return fail(STATUS_TARGET, "%s has no repository %s\nCheck its name.",
                        registry->reference.registry, registry->reference.repository);
        if (registry->only_pulls && answer.status != 200)
            return fail_refused(registry, "to list the tags", &answer);
        autojson json_t *json = answer.status == 200 ? json_loads(answer.body, 0, NULL) : NULL;
        const json_t *list = json_object_get(json, "tags");
        const size_t before = tags->count;
        /* One that knows no pages sends the first again. */
        if (before > 0 && text_equal(json_string_value(json_array_get(list, 0)), tags->items[0]))
            break;
        for (size_t i = 0; i < json_array_size(list); i++)
            if (json_is_string(json_array_get(list, i)))
                list_add(arena, tags,
                         arena_strdup(arena, json_string_value(json_array_get(list, i))));
        /* Some registries send fewer than were asked for, so only a page with nothing new is the
         * last. */
        page = tags->count > before ? arena_printf(arena, "%s&last=%s", first,
                                                   url_escape(arena, tags->items[tags->count - 1]))
                                    : NULL;
    }
    return 0;
}

int registry_get_blob(struct registry *registry, const struct oci_blob *blob, int fd)
{
    const struct exchange get = {.method = "GET",
                                 .url = url_of(registry, "blobs", blob->digest),
                                 .output = {fd, 0, blob->size}};
    struct answer answer;

    TRY(call(registry, get, NULL, &answer));
    return answer.status == 200 ? 0 : fail_refused(registry, "to send a blob", &answer);
}
