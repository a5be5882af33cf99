#include "distro/rpm/repository.h"

#include <solv/chksum.h>
#include <solv/repo_repomdxml.h>
#include <solv/repo_rpmmd.h>
#include <solv/util.h>

#include "archive/packages.h"

DEFINE_SCOPED(Pool, pool_free)

/* The list's first URL names the repository. Its path is kept, so that a mirror can stand in. */
static int follow_mirror_list(const struct index_client *client, struct place *place)
{
    autoindex struct index list = {.place = *place, .https_only = true, .only_lists = true};

    TRY(index_require(client, &list));
    struct strings lines = text_split(client->arena, buffer_text(&list.text), "\r\n");
    const char *host = lines.count > 0 ? strstr(lines.items[0], "://") : NULL;
    place->path = host ? path_follow(client->arena, "", strchrnul(host + 3, '/')) : NULL;
    if (!place->path || !path_is_plain(place->path))
        return fail(STATUS_INPUT, "%s does not start with a repository's URL", list.name);
    return index_keep(&list);
}

static struct places places_of(struct arena *arena, const struct target *target,
                               const struct suite_recipe *recipe)
{
    const struct place live = {recipe->mirror, recipe->path};
    struct places places = {0};

    if (!target->prefer_vaults)
        list_add(arena, &places, live);
    /* One with {file} holds packages, and no index. */
    list_each (vault, &recipe->vaults)
        if (!strstr(vault->path, "{file}"))
            list_add(arena, &places, *vault);
    if (target->prefer_vaults)
        list_add(arena, &places, live);
    list_each (place, &places)
        place->path = target_expand(arena, target, place->path);
    return places;
}

/* Returns 1 with repomd.xml, or 0 if the repository is nowhere. */
static int find_repomd(const struct repos *repos, struct rpm_repository *repository,
                       struct index *repomd)
{
    const struct index_client *client = repos->client;
    const struct places places = places_of(client->arena, &repos->target, repository->recipe);
    const struct place *live = places.items + (repos->target.prefer_vaults ? places.count - 1 : 0);

    list_each (place, &places) {
        repomd->in_vault = place != live;
        repository->root = *place;
        repository->in_vault = place->mirror != repository->recipe->mirror;
        if (repository->recipe->mirror_list && !repository->in_vault)
            TRY(follow_mirror_list(client, &repository->root));
        repomd->place = (struct place){
            place->mirror, path_join(client->arena, repository->root.path, "repodata/repomd.xml")};
        repomd->optional = repository->recipe->optional || place + 1 < places.items + places.count;
        int found = index_load(client, repomd);
        if (found != 0)
            return found;
    }
    return 0;
}

/* That of the newest index that it lists; 0 if it gives none. */
static unsigned long long time_of(const struct buffer *repomd)
{
    scoped(pool_free_scoped) Pool *pool = pool_create();
    Repo *repo = repo_create(pool, "repomd");
    scoped(fclose_scoped) FILE *stream =
        repomd->size > 0 ? fmemopen(repomd->data, repomd->size, "r") : NULL;

    return stream && repo_add_repomdxml(repo, stream, 0) == 0
               ? repo_lookup_num(repo, SOLVID_META, REPOSITORY_TIMESTAMP, 0)
               : 0;
}

/* Whichever copy is taken, check_repomd() then checks that one. */
static int take_newer(const struct index_client *client, struct index *repomd)
{
    autobuffer struct buffer saved = {0};

    return index_read_saved(repomd, &saved) && time_of(&saved) > time_of(&repomd->text)
               ? index_refuse_older(client, repomd)
               : 0;
}

/* Returns 1 for a good signature, or 0 where there is none and the recipe allows that. */
static int check_repomd(const struct repos *repos, const struct openpgp_trust *trust,
                        struct index *repomd)
{
    const struct index_client *client = repos->client;
    autoindex struct index signature = {
        .place = {repomd->place.mirror, arena_printf(client->arena, "%s.asc", repomd->place.path)},
        .optional = repos->target.os->may_sign_packages_only,
        .in_vault = repomd->in_vault};

