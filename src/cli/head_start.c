#include "cli/head_start.h"

#include <stdio.h>

#include "base/tree.h"
#include "buildroot/driver.h"

#define CONTENT_FOLDER "driver"

struct order {
    const struct head_start *start;
    const struct lock *lock;
};

static int unpack(const void *context)
{
    const struct order *order = context;
    const struct cache *cache = &order->start->context->cache;
    const struct blob *blob = &lock_driver(order->lock)->blob;
    int cached = cache_has(cache, blob->sha256, blob->name);

    TRY(cached);
    if (!cached)
        return fail(STATUS_INPUT, "the cached copy of %s was damaged", blob->name);
    autoclose int root_fd = tree_make_directories(order->start->work.fd, CONTENT_FOLDER);
    TRY(root_fd);
    return driver_unpack(cache, order->lock, root_fd);
}

static void begin(void *listener, const struct lock *lock)
{
    struct head_start *start = listener;
    struct arena *arena = start->context->resolver.arena;
    const struct cache *cache = &start->context->cache;

    if (driver_awaits_unpacking(cache, lock) && work_folder_create(arena, cache, &start->work) >= 0)
        task_start(&start->unpacking, unpack, &(struct order){start, lock});
}

void head_start_offer(struct head_start *start, struct context *context)
{
    start->context = context;
    context->head_start = context->resolver.listener = start;
    context->resolver.driver_chosen = begin;
}

bool head_start_is_running(const struct head_start *start)
{
    return start && start->unpacking.child != 0;
}

int head_start_take(struct head_start *start, int parent_fd, const char *folder)
{
    const bool taken = task_wait(&start->unpacking) >= 0 &&
                       renameat(start->work.fd, CONTENT_FOLDER, parent_fd, folder) == 0;

    head_start_drop(start);
    TRY(interrupt_check());
    return taken;
}

void head_start_drop(struct head_start *start)
{
    task_cancel(&start->unpacking);
    work_folder_remove(&start->work);
}
