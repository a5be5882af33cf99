/*
 * libdeflate compresses each chunk by itself, in a third of zlib's time. The chunks are then joined
 * into one stream, since some readers of images stop after the first of several.
 */
#include "archive/gzip.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <pthread.h>
#include <zlib.h>

enum {
    LEVEL = 5,
    CHUNK_SIZE = 1 << 20,
    PACKED_SIZE = 2 * CHUNK_SIZE,
    CHUNK_LIMIT = 32,
    /* What inflate() leaves in data_type. */
    UNUSED_BITS = 7,
    IN_LAST_BLOCK = 64,
    AFTER_BLOCK = 128,
    BLOCK_HEADER_BITS = 3
};

struct chunk {
    pthread_t thread;
    bool is_running, is_last;
    struct libdeflate_compressor *deflater;
    size_t size, packed_size;
    unsigned char plain[CHUNK_SIZE], packed[PACKED_SIZE];
};

struct gzip {
    const char *name;
    int fd;
    uint32_t crc, size;
    size_t count, started;
    struct chunk *ring[CHUNK_LIMIT]; /* each is made when it is first needed */
};

/*
 * Lets more follow a deflate stream (RFC 1951): its last block loses the mark of the last, and an
 * empty stored block fills up its last byte. Only a decompressor can tell where blocks start.
 */
static bool leave_open(struct chunk *chunk)
{
    z_stream stream = {.next_in = chunk->packed, .avail_in = (uInt)chunk->packed_size};
    size_t block_start = 0; /* in bits */
    int result = inflateInit2(&stream, -MAX_WBITS);

    stream.next_out = chunk->plain;
    stream.avail_out = CHUNK_SIZE;
    while (result == Z_OK && (result = inflate(&stream, Z_BLOCK)) == Z_OK) {
        if (!(stream.data_type & AFTER_BLOCK))
            continue;
        if (stream.data_type & IN_LAST_BLOCK)
            break;
        block_start = stream.total_in * 8 - (size_t)(stream.data_type & UNUSED_BITS);
    }
    const int unused = stream.data_type & UNUSED_BITS;
    inflateEnd(&stream);
    if (result != Z_OK || stream.avail_in != 0)
        return false;
    chunk->packed[block_start / 8] &= (unsigned char)~(1U << block_start % 8);
    chunk->packed[chunk->packed_size - 1] &= (unsigned char)(0xff >> unused);
    if (unused < BLOCK_HEADER_BITS)
        chunk->packed[chunk->packed_size++] = 0;
    memcpy(chunk->packed + chunk->packed_size, "\0\0\xff\xff", 4);
    chunk->packed_size += 4;
    return true;
}

/* A failure leaves the packed size at 0. */
static void *pack(void *context)
{
    struct chunk *chunk = context;

    chunk->packed_size = libdeflate_deflate_compress(chunk->deflater, chunk->plain, chunk->size,
                                                     chunk->packed, PACKED_SIZE);
    if (chunk->packed_size > 0 && !chunk->is_last && !leave_open(chunk))
        chunk->packed_size = 0;
    return NULL;
}

static int drain(const struct gzip *gzip, struct chunk *chunk)
{
    if (!chunk || !chunk->is_running)
        return 0;
    pthread_join(chunk->thread, NULL);
    chunk->is_running = false;
    chunk->size = 0;
    if (chunk->packed_size == 0)
        return fail(STATUS_OTHER, "gzip compression of %s failed", gzip->name);
    return fd_write_all(gzip->fd, gzip->name, chunk->packed, chunk->packed_size);
}

/* The chunk that is being filled. It is the oldest of the ring, so the output stays in order. */
static int open_chunk(struct gzip *gzip, struct chunk **ret)
{
    struct chunk **place = &gzip->ring[gzip->started % gzip->count];

    if (!*place) {
        *place = must_allocate(calloc(1, sizeof(**place)));
        (*place)->deflater = must_allocate(libdeflate_alloc_compressor(LEVEL));
    }
    *ret = *place;
    return drain(gzip, *place);
}

static int start(struct gzip *gzip, struct chunk *chunk)
{
    static const char header[10] = {'\x1f', '\x8b', Z_DEFLATED, [9] = 3 /* Unix */};

    if (gzip->started++ == 0)
        TRY(fd_write_all(gzip->fd, gzip->name, header, sizeof(header)));
    gzip->crc = libdeflate_crc32(gzip->crc, chunk->plain, chunk->size);
    gzip->size += (uint32_t)chunk->size;
    errno = pthread_create(&chunk->thread, NULL, pack, chunk);
    chunk->is_running = errno == 0;
    return chunk->is_running ? 0 : fail(STATUS_OTHER, "cannot start a thread: %m");
}

struct gzip *gzip_open(int fd, const char *name, int threads)
{
    struct gzip *gzip = must_allocate(calloc(1, sizeof(*gzip)));

    /* With a chunk to spare for each, no core waits for a slow chunk before its own. */
    *gzip = (struct gzip){.name = name, .fd = fd, .count = MIN(2 * (size_t)threads, CHUNK_LIMIT)};
    return gzip;
}

int gzip_write(struct gzip *gzip, const unsigned char *data, size_t size)
{
    while (size > 0) {
        struct chunk *chunk;
        TRY(open_chunk(gzip, &chunk));
        const size_t count = MIN(size, CHUNK_SIZE - chunk->size);
        memcpy(chunk->plain + chunk->size, data, count);
        chunk->size += count;
        data += count;
        size -= count;
        if (chunk->size == CHUNK_SIZE)
            TRY(start(gzip, chunk));
    }
    return 0;
}

int gzip_finish(struct gzip *gzip)
{
    struct chunk *last;

    TRY(open_chunk(gzip, &last));
    last->is_last = true;
    TRY(start(gzip, last));
    for (size_t i = 0; i < gzip->count; i++)
        TRY(drain(gzip, gzip->ring[(gzip->started + i) % gzip->count]));
    const uint32_t trailer[] = {htole32(gzip->crc), htole32(gzip->size)};
    return fd_write_all(gzip->fd, gzip->name, trailer, sizeof(trailer));
}

void gzip_free(struct gzip *gzip)
{
    for (size_t i = 0; gzip && i < gzip->count && gzip->ring[i]; i++) {
        if (gzip->ring[i]->is_running)
            pthread_join(gzip->ring[i]->thread, NULL);
        libdeflate_free_compressor(gzip->ring[i]->deflater);
        free(gzip->ring[i]);
    }
    free(gzip);
}