    TRY(take_newer(client, repomd));
    index_follow(repomd, &signature);
    autoclose int fd = TRY(file_in_memory(repomd->text.data, repomd->text.size));
    int found = TRY(index_load(client, &signature));
    if (!found && signature.optional) {
        /* Once more, by the rules for an index that nothing vouches for. */
        repomd->https_only = true;
        TRY(index_require(client, repomd));
        index_forget(&signature);
        return 0;
    }
    if (!found)
        return fail(STATUS_INPUT,
                    "%s has no signature beside it\nFor a repository that signs only its "
                    "packages, the recipe needs `signed: packages`.",
                    repomd->name);
    TRY(openpgp_verify_detached(trust, repomd->name, fd, &signature.text));
    TRY(index_keep(&signature));
    return 1;
}

/* What repomd.xml says of the primary index. */
struct primary {
    struct blob blob; /* with no hash where that is no SHA-256, and no size where none is given */
    const char *checksum;
    Id checksum_type;
};

static int find_primary(struct arena *arena, const struct index *repomd, const struct place *root,
                        struct primary *primary)
{
    struct blob *ret = &primary->blob;
    scoped(pool_free_scoped) Pool *pool = pool_create();
    Repo *repo = repo_create(pool, "repomd");
    scoped(fclose_scoped) FILE *stream =
        repomd->text.size > 0 ? fmemopen(repomd->text.data, repomd->text.size, "r") : NULL;
    const char *location = NULL, *hash = NULL;
    Dataiterator entries;
    Id type = 0;

    if (!stream || repo_add_repomdxml(repo, stream, 0) != 0)
        return fail(STATUS_INPUT, "%s is not a repository's index\nCheck the mirror's address.",
                    repomd->name);
    dataiterator_init(&entries, pool, repo, SOLVID_META, REPOSITORY_REPOMD_TYPE, "primary",
                      SEARCH_STRING);
    dataiterator_prepend_keyname(&entries, REPOSITORY_REPOMD);
    if (dataiterator_step(&entries)) {
        dataiterator_setpos_parent(&entries);
        location = pool_lookup_str(pool, SOLVID_POS, REPOSITORY_REPOMD_LOCATION);
        hash = pool_lookup_checksum(pool, SOLVID_POS, REPOSITORY_REPOMD_CHECKSUM, &type);
        ret->size = (int64_t)pool_lookup_num(pool, SOLVID_POS, REPOSITORY_REPOMD_SIZE, 0);
    }
    dataiterator_free(&entries);
    ret->name = location ? path_follow(arena, root->path, location) : NULL;
    if (!ret->name || !hash)
        return fail(STATUS_INPUT, "%s lists no primary index with a checksum", repomd->name);
    primary->checksum = arena_strdup(arena, hash);
    primary->checksum_type = type;
    ret->sha256 = type == REPOKEY_TYPE_SHA256 ? primary->checksum : NULL;
    list_add(arena, &ret->locations, (struct location){.mirror = root->mirror, .path = ret->name});
    return 0;
}

static const char *checksum_of(struct arena *arena, Id type, const struct buffer *data)
{
    Chksum *sum = must_allocate(solv_chksum_create(type));
    int size = 0;

    solv_chksum_add(sum, buffer_text(data), (int)data->size);
    const unsigned char *digest = solv_chksum_get(sum, &size);
    char *text = arena_alloc(arena, 2 * (size_t)size + 1);
    solv_bin2hex(digest, size, text);
    solv_chksum_free(sum, NULL);
    return text;
}

/* The format makes the size optional and leaves the kind of checksum open; the cache needs both. */
static int complete_primary(const struct index_client *client,
                            const struct rpm_repository *repository, struct primary *primary)
{
    const struct cache *cache = client->fetcher->cache;
    const char *kind = solv_chksum_type2str(primary->checksum_type), *path;
    const char *key = arena_printf(client->arena, "primary-%s", primary->checksum);
    autoindex struct index index = {.place = {repository->root.mirror, primary->blob.name},
                                    .is_large = true};

    if (repository->is_signed && word_in(kind, "md5 sha1"))
        return fail(STATUS_INPUT,
                    "only an %s checksum, which can be forged, ties %s to its signature", kind,
                    primary->blob.name);
    int known = cache_recall_unsealed(client->arena, cache, key, &path);
    if (known > 0) {
        TRY(file_read(path, LARGE_INDEX_SIZE_LIMIT, &index.text));
        known = text_equal(checksum_of(client->arena, primary->checksum_type, &index.text),
                           primary->checksum);
    }
    if (known == 0) {
        TRY(index_require(client, &index));
        if (!text_equal(checksum_of(client->arena, primary->checksum_type, &index.text),
                        primary->checksum))
            return fail(STATUS_INPUT,
                        "%s does not match its hash\n"
                        "The mirror is damaged or in mid-update; try another with --mirror.",
                        index.name);
        autoclose int fd = TRY(file_in_memory(index.text.data, index.text.size));
        TRY(cache_remember(cache, key, fd));
        known = cache_recall(client->arena, cache, key, &path);
    }
    TRY(known);
    if (!known)
        return fail(STATUS_OTHER, "cannot keep %s in the cache", primary->blob.name);
    primary->blob.sha256 = path_name(path);
    return 0;
}

