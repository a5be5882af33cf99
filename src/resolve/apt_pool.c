#include "resolve/apt_pool.h"

#include <solv/poolarch.h>
#include <solv/repo.h>
#include <solv/repo_deb.h>

#include "archive/reader.h"

/* Debian's largest index is under 60 MB. */
enum {
    INDEX_SIZE_LIMIT = 1 << 30
};

DEFINE_SCOPED(FILE, fclose)

static int read_index(struct apt_pool *pool, const struct cache *cache,
                      const struct apt_suite *suite, const struct blob *blob)
{
    struct apt_index *index = arena_alloc(pool->arena, sizeof(*index));
    autoclose int fd = cache_open_blob(cache, blob->sha256, blob->name);
    autoreader struct reader reader = {0};

    TRY(fd);
    *index = (struct apt_index){.suite = suite, .name = blob->name};
    list_add(pool->arena, &pool->indexes, index);
    TRY(reader_open_fd(&reader, READER_STREAM, blob->name, fd, 0));
    int found = reader_next(&reader);
    TRY(found);
    if (found)
        TRY(reader_load(&reader, INDEX_SIZE_LIMIT, &index->text));
    if (index->text.size == 0)
        return 0;
    scoped(fclose_scoped) FILE *stream =
        must_allocate(fmemopen(index->text.data, index->text.size, "r"));
    Repo *repo = repo_create(pool->solv, suite->name);
    repo->appdata = index;
    repo->priority = suite->recipe->last_resort ? 0 : 1;
    if (repo_add_debpackages(repo, stream, 0) != 0)
        return fail(STATUS_INPUT, "cannot read %s: %s", blob->name, pool_errstr(pool->solv));
    return 0;
}

static int read_indexes(struct apt_pool *pool, const struct resolver *resolver,
                        const struct apt_suites *suites)
{
    struct blobs blobs = {0};
    struct fetch_totals totals;

    list_each (suite, &suites->list)
        list_each (index, &suite->indexes)
            list_add(pool->arena, &blobs.list, index);
    TRY(fetch_blobs(resolver->fetcher, &blobs, &totals));
    list_each (suite, &suites->list)
        list_each (index, &suite->indexes)
            TRY(read_index(pool, resolver->fetcher->cache, suite, index));
    pool_createwhatprovides(pool->solv);
    return 0;
}

int apt_pool_load(const struct resolver *resolver, const struct arch *arch,
                  const struct apt_suites *suites, struct apt_pool **ret)
{
    struct apt_pool *pool = arena_alloc(resolver->arena, sizeof(*pool));

    *pool = (struct apt_pool){.arena = resolver->arena, .solv = pool_create()};
    int result = pool_setdisttype(pool->solv, DISTTYPE_DEB) < 0
                     ? fail(STATUS_OTHER, "this libsolv was built without Debian's version rules")
                     : 0;
    pool_setarch(pool->solv, arch->alias);
    if (result == 0)
        result = read_indexes(pool, resolver, suites);
    if (result < 0)
        apt_pool_free(pool);
    else
        *ret = pool;
    return result;
}

void apt_pool_free(struct apt_pool *pool)
{
    list_each (index, &pool->indexes)
        buffer_free(&(*index)->text);
    pool_free(pool->solv);
}

/* The Size field of the paragraph that has this Filename. */
static bool find_size(struct arena *arena, const struct buffer *text, const char *path,
                      int64_t *ret)
{
    const char *line = arena_printf(arena, "\nFilename: %s\n", path);
    const char *start = memmem(text->data, text->size, line, strlen(line));

    if (!start)
        return false;
    const char *end = strstr(start, "\n\n");
    while (start > text->data && !(start[0] == '\n' && start[-1] == '\n'))
        start--;
    const char *size = strstr(start, "\nSize:");
    if (!size || (end && size > end))
        return false;
    size += strlen("\nSize:");
    return text_to_number(text_trim(arena, arena_strndup(arena, size, strcspn(size, "\n"))), 10,
                          ret);
}

int apt_pool_file(struct apt_pool *pool, int id, struct blob *ret_blob, const char **ret_path)
{
    Solvable *solvable = pool_id2solvable(pool->solv, id);
    const struct apt_index *index = solvable->repo->appdata;
    const char *location = solvable_lookup_location(solvable, NULL);
    const char *path = arena_strdup(pool->arena, location ? location : "");
    Id type = 0;
    const char *hash = solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &type);
    struct blob blob = {0};

    if (!hash || type != REPOKEY_TYPE_SHA256 || !path_is_plain(archive_path_clean(path)) ||
        !find_size(pool->arena, &index->text, path, &blob.size))
        return fail(STATUS_INPUT, "%s gives no usable Filename, Size and SHA256 for %s",
                    index->name, pool_id2str(pool->solv, solvable->name));
    blob.name = path_name(path);
    blob.sha256 = arena_strdup(pool->arena, hash);
    *ret_blob = blob;
    *ret_path = archive_path_clean(path);
    return 0;
}
