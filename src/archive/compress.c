/*
 * These use the libraries directly. libarchive's writers give no way to ask for xz with CRC32,
 * which the kernel needs, and its zstd output depends on whether threads are used.
 */
#include "archive/writer.h"

#define ZLIB_CONST
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

/* xz preset 1 has the 1 MiB dictionary that the kernel's own modules use. */
enum {
    XZ_PRESET = 1,
    XZ_BLOCK_SIZE = 3 << 20,
    ZSTD_LEVEL = 3,
    THREAD_LIMIT = 4,
    GZIP_WINDOW = 15 + 16,
    XZ_CHECK_OFFSET = 7
};

struct compressor {
    const struct compression *method;
    const char *name;
    int fd;
    lzma_stream xz;
    z_stream gzip;
    ZSTD_CCtx *zstd;
    const unsigned char *input;
    size_t input_size, output_size;
    unsigned char output[IO_BLOCK_SIZE];
};

struct compression {
    const char *name, *suffix, *magic;
    bool (*start)(struct compressor *compressor, int threads);
    /* Moves some input to `output`. 1 once `last` has ended the stream, else 0; -1 on failure. */
    int (*step)(struct compressor *compressor, bool last);
};

static void advance(struct compressor *compressor, size_t input_left, size_t output_left)
{
    compressor->input += compressor->input_size - input_left;
    compressor->input_size = input_left;
    compressor->output_size = IO_BLOCK_SIZE - output_left;
}

static int none_step(struct compressor *compressor, bool last)
{
    size_t size = compressor->input_size;

    memcpy(compressor->output, compressor->input, size);
    advance(compressor, 0, IO_BLOCK_SIZE - size);
    return last;
}

static bool gzip_start(struct compressor *compressor, int threads)
{
    (void)threads;
    return deflateInit2(&compressor->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
                        Z_DEFAULT_STRATEGY) == Z_OK;
}

static int gzip_step(struct compressor *compressor, bool last)
{
    z_stream *stream = &compressor->gzip;

    stream->next_in = compressor->input;
    stream->avail_in = (uInt)compressor->input_size;
    stream->next_out = compressor->output;
    stream->avail_out = IO_BLOCK_SIZE;
    int result = deflate(stream, last ? Z_FINISH : Z_NO_FLUSH);
    advance(compressor, stream->avail_in, stream->avail_out);
    return result == Z_STREAM_END ? 1 : result == Z_OK ? 0 : -1;
}

static bool xz_start(struct compressor *compressor, int threads)
{
    /* With a fixed block size, any number of threads gives the same bytes. */
    const lzma_mt options = {.threads = (uint32_t)MIN(threads, THREAD_LIMIT),
                             .block_size = XZ_BLOCK_SIZE,
                             .preset = XZ_PRESET,
                             .check = LZMA_CHECK_CRC32};

    return lzma_stream_encoder_mt(&compressor->xz, &options) == LZMA_OK;
}

static int xz_step(struct compressor *compressor, bool last)
{
    lzma_stream *stream = &compressor->xz;

    stream->next_in = compressor->input;
    stream->avail_in = compressor->input_size;
    stream->next_out = compressor->output;
    stream->avail_out = IO_BLOCK_SIZE;
    lzma_ret result = lzma_code(stream, last ? LZMA_FINISH : LZMA_RUN);
    advance(compressor, stream->avail_in, stream->avail_out);
    return result == LZMA_STREAM_END ? 1 : result == LZMA_OK ? 0 : -1;
}

static bool zstd_start(struct compressor *compressor, int threads)
{
    compressor->zstd = must_allocate(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_checksumFlag, 1);
    /* One worker or more all give the same bytes; none would give others. */
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_nbWorkers, MIN(threads, THREAD_LIMIT));
    return threads > 0;
}

static int zstd_step(struct compressor *compressor, bool last)
{
    ZSTD_inBuffer input = {compressor->input, compressor->input_size, 0};
    ZSTD_outBuffer output = {compressor->output, IO_BLOCK_SIZE, 0};
    size_t left = ZSTD_compressStream2(compressor->zstd, &output, &input,
                                       last ? ZSTD_e_end : ZSTD_e_continue);

    advance(compressor, input.size - input.pos, output.size - output.pos);
    return ZSTD_isError(left) ? -1 : last && left == 0;
}

static const struct compression methods[] = {
    {"gzip", ".gz", "\x1f\x8b", gzip_start, gzip_step},
    {"xz", ".xz", "\3757zXZ", xz_start, xz_step},
    {"zstd", ".zst", "\x28\xb5\x2f\xfd", zstd_start, zstd_step},
    {"none", "", "", NULL, none_step},
};

const struct compression *compression_find(const char *name)
{
    return list_find(method, ARRAY(methods), text_equal(method->name, name));
}

const char *compression_suffix(const struct compression *compression)
{
    return compression->suffix;
}

const char *compression_detect(const unsigned char *data, size_t size)
{
    const struct compression *method = methods;

    while (size < strlen(method->magic) || memcmp(data, method->magic, strlen(method->magic)) != 0)
        method++;
    return method->name;
}

bool compression_suits_kernel(const unsigned char *data, size_t size)
{
    return !text_equal(compression_detect(data, size), "xz") ||
           (size > XZ_CHECK_OFFSET && data[XZ_CHECK_OFFSET] <= LZMA_CHECK_CRC32);
}

const char *compression_versions(struct arena *arena)
{
    return arena_printf(arena, "zstd %s, xz %s, zlib %s", ZSTD_versionString(),
                        lzma_version_string(), zlibVersion());
}

int compressor_open(const struct compression *compression, int fd, const char *name, int threads,
                    struct compressor **ret)
{
    struct compressor *compressor = must_allocate(calloc(1, sizeof(*compressor)));

    compressor->method = compression;
    compressor->name = name;
    compressor->fd = fd;
    if (compression->start && !compression->start(compressor, threads)) {
        compressor_free(compressor);
        return fail(STATUS_OTHER, "cannot start %s compression for %s", compression->name, name);
    }
    *ret = compressor;
    return 0;
}

static int pump(struct compressor *compressor, const void *data, size_t size, bool last)
{
    int ended = 0;

    compressor->input = data;
    compressor->input_size = size;
    while (last ? !ended : compressor->input_size > 0) {
        ended = compressor->method->step(compressor, last);
        if (ended < 0)
            return fail(STATUS_OTHER, "%s compression of %s failed", compressor->method->name,
                        compressor->name);
        TRY(fd_write_all(compressor->fd, compressor->name, compressor->output,
                         compressor->output_size));
    }
    return 0;
}

int compressor_write(struct compressor *compressor, const void *data, size_t size)
{
    const unsigned char *bytes = data;

    for (size_t done = 0; done < size; done += IO_BLOCK_SIZE)
        TRY(pump(compressor, bytes + done, MIN(size - done, (size_t)IO_BLOCK_SIZE), false));
    return 0;
}

int compressor_finish(struct compressor *compressor)
{
    return pump(compressor, "", 0, true);
}

void compressor_free(struct compressor *compressor)
{
    lzma_end(&compressor->xz);
    deflateEnd(&compressor->gzip);
    ZSTD_freeCCtx(compressor->zstd);
    free(compressor);
}