static ssize_t read_stream(void *reader, char *data, size_t size)
{
    int count = reader_read(reader, data, size < 65536 ? (int)size : 65536);

    return count < 0 ? -1 : count;
}

/* Streamed, as Fedora's is some 200 MB of XML. */
static int parse_primary(Repo *repo, const struct cache *cache, const struct blob *primary)
{
    autoclose int fd = TRY(cache_open_blob(cache, primary->sha256, primary->name));
    autoreader struct reader reader = {0};

    TRY(reader_open_stream(&reader, primary->name, fd));
    scoped(fclose_scoped) FILE *stream =
        must_allocate(fopencookie(&reader, "r", (cookie_io_functions_t){.read = read_stream}));
    if (repo_add_rpmmd(repo, stream, NULL, 0) == 0)
        return 0;
    TRY(interrupt_check());
    return fail(STATUS_INPUT, "cannot read %s: %s", primary->name, pool_errstr(repo->pool));
}

static int fail_no_repository(const struct repos *repos, const struct suite_recipe *recipe)
{
    struct arena *arena = repos->client->arena;
    const struct places places = places_of(arena, &repos->target, recipe);

    struct strings mirrors = strings_map(arena, place, &places, place->mirror);
    error_set("no mirror has the repository %s of %s for %s", recipe->name,
              target_name(arena, &repos->target), repos->target.arch->name);
    if (!mirrors_blame_off(arena, repos->client->fetcher->mirrors, &mirrors))
        error_set("%s\nCheck the version, or name a mirror with --mirror %s=URL.", error_text(),
                  recipe->mirror);
    return -STATUS_TARGET;
}

int rpm_repository_load(const struct repos *repos, const struct openpgp_trust *trust,
                        const struct suite_recipe *recipe, Pool *pool)
{
    const struct index_client *client = repos->client;
    struct rpm_repository *repository = arena_alloc(client->arena, sizeof(*repository));
    autoindex struct index repomd = {.https_only = repos->target.os->signs_packages_only,
                                     .only_lists = true};
    struct primary primary = {0};

    repository->recipe = recipe;
    if (!TRY(find_repomd(repos, repository, &repomd)))
        return recipe->optional ? 0 : fail_no_repository(repos, recipe);
    if (!repos->target.os->signs_packages_only)
        repository->is_signed = TRY(check_repomd(repos, trust, &repomd));
    TRY(find_primary(client->arena, &repomd, &repository->root, &primary));
    if (!primary.blob.sha256 || primary.blob.size <= 0)
        TRY(complete_primary(client, repository, &primary));
    Repo *repo = repo_create(pool, recipe->name);
    repo->appdata = repository;
    repo->priority = recipe->last_resort ? 0 : 1;
    autoclose int fd = TRY(fetch_open(client->fetcher, &primary.blob));
    TRY(parsed_index_load(repo, client->fetcher->cache, &primary.blob, parse_primary));
    return index_keep(&repomd);
}

bool rpm_has_unsigned_index(Pool *pool)
{
    Repo *repo;
    Id id;

    FOR_REPOS(id, repo)
    if (repo->appdata && !((const struct rpm_repository *)repo->appdata)->is_signed)
        return true;
    return false;
}

/* Package signatures, checked by rpmkeys in a database that holds the pinned keys alone. */

#define POLICY_NAME "policy.toml"

/*
 * Red Hat's release key signed itself with SHA-1, for which rpm's Sequoia back end refuses it. That
 * signature adds nothing to a pinned fingerprint. A package's signature must resist collisions,
 * which this does not loosen.
 */
