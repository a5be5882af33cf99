#include "distro/apt/flat.h"

#include "distro/index.h"

#define INDEX_NAME "Packages.xz"

/* NVIDIA's lists SHA-512 alone, so the index cannot be asked for by its hash like a suite's. */
static bool lists_hash_of(struct arena *arena, const char *release, const struct buffer *index)
{
    struct strings lines = text_split(arena, release, "\n");

    list_each (line, &lines) {
        struct strings words = text_split(arena, *line, " ");
        if (words.count == 3 && text_equal(words.items[2], INDEX_NAME) &&
            (sha512_equals(index->data, index->size, words.items[0]) ||
             text_equal(sha256_of(index->data, index->size).hex, words.items[0])))
            return true;
    }
    return false;
}

int apt_flat_load(const struct index_client *client, const struct target *target,
                  const struct flat_repository *repository, struct apt_suite *ret)
{
    struct arena *arena = client->arena;
    const char *mirror = repository->directory.mirror;
    const char *directory =
        path_join(arena, target_expand(arena, target, repository->directory.path), "");
    autoindex struct index release = {.place = {mirror, path_join(arena, directory, "InRelease")}};
    autoindex struct index index = {.place = {mirror, path_join(arena, directory, INDEX_NAME)}};
    struct openpgp_trust trust = {.fingerprints = repository->fingerprints};
    struct suite_recipe *recipe = arena_alloc(arena, sizeof(*recipe));
    autobuffer struct buffer text = {0};
    struct blob blob = {.name = index.place.path};
    struct hash hash;

    TRY(trust_add_key(client, repository->key, &trust));
    TRY(index_require(client, &release));
    TRY(apt_release_verify(client, &trust, &release, &text));
    index_follow(&release, &index);
    TRY(index_require(client, &index));
    if (!lists_hash_of(arena, buffer_text(&text), &index.text))
        return fail(STATUS_INPUT,
                    "%s does not have the hash that its InRelease gives\nThe mirror may be in "
                    "mid-update; try again.",
                    index.name);
    TRY(index_keep(&release));
    TRY(index_keep(&index));
    autoclose int fd = file_in_memory(index.text.data, index.text.size);
    TRY(fd);
    TRY(cache_import(client->fetcher->cache, fd, blob.name, &hash, &blob.size));
    blob.sha256 = arena_strdup(arena, hash.hex);
    *recipe = (struct suite_recipe){.name = mirror, .mirror = mirror, .path = directory};
    *ret = (struct apt_suite){.recipe = recipe, .name = mirror, .root = {mirror, directory}};
    list_add(arena, &ret->indexes, blob);
    return 0;
}
