#include "oci/registry.h"

#define HUB_KEY "https://index.docker.io/v1/"

static const char *member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text && *text ? text : NULL;
}

static const char *encode_pair(struct arena *arena, const char *user, const char *password)
{
    const char *pair = arena_printf(arena, "%s:%s", user, password);

    return base64_encode(arena, pair, strlen(pair));
}

static int ask_helper(struct arena *arena, const char *suffix, const char *registry,
                      struct credentials *ret)
{
    const char *name = arena_printf(arena, "docker-credential-%s", suffix);
    const char *server = text_equal(registry, DOCKER_HUB) ? HUB_KEY : registry;
    const char *argv[] = {text_is_word(name) ? program_find(arena, name) : NULL, "get", NULL};
    autobuffer struct buffer answer = {0};

    if (!argv[0])
        return fail(STATUS_OTHER,
                    "the credential helper %s is not installed\n"
                    "Install it, or take it out of Docker's config.json.",
                    name);
    const int status =
        TRY(process_filter((struct process){.argv = argv}, server, strlen(server), &answer));
    if (status != 0 && strstr(buffer_text(&answer), "credentials not found"))
        return 0;
    autojson json_t *json = json_loads(buffer_text(&answer), 0, NULL);
    const char *user = member(json, "Username"), *secret = member(json, "Secret");
    if (status != 0 || !json)
        return fail(STATUS_OTHER, "%s failed for %s\nTo see why: echo %s | %s get", name, server,
                    server, name);
    if (secret && text_equal(user, "<token>"))
        *ret = (struct credentials){.identity_token = arena_strdup(arena, secret), .origin = name};
    else if (secret && user)
        *ret = (struct credentials){.basic = encode_pair(arena, user, secret), .origin = name};
    return 0;
}

/* How well a key of `auths` fits: 0 not at all; else more for podman's longer "REGISTRY/PATH". */
static size_t key_fit(struct arena *arena, const char *key, const char *registry,
                      const char *repository)
{
    const char *url = strstr(key, "://");
    const char *scope = url ? text_before(arena, url + 3, "/") : key;
    const char *wanted = arena_printf(arena, "%s/%s/", registry, repository);

    if (word_in(scope, "index.docker.io registry-1.docker.io"))
        scope = DOCKER_HUB;
    return starts_with(wanted, path_join(arena, scope, "")) ? strlen(scope) : 0;
}

static int read_stored(struct arena *arena, const char *path, const json_t *entry,
                       struct credentials *ret)
{
    const char *basic = member(entry, "auth"), *token = member(entry, "identitytoken");
    const char *user = member(entry, "username"), *password = member(entry, "password");

    /* It goes into a header as it is. */
    if (basic && basic[strspn(basic, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
                                     "0123456789+/=")])
        return fail(STATUS_INPUT, "%s: an `auth` value is not base64\nLog in again.", path);
    ret->basic = basic              ? arena_strdup(arena, basic)
                 : user && password ? encode_pair(arena, user, password)
                                    : NULL;
    ret->identity_token = token ? arena_strdup(arena, token) : NULL;
    ret->origin = ret->basic || token ? path : NULL;
    return 0;
}

static int read_file(struct arena *arena, const char *path, const char *registry,
                     const char *repository, struct credentials *ret)
{
    autobuffer struct buffer text = {0};
    json_t *entry, *best = NULL;
    size_t best_fit = 0;
    json_error_t error;
    const char *key;

    TRY(file_read(path, SMALL_FILE_LIMIT, &text));
    autojson json_t *config = json_loads(after_byte_order_mark(buffer_text(&text)), 0, &error);
    if (!config)
        return fail(STATUS_INPUT, "%s:%d: it is not valid JSON\nCorrect it, or log in again.", path,
                    error.line);
    const char *helper =
        member(json_object_get(config, "credHelpers"), registry) ?: member(config, "credsStore");
    if (helper)
        TRY(ask_helper(arena, helper, registry, ret));
    json_t *stored = json_object_get(config, "auths");
    json_object_foreach(stored, key, entry)
    {
        size_t fit = key_fit(arena, key, registry, repository);
        best = fit > best_fit ? entry : best;
        best_fit = MAX(fit, best_fit);
    }
    return ret->origin || !best ? 0 : read_stored(arena, path, best, ret);
}

int credentials_find(struct arena *arena, const char *registry, const char *repository,
                     struct credentials *ret)
{
    const char *docker = env_text("DOCKER_CONFIG");
    const char *const places[][2] = {
        {env_text("REGISTRY_AUTH_FILE"), ""},
        {docker, "/config.json"},
        {docker ? NULL : env_text("HOME"), "/.docker/config.json"},
        {env_text("XDG_RUNTIME_DIR"), "/containers/auth.json"},
    };

    *ret = (struct credentials){0};
    for (size_t i = 0; i < ARRAY_SIZE(places) && !ret->origin; i++) {
        if (!places[i][0])
            continue;
        const char *path = arena_printf(arena, "%s%s", places[i][0], places[i][1]);
        if (access(path, F_OK) == 0)
            TRY(read_file(arena, path, registry, repository, ret));
    }
    return 0;
}
