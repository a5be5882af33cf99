/* Unpacks a runfile that is in the cache already, while resolve is still reading the indexes. */
#pragma once

#include "base/task.h"
#include "lock/lock.h"

struct early_unpack {
    struct work_directory work;
    struct task task;
};

#define EARLY_UNPACK_INIT ((struct early_unpack){.work = WORK_DIRECTORY_INIT})

/* Does nothing unless a build of this lock would have to unpack the cached runfile. */
void early_unpack_start(struct arena *arena, struct early_unpack *early, const struct cache *cache,
                        const struct lock *lock);

/* False for NULL. */
bool early_unpack_is_running(const struct early_unpack *early);

/*
 * Waits, and returns 1 with the runfile's content in place of an empty directory. Returns 0 if it
 * failed; unpacking in the usual way then reports why.
 */
int early_unpack_take(struct early_unpack *early, int parent_fd, const char *directory);

void early_unpack_drop(struct early_unpack *early);
