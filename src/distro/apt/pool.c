#include "distro/apt/apt.h"

#include <solv/poolarch.h>
#include <solv/repo_deb.h>

enum {
    INDEX_SIZE_LIMIT = 1 << 30, /* Debian's largest index is under 60 MB */
    PIECE_SIZE = 16 << 20,      /* libsolv's time grows with the square of what it gets at once */
};

/* What follows "\nName:" in a paragraph, or NULL. */
static const char *field_of(const char *paragraph, const char *end, const char *name)
{
    const char *found = memmem(paragraph, (size_t)(end - paragraph), name, strlen(name));

    return found ? found + strlen(name) + strspn(found + strlen(name), " \t") : NULL;
}

/*
 * libsolv skips the Size field and the source's version. Its newer versions drop the SHA256 where
 * there is a SHA512, as in Ubuntu's indexes. The packages stand in the order of their paragraphs.
 */
static void add_skipped_fields(Repo *repo, Id first, const char *text)
{
    /* In a table of their own, since an addition to the parsed one would rebuild all of it. */
    Repodata *fields = repo_add_repodata(repo, 0);

    for (Id id = first; id < repo->end; id++) {
        const char *path = solvable_lookup_location(pool_id2solvable(repo->pool, id), NULL);
        const char *found = path ? strstr(text, path) : NULL;
        if (!found)
            continue;
        while (found > text && !(found[0] == '\n' && found[-1] == '\n'))
            found--;
        const char *end = strstr(found + 1, "\n\n");
        text = end ?: found + strlen(found);
        const char *size = field_of(found, text, "\nSize:"),
                   *hash = field_of(found, text, "\nSHA256:");
        const char *source = field_of(found, text, "\nSource:");
        const char *version = source ? source + strcspn(source, "(\n") : "";
        if (*version == '(')
            repodata_set_id(
                fields, id, SOLVABLE_SOURCEEVR,
                pool_strn2id(repo->pool, version + 1, (unsigned)strcspn(version + 1, ")\n"), 1));
        if (size)
            repodata_set_num(fields, id, SOLVABLE_DOWNLOADSIZE, strtoull(size, NULL, 10));
        if (hash && field_of(found, text, "\nSHA512:"))
            repodata_set_checksum(fields, id, SOLVABLE_CHECKSUM, REPOKEY_TYPE_SHA256, hash);
    }
    repodata_internalize(fields);
}

int apt_packages_parse(Repo *repo, const char *name, const struct buffer *text)
{
    const Id first = repo->pool->nsolvables;

    if (text->size == 0)
        return 0;
    scoped(fclose_scoped) FILE *stream = must_allocate(fmemopen(text->data, text->size, "r"));
    if (repo_add_debpackages(repo, stream, 0) != 0)
        return fail(STATUS_INPUT, "cannot read %s: %s", name, pool_errstr(repo->pool));
    add_skipped_fields(repo, first, text->data);
    return 0;
}

static int parse_index(Repo *repo, const struct cache *cache, const struct blob *blob)
{
    autoclose int fd = TRY(cache_open_blob(cache, blob->sha256, blob->name));
    autoreader struct reader reader = {0};
    autobuffer struct buffer piece = {0};
    char block[1 << 16];

    TRY(reader_open_fd(&reader, READER_STREAM, blob->name, fd, 0));
    reader.byte_limit = INDEX_SIZE_LIMIT;
    int count = reader_next(&reader);
    while (count > 0 && (count = reader_read(&reader, block, sizeof(block))) > 0) {
        const char *gap = piece.size < PIECE_SIZE ? NULL : memmem(block, (size_t)count, "\n\n", 2);
        const size_t head = gap ? (size_t)(gap + 2 - block) : 0;
        if (gap) {
            buffer_append(&piece, block, head);
            TRY(apt_packages_parse(repo, blob->name, &piece));
            piece.size = 0;
        }
        buffer_append(&piece, block + head, (size_t)count - head);
    }
    TRY(count);
    return apt_packages_parse(repo, blob->name, &piece);
}

static int read_index(struct apt_pool *pool, const struct cache *cache,
                      const struct apt_suite *suite, const struct blob *blob)
{
    struct apt_index *index = arena_alloc(pool->arena, sizeof(*index));
    Repo *repo = repo_create(pool->solv, suite->name);

    *index = (struct apt_index){.suite = suite, .name = blob->name};
    repo->appdata = index;
    repo->priority = suite->recipe->last_resort ? 0 : 1;
    return parsed_index_load(repo, cache, blob, parse_index);
}