static const char policy[] = "[hash_algorithms]\nsha1.second_preimage_resistance = \"always\"\n";

static const char *const *environment_of(struct arena *arena, const char *database)
{
    const char *path = path_join(arena, database, POLICY_NAME);

    return strings_of(arena, "LC_ALL=C", arena_printf(arena, "SEQUOIA_CRYPTO_POLICY=%s", path),
                      arena_printf(arena, "RPM_SEQUOIA_CRYPTO_POLICY=%s", path))
        .items;
}

static int import_keys(struct arena *arena, const struct openpgp_trust *trust, const char *rpmkeys,
                       const char *database)
{
    const char *path = path_join(arena, database, "keys.asc");
    autobuffer struct buffer armored = {0};

    TRY(keyring_export(arena, database, &trust->keyrings, &trust->fingerprints, &armored));
    if (armored.size == 0)
        return fail(STATUS_INPUT,
                    "no keyring has a key that the recipe pins: %s\nPass it with --keyring FILE.",
                    strings_join(arena, &trust->fingerprints, ", "));
    TRY(file_write(path, 0600, armored.data, armored.size));
    TRY(file_write(path_join(arena, database, POLICY_NAME), 0600, policy, strlen(policy)));
    const char *argv[] = {rpmkeys, "--dbpath", database, "--import", path, NULL};
    return process_expect_of(
        arena, (struct process){.argv = argv, .environment = environment_of(arena, database)},
        NULL);
}

/* Returns 1 if rpmkeys accepts the file when it leaves out the checks in these RPMVSF flags. */
static int is_accepted(const char *rpmkeys, const char *database, const char *path,
                       const char *flags)
{
    autoarena struct arena arena = {0};
    autobuffer struct buffer output = {0};
    const char *argv[] = {rpmkeys, "--dbpath",   database, "--define=_pkgverify_level all",
                          flags,   "--checksig", path,     NULL};
    int status = TRY(process_run(&(struct process){.argv = argv,
                                                   .environment = environment_of(&arena, database),
                                                   .on_line = collect_lines,
                                                   .line_context = &output}));

    /* The status is not enough: a package with no signature at all can get 0 and "digests OK". */
    return status == 0 && ends_with(buffer_text(&output), " signatures OK");
}

static int check_package(const struct cache *cache, const char *rpmkeys, const char *database,
                         const struct blob *blob)
{
    autoarena struct arena arena = {0};
    const char *path = cache_path(&arena, cache, "sha256", blob->sha256);
    int accepted = is_accepted(rpmkeys, database, path, "--define=_pkgverify_flags 0");

    /*
     * rpm 6 wants a key for each of a package's signatures, and Red Hat adds a post-quantum one.
     * Without that list (RPMVSF_NOOPENPGP), it judges the one signature that older versions see.
     */
    if (accepted == 0)
        accepted = is_accepted(rpmkeys, database, path, "--define=_pkgverify_flags 0x1000");
    if (accepted != 0)
        return accepted;
    autoclose int fd = TRY(cache_open_blob(cache, blob->sha256, blob->name));
    return fail(STATUS_INPUT, "%s has no good signature by a key that the recipe pins\n%s",
                blob->name,
                rpm_is_stripped(fd)
                    ? "It is in rpm's format 6, whose signatures may need rpm 6 on this host."
                    : "It was altered or damaged on the way; try another mirror.");
}

int rpm_check_signatures(const struct index_client *client, const struct openpgp_trust *trust,
                         const struct lock_inputs *inputs, const struct strings *names)
{
    struct arena *arena = client->arena;
    const struct cache *cache = client->fetcher->cache;
    autowork struct work_directory database = WORK_DIRECTORY_INIT;
    struct blobs blobs = {0};
    const char *rpmkeys;

    TRY(program_require(arena, "rpmkeys", "rpm", &rpmkeys));
    TRY(work_directory_create(arena, cache, &database));
    TRY(import_keys(arena, trust, rpmkeys, database.path));
    list_each (name, names)
        list_add(arena, &blobs, &inputs_find(inputs, *name)->blob);
    TRY(fetch_blobs(client->fetcher, &blobs, NULL));
    list_each (blob, &blobs)
        TRY(check_package(cache, rpmkeys, database.path, *blob));
    log_line("trust", "%zu packages, each by its own signature, as the indexes have none",
             names->count);
    return 0;
}
