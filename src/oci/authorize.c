/* Basic and bearer authentication. No message here shows a credential, a token or a server's text.
 */
#include <strings.h>

#include "oci/registry.h"

const char *challenge_parameter(struct arena *arena, const char *challenge, const char *name)
{
    for (const char *at = challenge + strcspn(challenge, " "); *at;) {
        at += strspn(at, " ,");
        const char *key = arena_strndup(arena, at, strcspn(at, "="));
        at += strlen(key);
        at += *at == '=';
        bool quoted = *at == '"';
        const char *value =
            arena_strndup(arena, at + quoted, strcspn(at + quoted, quoted ? "\"" : ","));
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
                                     url_escape(arena, service ? service : ""));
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
        list_add(arena, &exchange.headers,
                 arena_printf(arena, "Authorization: Basic %s", credentials->basic));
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

int registry_authorize(struct registry *registry, const char *challenge)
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
