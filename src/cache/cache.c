#include "cache/cache.h"

#include <sys/auxv.h>

/* Backup tools skip a directory with this tag, and it shows that the directory is ours to prune. */
static const char tag_name[] = "CACHEDIR.TAG";
static const char tag[] = "Signature: 8a477f597d28d172789f06886806bc55\n"
                          "# This is a cache of nvbuild, layout 1.\n";

/* The program's own bytes stand for its code, its glue and the tools that it carries. */
static struct mapping program;

const char *cache_path(struct arena *arena, const struct cache *cache, const char *area,
                       const char *name)
{
    return arena_printf(arena, "%s/%s/%s", cache->path, area, name);
}

static int open_area(const struct cache *cache, const char *area)
{
    autoarena struct arena arena = {0};

    return tree_open_root(path_join(&arena, cache->path, area));
}

/* The lock on work/ itself closes the gap between making a directory and locking it. */
static int sweep_work_directories(const struct cache *cache)
{
    autoarena struct arena arena = {0};
    autoclose int area = TRY(open_area(cache, "work"));
    struct strings names;

    if (flock(area, LOCK_EX | LOCK_NB) < 0)
        return 0;
    TRY(directory_list(&arena, area, "the cache", &names));
    list_each (name, &names) {
        autoclose int fd = openat(area, *name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            tree_remove(area, *name);
    }
    return 0;
}

/* nvbuild deletes things in its areas, so it must not adopt someone's directory. */
static int claim(struct arena *arena, const struct cache *cache, const struct strings *areas)
{
    const char *tag_path = path_join(arena, cache->path, tag_name);

    list_each (area, areas) {
        const char *path = path_join(arena, cache->path, *area);
        if (access(path, F_OK) == 0 && access(tag_path, F_OK) < 0)
            return fail(STATUS_USAGE,
                        "%s exists, and %s is not a cache of nvbuild\n"
                        "Give --cache a directory of its own.",
                        path, cache->path);
    }
    return access(tag_path, F_OK) == 0 ? 0 : file_write(tag_path, 0666, tag, strlen(tag));
}

int cache_open(struct arena *arena, const char *path, struct cache *cache)
{
    struct strings areas = text_split(arena, CACHE_AREAS, " ");
    /* The release archive starts the loader itself, which then has no base, and names the program.
     */
    const char *own = getauxval(AT_BASE)
                          ? "/proc/self/exe"
                          : (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    autoclose int program_fd = open(own, O_RDONLY | O_CLOEXEC);

    if (program_fd < 0)
        return fail(STATUS_OTHER, "cannot read %s: %m\nnvbuild needs /proc mounted.", own);
    if (!program.data)
        TRY(mapping_open_whole(&program, program_fd, "nvbuild"));
    TRY(make_directories(path, 0777));
    autofree char *absolute = realpath(path, NULL);
    if (!absolute)
        return fail(STATUS_OTHER, "cannot use the cache %s: %m", path);
    cache->path = arena_strdup(arena, absolute);
    TRY(claim(arena, cache, &areas));
    cache->is_read_only = access(cache->path, W_OK) < 0;
    list_each (area, &areas) {
        if (cache->is_read_only)
            break;
        TRY(make_directories(path_join(arena, cache->path, *area), 0777));
        pending_sweep(path_join(arena, cache->path, *area));
    }
    /* Not the directory itself, which has another lock if outputs or keys go there too. */
    cache->lock_fd = TRY(open_area(cache, "sha256"));
    TRY(file_lock(cache->lock_fd, LOCK_SH, cache->path));
    return cache->is_read_only ? 0 : sweep_work_directories(cache);
}

void cache_close(struct cache *cache)
{
    close_fd(&cache->lock_fd);
}

int cache_has(const struct cache *cache, const char *sha256, const char *name)
{
    autoarena struct arena arena = {0};
    const char *path = cache_path(&arena, cache, "sha256", sha256);
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct hash found;

    if (fd < 0)
        return errno == ENOENT ? 0 : fail(STATUS_OTHER, "cannot read %s: %m", path);
    TRY(sha256_of_file(fd, path, &found));
    if (text_equal(found.hex, sha256)) {
        futimens(fd, NULL); /* prune goes by this */
        return 1;
    }
    log_warning("the cached copy of %s is damaged; removing it", name);
    /* Of runs that find it at once, only the first may: the name may have a good copy by then. */
    TRY(file_lock(fd, LOCK_EX, name));
    if (file_is_at(fd, path))
        unlink(path);
    return 0;
}

int cache_open_blob(const struct cache *cache, const char *sha256, const char *name)
{
    autoarena struct arena arena = {0};
    int fd = open(cache_path(&arena, cache, "sha256", sha256), O_RDONLY | O_CLOEXEC);

    return fd >= 0 ? fd : fail(STATUS_OTHER, "cannot read %s from the cache: %m", name);
}

int cache_import(const struct cache *cache, int fd, const char *name, struct hash *ret_hash)
{
    autoarena struct arena arena = {0};
    autopending struct pending_file copy = PENDING_FILE_INIT;
    struct hash copied;

    TRY(sha256_of_file(fd, name, ret_hash));
    if (TRY(cache_has(cache, ret_hash->hex, name)))
        return 0;
    TRY(pending_open(&copy, cache_path(&arena, cache, "sha256", ret_hash->hex), 0666));
    TRY(extent_copy(extent_of_file(fd), name, copy.fd));
    TRY(sha256_of_file(copy.fd, copy.path, &copied));
    if (!text_equal(copied.hex, ret_hash->hex))
        return fail(STATUS_INPUT, "%s changed while it was being read", name);
    /* Every use checks the hash, and the original can be had again. */
    return pending_commit_unsynced(&copy);
}

int cache_adopt(const struct cache *cache, int root_fd, const char *path, struct hash *ret)
{
    autoarena struct arena arena = {0};
    autoclose int fd = TRY(tree_open_file(root_fd, path, O_RDONLY));

    TRY(sha256_of_file(fd, path, ret));
    futimens(fd, NULL); /* prune goes by this */
    if (linkat(AT_FDCWD, arena_printf(&arena, "/proc/self/fd/%d", fd), AT_FDCWD,
               cache_path(&arena, cache, "sha256", ret->hex), AT_SYMLINK_FOLLOW) == 0)
        return 0;
    return cache_import(cache, fd, path, ret);
}

int cache_lend(const struct cache *cache, const char *sha256, int root_fd, const char *path)
{
    autoarena struct arena arena = {0};
    autoclose int parent = TRY(tree_make_room(root_fd, path));

    if (linkat(AT_FDCWD, cache_path(&arena, cache, "sha256", sha256), parent, path_name(path), 0) ==
        0)
        return 0;
    autoclose int from_fd = TRY(cache_open_blob(cache, sha256, path));
    return tree_write_file(root_fd, path, from_fd, 0644);
}

static struct hash seal_of(const struct cache *cache, const char *key, const char *sha256)
{
    autoarena struct arena arena = {0};

    return hmac_of(cache->secret.hex, arena_printf(&arena, "%s %s", key, sha256));
}

int cache_remember_blob(const struct cache *cache, const char *key, const char *sha256)
{
    autoarena struct arena arena = {0};
    autopending struct pending_file note = PENDING_FILE_INIT;
    const char *text = arena_printf(&arena, "%s %s", sha256, seal_of(cache, key, sha256).hex);

    TRY(pending_fill(&note, cache_path(&arena, cache, "derived", key), 0666, text, strlen(text)));
    return pending_commit_unsynced(&note);
}

int cache_remember(const struct cache *cache, const char *key, int fd)
{
    struct hash hash;

    TRY(cache_import(cache, fd, key, &hash));
    return cache_remember_blob(cache, key, hash.hex);
}

static int recall(struct arena *arena, const struct cache *cache, const char *key, bool needs_seal,
                  const char **ret)
{
    const char *note = cache_path(arena, cache, "derived", key);
    autobuffer struct buffer text = {0};

    if (file_read(note, 2 * sizeof(struct hash), &text) < 0)
        return 0;
    const struct strings words = text_split(arena, text.data, " ");
    if (words.count == 0 || !text_is_word(words.items[0]))
        return 0;
    if (needs_seal && !text_equal(words.items[1], seal_of(cache, key, words.items[0]).hex))
        return 0;
    utimensat(AT_FDCWD, note, NULL, 0);
    *ret = cache_path(arena, cache, "sha256", words.items[0]);
    return cache_has(cache, words.items[0], key);
}

int cache_recall(struct arena *arena, const struct cache *cache, const char *key, const char **ret)
{
    return recall(arena, cache, key, true, ret);
}

int cache_recall_unsealed(struct arena *arena, const struct cache *cache, const char *key,
                          const char **ret)
{
    return recall(arena, cache, key, false, ret);
}

int cache_remember_json(const struct cache *cache, const char *key, const json_t *document)
{
    autoarena struct arena arena = {0};
    const char *text = json_render(&arena, document);
    autoclose int fd = TRY(file_in_memory(text, strlen(text)));

    return cache_remember(cache, key, fd);
}

int cache_recall_json(struct arena *arena, const struct cache *cache, const char *key,
                      const struct value **ret)
{
    const char *path = NULL;

    if (!TRY(cache_recall(arena, cache, key, &path)))
        return 0;
    TRY(value_read_json(arena, path, ret));
    return 1;
}

const char *cache_key(struct arena *arena, const char *kind, const char *what)
{
    static struct hash hash;

    if (!*hash.hex)
        hash = sha256_of(program.data, program.size);
    return arena_printf(arena, "%s-%s", kind,
                        text_hash(arena_printf(arena, "%s %s", hash.hex, what)).hex);
}

int work_directory_create(struct arena *arena, const struct cache *cache,
                          struct work_directory *work)
{
    char *path = arena_strdup(arena, cache_path(arena, cache, "work", "XXXXXX"));
    autoclose int area = TRY(open_area(cache, "work"));

    TRY(file_lock(area, LOCK_SH, cache->path));
    if (!mkdtemp(path))
        return fail(STATUS_OTHER, "cannot create a directory in %s/work: %m", cache->path);
    work->path = path;
    work->fd = TRY(tree_open_root(path));
    return file_lock(work->fd, LOCK_EX, path);
}

void work_directory_remove(struct work_directory *work)
{
    if (work->path)
        tree_remove(AT_FDCWD, work->path);
    close_fd(&work->fd);
    work->path = NULL;
}

/* Counts the files that were last used before a time, and removes them if asked to. */
static int tally(const struct cache *cache, const char *area, time_t before, bool removes,
                 struct cache_usage *usage)
{
    autoarena struct arena arena = {0};
    autoclose int fd = TRY(open_area(cache, area));
    struct tree_entries entries;
    const int result = tree_scan(&arena, fd, &entries);

    list_each (entry, &entries) {
        if (!S_ISREG(entry->info.st_mode) || entry->info.st_mtime > before)
            continue;
        autoclose int parent_fd = tree_open(fd, path_parent(&arena, entry->path), O_PATH);
        if (removes && unlinkat(parent_fd, path_name(entry->path), 0) < 0)
            return fail(STATUS_OTHER, "cannot remove %s from the cache: %m", entry->path);
        usage->files++;
        usage->bytes += entry->info.st_size;
    }
    return result;
}

int cache_measure(const struct cache *cache, const char *area, struct cache_usage *ret)
{
    *ret = (struct cache_usage){0};
    int result = tally(cache, area, INT64_MAX, false, ret);
    /* Running builds change their directories under the walk, and other users' are closed to it. */
    return text_equal(area, "work") ? interrupt_check() : result;
}

int cache_prune(const struct cache *cache, int64_t age_seconds, struct cache_usage *ret_removed)
{
    autoarena struct arena arena = {0};

    *ret_removed = (struct cache_usage){0};
    TRY(file_lock(cache->lock_fd, LOCK_EX, cache->path));
    TRY(sweep_work_directories(cache));
    const time_t before = age_seconds ? time(NULL) - age_seconds : INT64_MAX;
    strings_each (area, text_split(&arena, CACHE_AREAS, " "))
        if (!text_equal(area, "work"))
            TRY(tally(cache, area, before, true, ret_removed));
    return 0;
}
