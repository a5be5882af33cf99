#include "archive/read_ahead.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "base/base.h"

enum {
    BLOCK_SIZE = 256 << 10,
    BLOCK_COUNT = 16
};

struct block {
    la_ssize_t size;
    char data[BLOCK_SIZE];
};

struct read_ahead {
    struct archive *archive;
    pthread_t thread;
    sem_t filled, empty;
    atomic_bool is_stopped;
    size_t taken;
    struct block ring[BLOCK_COUNT];
};

static void *fill(void *context)
{
    struct read_ahead *ahead = context;
    la_ssize_t size = 1;

    for (size_t i = 0; size > 0; i++) {
        struct block *block = &ahead->ring[i % BLOCK_COUNT];
        TEMP_FAILURE_RETRY(sem_wait(&ahead->empty));
        if (ahead->is_stopped)
            break;
        size = block->size = archive_read_data(ahead->archive, block->data, BLOCK_SIZE);
        sem_post(&ahead->filled);
    }
    return NULL;
}

int read_ahead_start(struct archive *archive, struct read_ahead **ret)
{
    struct read_ahead *ahead = must_allocate(calloc(1, sizeof(*ahead)));

    ahead->archive = archive;
    sem_init(&ahead->filled, 0, 0);
    sem_init(&ahead->empty, 0, BLOCK_COUNT);
    const int error = pthread_create(&ahead->thread, NULL, fill, ahead);
    if (error != 0) {
        free(ahead);
        return fail(STATUS_OTHER, "cannot start a thread: %s", strerror(error));
    }
    *ret = ahead;
    return 0;
}

la_ssize_t read_ahead_next(struct read_ahead *ahead, const void **ret_block)
{
    if (ahead->taken > 0) {
        const la_ssize_t before = ahead->ring[(ahead->taken - 1) % BLOCK_COUNT].size;
        if (before <= 0)
            return before;
        sem_post(&ahead->empty);
    }
    TEMP_FAILURE_RETRY(sem_wait(&ahead->filled));
    const struct block *block = &ahead->ring[ahead->taken++ % BLOCK_COUNT];
    *ret_block = block->data;
    return block->size;
}

void read_ahead_stop(struct read_ahead *ahead)
{
    if (!ahead)
        return;
    ahead->is_stopped = true;
    sem_post(&ahead->empty);
    pthread_join(ahead->thread, NULL);
    free(ahead);
}
