#include "net/mirrors.h"

#define URL_MARKS "/._~-:[]%!$&'()*+,;="

static const char *encode(struct arena *arena, const char *text, const char *kept)
{
    autobuffer struct buffer encoded = {0};

    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr(kept, *text))
            buffer_append(&encoded, text, 1);
        else
            buffer_printf(&encoded, "%%%02X", (unsigned char)*text);
    }
    return arena_strdup(arena, buffer_text(&encoded));
}

/* A '+' is encoded too: object stores read a bare one as a space. */
static const char *encode_path(struct arena *arena, const char *path)
{
    return encode(arena, path, "/._~-");
}

/* Whether it is [USER:PASSWORD@]HOST[:PORT][/PATH], and no / can have cut a password short. */
static bool has_clear_host(const char *rest)
{
    return text_has_form(rest, "([^/]*@)?([^/@:?#]+|\\[[^/@]+\\])(:[0-9]*)?(/[^?]*)?") &&
           !text_has_form(rest, "[^/]*:[^/]*/.*[^/]@.*");
}

static const char *normalize(struct arena *arena, const char *address)
{
    char *url = text_trim(arena, address);

    for (size_t length = strlen(url); length > 1 && url[length - 1] == '/'; length--)
        url[length - 1] = '\0';
    if (*url == '/')
        return arena_printf(arena, "file://%s", encode_path(arena, url));
    if (starts_with(url, "file:/"))
        return encode(arena, url, URL_MARKS "@");
    if (!text_matches(url, "^https?://"))
        return NULL;
    const char *rest = strstr(url, "://") + strlen("://");
    if (!has_clear_host(rest))
        return NULL;
    /* Only the @ before the host stays, so that a password may have one too. */
    const char *at = memrchr(rest, '@', strcspn(rest, "/"));
    if (!at)
        return encode(arena, url, URL_MARKS "@");
    return arena_printf(arena, "%s@%s",
                        encode(arena, arena_strndup(arena, url, (size_t)(at - url)), URL_MARKS),
                        encode(arena, at + 1, URL_MARKS "@"));
}

int mirrors_set(struct arena *arena, struct mirrors *mirrors, const char *name, const char *address,
                bool allow_expired)
{
    struct mirror mirror = {
        .name = name, .url = normalize(arena, address), .allow_expired = allow_expired};

    /* It is not repeated: in a malformed address, any part may be the password. */
    if (!mirror.url && !text_equal(address, "off"))
        return fail(STATUS_USAGE,
                    "mirror %s: its value is not an http://, https:// or file:// address\n"
                    "It can have no query. In a password, write / as %%2F, a comma as %%2C and a "
                    "space as %%20; in a path, write @ as %%40.",
                    name);
    struct mirror *existing = list_find(other, mirrors, text_equal(other->name, name));
    if (existing)
        *existing = mirror;
    else
        list_add(arena, mirrors, mirror);
    return 0;
}

void mirrors_add_credentials(struct arena *arena, struct mirrors *mirrors, const char *name,
                             const char *secret)
{
    const char *user = text_before(arena, secret, ":");
    const char *password = secret + strlen(user) + (secret[strlen(user)] == ':');

    list_each (mirror, mirrors) {
        if (!text_equal(mirror->name, name) || !mirror->url || url_is_local(mirror->url) ||
            url_redact(arena, mirror->url) != mirror->url)
            continue;
        int scheme = (int)(strcspn(mirror->url, ":") + strlen("://"));
        mirror->url =
            arena_printf(arena, "%.*s%s:%s@%s", scheme, mirror->url, encode(arena, user, "._~-"),
                         encode(arena, password, "._~-"), mirror->url + scheme);
    }
}

const struct mirror *mirrors_find(const struct mirrors *mirrors, const char *name)
{
    return list_find(mirror, mirrors, text_equal(mirror->name, name));
}

bool mirrors_blame_off(struct arena *arena, const struct mirrors *mirrors,
                       const struct strings *names)
{
    struct strings off = strings_select(
        arena, mirror, mirrors, !mirror->url && strings_contain(names, mirror->name), mirror->name);
    if (off.count == 1)
        error_set("the mirror %s is turned off, and without it %s\n"
                  "Give it an address with --mirror %s=URL.",
                  off.items[0], error_text(), off.items[0]);
    if (off.count > 1)
        error_set("the mirrors %s are turned off, and without them %s\n"
                  "Give one an address with --mirror NAME=URL.",
                  strings_join_words(arena, &off, "and"), error_text());
    return off.count > 0;
}

const char *mirror_url(struct arena *arena, const struct mirror *mirror, const char *path)
{
    return arena_printf(arena, "%s/%s", mirror->url, encode_path(arena, path));
}

bool url_is_local(const char *url)
{
    return starts_with(url, "file:");
}

const char *url_redact(struct arena *arena, const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *host = scheme_end ? scheme_end + 3 : url;
    const char *at = memrchr(host, '@', strcspn(host, "/"));

    return at ? arena_printf(arena, "%.*s%s", (int)(host - url), url, at + 1) : url;
}