static int read_indexes(struct apt_pool *pool, const struct index_client *client,
                        const struct apt_suites *suites)
{
    struct blobs blobs = {0};

    list_each (suite, suites)
        list_each (index, &suite->indexes)
            list_add(pool->arena, &blobs, index);
    TRY(fetch_blobs(client->fetcher, &blobs, NULL));
    list_each (suite, suites)
        list_each (index, &suite->indexes)
            TRY(read_index(pool, client->fetcher->cache, suite, index));
    pool_createwhatprovides(pool->solv);
    return 0;
}

int apt_pool_load(const struct index_client *client, const struct arch *arch,
                  const struct apt_suites *suites, struct apt_pool **ret)
{
    struct apt_pool *pool =
        arena_copy(client->arena, (struct apt_pool){.arena = client->arena, .solv = pool_create()});

    int result = pool_setdisttype(pool->solv, DISTTYPE_DEB) < 0
                     ? fail(STATUS_OTHER, "this libsolv was built without Debian's version rules")
                     : 0;
    pool_setarch(pool->solv, arch->alias);
    if (result == 0)
        result = read_indexes(pool, client, suites);
    if (result < 0)
        apt_pool_free(pool);
    else
        *ret = pool;
    return result;
}

void apt_pool_free(struct apt_pool *pool)
{
    pool_free(pool->solv);
}

int apt_pool_file(struct arena *arena, struct apt_pool *pool, int id, struct blob *ret_blob,
                  const char **ret_path)
{
    Solvable *solvable = pool_id2solvable(pool->solv, id);
    const struct apt_index *index = solvable->repo->appdata;
    const char *location = solvable_lookup_location(solvable, NULL);
    const char *path = arena_strdup(arena, location ?: "");
    Id type = 0;
    const char *hash = solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &type);
    struct blob blob = {.size = (int64_t)solvable_lookup_num(solvable, SOLVABLE_DOWNLOADSIZE, 0)};

    if (!hash || type != REPOKEY_TYPE_SHA256 || !path_is_plain(archive_path_clean(path)) ||
        blob.size <= 0)
        return fail(STATUS_INPUT, "%s gives no usable Filename, Size and SHA256 for %s",
                    index->name, pool_id2str(pool->solv, solvable->name));
    blob.name = path_name(path);
    blob.sha256 = arena_strdup(arena, hash);
    *ret_blob = blob;
    *ret_path = archive_path_clean(path);
    return 0;
}

int apt_pool_add_file(struct apt_pool *pool, const char *path, int *ret_id)
{
    Repo *repo = repo_create(pool->solv, path);

    repo->priority = 2;
    *ret_id = repo_add_deb(repo, path, 0);
    if (*ret_id == 0 ||
        !text_is_word(pool_id2str(pool->solv, pool_id2solvable(pool->solv, *ret_id)->name)))
        return fail(STATUS_INPUT, "%s is not a Debian package, or is damaged", path);
    pool_createwhatprovides(pool->solv);
    return 0;
}

/* libsolv's reader would drop each package's status and its source's version. */

static void add_package(struct arena *arena, const char *paragraph, const char *os,
                        struct lock_inputs *inputs)
{
    const char *status = text_line_after(arena, paragraph, "Status:");
    const char *source = text_line_after(arena, paragraph, "Source:");
    const struct strings words = text_split(arena, source ?: "", " ()");
    struct package package = {.name = text_line_after(arena, paragraph, "Package:"),
                              .version = text_line_after(arena, paragraph, "Version:"),
                              .arch = text_line_after(arena, paragraph, "Architecture:")};

    /* The database also has packages of which only the settings are left. */
    if (!status || ends_with(status, " config-files") || ends_with(status, " not-installed") ||
        !package.name || !package.version || !package.arch)
        return;
    package.source = words.count > 0 ? words.items[0] : package.name;
    package.source_version = words.count > 1 ? words.items[1] : NULL;
    list_add(arena, inputs, package_input(arena, os, &package, FILE_DEB, INPUT_IMAGE));
}

int apt_list_installed(struct arena *arena, const char *root, const char *os,
                       struct lock_inputs *ret)
{
    autoclose int root_fd = TRY(tree_open_root(root));
    autobuffer struct buffer text = {0};

    TRY(tree_read(root_fd, DPKG_STATUS_PATH, LARGE_FILE_LIMIT, &text));
    for (const char *rest = buffer_text(&text); *rest;) {
        const char *gap = strstr(rest, "\n\n");
        const size_t length = gap ? (size_t)(gap - rest) + 2 : strlen(rest);
        add_package(arena, arena_strndup(arena, rest, length), os, ret);
        rest += length;
    }
    return ret->count > 0;
}
