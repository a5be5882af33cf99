#include "engine/early_unpack.h"

#include <stdio.h>

#include "base/tree.h"
#include "buildroot/driver.h"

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
    int cached = cache_has(order->cache, blob->sha256, blob->name);

    TRY(cached);
    if (!cached)
        return fail(STATUS_INPUT, "the cached copy of %s was damaged", blob->name);
    autoclose int root_fd = tree_make_directories(order->work_fd, CONTENT_DIRECTORY);
    TRY(root_fd);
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
