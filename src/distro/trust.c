#include "distro/trust.h"

/* A keyring as gpgv needs it, in the cache. */
struct converted_keyring {
    const char *sha256;
    struct strings fingerprints;
};

static int convert(const struct index_client *client, const char *name,
                   const struct buffer *content, const char *key, struct converted_keyring *ret)
{
    const struct cache *cache = client->fetcher->cache;
    autobuffer struct buffer binary = {0};

    TRY(keyring_convert(client->arena, content, &binary, &ret->fingerprints));
    struct hash hash = sha256_of(binary.data, binary.size);
    ret->sha256 = arena_strdup(client->arena, hash.hex);
    /* Whoever filled such a cache has left the same bytes there. */
    if (cache->is_read_only)
        return cache_has(cache, ret->sha256, name);
    autoclose int fd = TRY(file_in_memory(binary.data, binary.size));
    TRY(cache_import(cache, fd, name, &hash));
    autojson json_t *document = must_allocate(
        json_pack("{ss so}", "sha256", hash.hex, "fingerprints", json_texts(&ret->fingerprints)));
    TRY(cache_remember_json(cache, key, document));
    return 1;
}

/* Returns 1 if the cache has the converted keyring. gpg runs only if it did not before. */
static int provide(const struct index_client *client, const char *name,
                   const struct buffer *content, struct converted_keyring *ret)
{
    const struct cache *cache = client->fetcher->cache;
    const struct value *known = NULL;
    const char *key =
        cache_key(client->arena, "keyring", sha256_of(content->data, content->size).hex);

    int found = cache_recall_json(client->arena, cache, key, &known);
    if (found > 0) {
        *ret = (struct converted_keyring){value_sha256(known, "sha256"),
                                          value_strings(known, "fingerprints")};
        found = cache_has(cache, ret->sha256, name);
    }
    return found == 0 ? convert(client, name, content, key, ret) : found;
}

int trust_add_keyring(const struct index_client *client, const char *name,
                      const struct buffer *content, struct openpgp_trust *trust)
{
    struct arena *arena = client->arena;
    struct converted_keyring converted = {0};
    int found = TRY(provide(client, name, content, &converted));

    if (!found || converted.fingerprints.count == 0) {
        if (strstr(buffer_text(content), "-----BEGIN PGP"))
            log_warning("the keyring %s is damaged, or has no key that gpg can read", name);
        return 0;
    }
    trust->missing = strings_select(
        arena, fingerprint, &trust->missing,
        !strcasestr(strings_join(arena, &converted.fingerprints, " "), *fingerprint), *fingerprint);
    list_add(arena, &trust->keyrings,
             cache_path(arena, client->fetcher->cache, "sha256", converted.sha256));
    return 1;
}

/* Returns 1, or 0 if there is no such file. */
static int add_local_keyring(const struct index_client *client, const char *path,
                             struct openpgp_trust *trust)
{
    autobuffer struct buffer content = {0};
    const bool exists = access(path, R_OK) == 0;

    if (exists)
        TRY(file_read(path, KEYRING_SIZE_LIMIT, &content));
    int added = TRY(exists ? trust_add_keyring(client, path, &content, trust) : 0);
    /* gpgv may still read it, as it does a keybox; and a message names each place looked in. */
    if (!added)
        list_add(client->arena, &trust->keyrings, path);
    return exists;
}

int trust_add_key(const struct index_client *client, struct place place,
                  struct openpgp_trust *trust)
{
    autoindex struct index index = {.place = place};

    TRY(index_require(client, &index));
    TRY(trust_add_keyring(client, index.name, &index.text, trust));
    return index_keep(&index);
}

static int download_keys(const struct index_client *client, const struct target *target,
                         key_finder *find_keys, struct openpgp_trust *trust)
{
    const struct os_recipe *os = target->os;

    if (os->keys.count == 0 && find_keys)
        return find_keys(client, target, trust);
    list_each (place, &os->keys)
        TRY(trust_add_key(
            client,
            (struct place){place->mirror, target_expand(client->arena, target, place->path)},
            trust));
    return 0;
}

int trust_load(const struct index_client *client, const struct target *target,
               key_finder *find_keys, struct openpgp_trust *ret)
{
    const struct strings pinned = target->release->fingerprints;
    bool on_host = client->keyrings.count > 0;

    *ret = (struct openpgp_trust){
        .fingerprints = pinned, .missing = pinned, .keyring_package = target->os->keyring_package};
    list_each (path, &client->keyrings)
        TRY(add_local_keyring(client, *path, ret));
    list_each (template, &target->os->keyrings)
        if (TRY(add_local_keyring(client, target_expand(client->arena, target, *template), ret)))
            on_host = true;
    int result = ret->missing.count > 0 ? download_keys(client, target, find_keys, ret) : 0;
    if (result == 0 || interrupt_signal())
        return result;
    /* One key is enough, and gpgv reads more kinds of keyring than are searched here. */
    if (ret->missing.count < pinned.count)
        return 0;
    if (on_host) {
        log_note("no keyring seems to have %s's keys, and %s", target->os->name,
                 error_summary(client->arena));
        return 0;
    }
    error_set("%s\nOr pass %s's public key with --keyring FILE.", error_text(), target->os->name);
    return result;
}
