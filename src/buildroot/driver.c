#include "buildroot/driver.h"

static int expect_driver(const struct lock *lock, const char *version, const struct arch *arch)
{
    if (arch == lock->arch && text_equal(version, lock->driver_version))
        return 0;
    return fail(STATUS_INPUT,
                "%s holds driver %s for %s, and the lock wants %s for %s\nResolve the lock again.",
                lock_driver(lock)->blob.name, version, arch->name, lock->driver_version,
                lock->arch->name);
}

int driver_unpack(const struct cache *cache, const struct lock *lock, int root_fd)
{
    const struct blob *blob = &lock_driver(lock)->blob;
    autoarena struct arena arena = {0};
    autoclose int fd = TRY(cache_open_blob(cache, blob->sha256, blob->name));
    struct runfile runfile;
    double began = seconds_now();

    TRY(runfile_open(&arena, fd, blob->name, &runfile));
    TRY(expect_driver(lock, runfile.version, runfile.arch));
    TRY(runfile_extract(&runfile, root_fd));
    log_line("unpack", "%s (%.1f s)", blob->name, seconds_now() - began);
    return 0;
}

int driver_read_manifest(struct arena *arena, const struct lock *lock, int root_fd,
                         struct runfile_manifest *ret)
{
    const char *name = lock_driver(lock)->blob.name;
    autobuffer struct buffer text = {0};

    if (!TRY(tree_read(root_fd, DRIVER_MANIFEST, DOCUMENT_SIZE_LIMIT, &text)))
        return fail(STATUS_INPUT, "%s has no .manifest", name);
    TRY(runfile_manifest_parse(arena, name, text.data, ret));
    return expect_driver(lock, ret->version, lock->arch);
}

static const char *make_key(struct arena *arena, const struct lock *lock)
{
    return cache_key(arena, "driver",
                     arena_printf(arena, "%s %s %s", lock_driver(lock)->blob.sha256,
                                  lock->arch->name, profile_name(lock->profile)));
}

int driver_remember(const struct cache *cache, const struct lock *lock, int root_fd,
                    const struct strings *paths)
{
    autoarena struct arena arena = {0};
    autojson json_t *document = must_allocate(json_object());
    struct hash hash;

    list_each (path, paths) {
        TRY(cache_adopt(cache, root_fd, *path, &hash));
        /* A name that JSON cannot hold only means unpacking again. */
        if (json_object_set_new(document, *path, json_string(hash.hex)) < 0)
            return 0;
    }
    return cache_remember_json(cache, make_key(&arena, lock), document);
}

/* Whether the cache has the runfile, and a build would have to unpack it. It checks no content. */
static bool driver_awaits_unpacking(const struct cache *cache, const struct lock *lock)
{
    autoarena struct arena arena = {0};
    const char *sha256 = lock_driver(lock)->blob.sha256, *kept;

    return sha256 && access(cache_path(&arena, cache, "sha256", sha256), R_OK) == 0 &&
           cache_recall(&arena, cache, make_key(&arena, lock), &kept) == 0;
}

int driver_recall(struct arena *arena, const struct cache *cache, const struct lock *lock,
                  int root_fd, const struct value **ret)
{
    const struct value *root = NULL;
    double began = seconds_now();

    if (!TRY(cache_recall_json(arena, cache, make_key(arena, lock), &root)))
        return 0;
    value_each (file, root) {
        if (!TRY(cache_has(cache, value_sha256(file, NULL), file->key)))
            return 0;
        TRY(cache_lend(cache, file->text, root_fd, file->key));
    }
    log_line("unpack", "the driver's files are in the cache (%.1f s)", seconds_now() - began);
    *ret = root;
    return 1;
}

/* Unpacks a runfile that is in the cache already, while resolve is still reading the indexes. */

#define CONTENT_DIRECTORY "driver"

struct order {
    const struct cache *cache;
    const struct lock *lock;
    int work_fd;
};

static int unpack(const void *context)
{
    const struct order *order = context;
    const struct blob *blob = &lock_driver(order->lock)->blob;

    if (!TRY(cache_has(order->cache, blob->sha256, blob->name)))
        return fail(STATUS_INPUT, "the cached copy of %s was damaged", blob->name);
    autoclose int root_fd = TRY(tree_make_directories(order->work_fd, CONTENT_DIRECTORY));
    return driver_unpack(order->cache, order->lock, root_fd);
}

void early_unpack_start(struct arena *arena, struct early_unpack *early, const struct cache *cache,
                        const struct lock *lock)
{
    if (driver_awaits_unpacking(cache, lock) &&
        work_directory_create(arena, cache, &early->work) >= 0)
        task_start(&early->task, unpack, &(struct order){cache, lock, early->work.fd});
}

bool early_unpack_is_running(const struct early_unpack *early)
{
    return early && early->task.child != 0;
}

int early_unpack_take(struct early_unpack *early, int parent_fd, const char *directory)
{
    const bool taken = task_wait(&early->task) >= 0 &&
                       renameat(early->work.fd, CONTENT_DIRECTORY, parent_fd, directory) == 0;

    early_unpack_drop(early);
    TRY(interrupt_check());
    return taken;
}

void early_unpack_drop(struct early_unpack *early)
{
    task_cancel(&early->task);
    work_directory_remove(&early->work);
}
