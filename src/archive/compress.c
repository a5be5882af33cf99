/*
 * These use the libraries directly. libarchive's writers give no way to ask for xz with CRC32,
 * which the kernel needs, and its zstd output depends on whether threads are used.
 */
#include "archive/writer.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "archive/gzip.h"

/* xz preset 1 has the 1 MiB dictionary that the kernel's own modules use. */
enum {
    XZ_PRESET = 1,
    XZ_BLOCK_SIZE = 3 << 20,
    ZSTD_LEVEL = 3,
    LONG_WINDOW_LOG = 26,
    LONG_JOB_SIZE = 8 << 20,
    THREAD_LIMIT = 4,
    XZ_CHECK_OFFSET = 7
};

struct compressor {
    const struct compression *method;
    const char *name;
    int fd;
    lzma_stream xz;
    struct gzip *gzip;
    ZSTD_CCtx *zstd;
    unsigned char output[IO_BLOCK_SIZE];
};

struct compression {
    const char *name, *suffix, *magic;
    bool (*start)(struct compressor *compressor, int threads);
    int (*write)(struct compressor *compressor, const void *data, size_t size, bool last);
};

static int fail_compressing(const struct compressor *compressor)
{
    return fail(STATUS_OTHER, "%s compression of %s failed", compressor->method->name,
                compressor->name);
}

static int write_plain(struct compressor *compressor, const void *data, size_t size, bool last)
{
    (void)last;
    return fd_write_all(compressor->fd, compressor->name, data, size);
}

static bool gzip_start(struct compressor *compressor, int threads)
{
    compressor->gzip = gzip_open(compressor->fd, compressor->name, threads);
    return threads > 0;
}

static int write_gzip(struct compressor *compressor, const void *data, size_t size, bool last)
{
    return last ? gzip_finish(compressor->gzip) : gzip_write(compressor->gzip, data, size);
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

static int write_xz(struct compressor *compressor, const void *data, size_t size, bool last)
{
    lzma_stream *stream = &compressor->xz;
    lzma_ret result = LZMA_OK;

    stream->next_in = data;
    stream->avail_in = size;
    while (last ? result != LZMA_STREAM_END : stream->avail_in > 0) {
        stream->next_out = compressor->output;
        stream->avail_out = IO_BLOCK_SIZE;
        result = lzma_code(stream, last ? LZMA_FINISH : LZMA_RUN);
        if (result != LZMA_OK && result != LZMA_STREAM_END)
            return fail_compressing(compressor);
        TRY(write_plain(compressor, compressor->output, IO_BLOCK_SIZE - stream->avail_out, last));
    }
    return 0;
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

/* NVIDIA's libraries repeat each other, tens of megabytes apart. Any reader takes this window. */
static bool long_zstd_start(struct compressor *compressor, int threads)
{
    if (!zstd_start(compressor, threads))
        return false;
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_windowLog, LONG_WINDOW_LOG);
    ZSTD_CCtx_setParameter(compressor->zstd, ZSTD_c_jobSize, LONG_JOB_SIZE);
    return true;
}

static int write_zstd(struct compressor *compressor, const void *data, size_t size, bool last)
{
    ZSTD_inBuffer input = {data, size, 0};

    for (size_t left = 1; last ? left > 0 : input.pos < size;) {
        ZSTD_outBuffer output = {compressor->output, IO_BLOCK_SIZE, 0};
        left = ZSTD_compressStream2(compressor->zstd, &output, &input,
                                    last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(left))
            return fail_compressing(compressor);
        TRY(write_plain(compressor, compressor->output, output.pos, last));
    }
    return 0;
}

static const struct compression methods[] = {
    {"gzip", ".gz", "\x1f\x8b", gzip_start, write_gzip},
    {"xz", ".xz", "\3757zXZ", xz_start, write_xz},
    {"zstd", ".zst", "\x28\xb5\x2f\xfd", zstd_start, write_zstd},
    {"long zstd", ".zst", "\x28\xb5\x2f\xfd", long_zstd_start, write_zstd},
    {"none", "", "", NULL, write_plain},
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
    return arena_printf(arena, "zstd %s, xz %s, libdeflate %s", ZSTD_versionString(),
                        lzma_version_string(), LIBDEFLATE_VERSION_STRING);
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

int compressor_write(struct compressor *compressor, const void *data, size_t size)
{
    return compressor->method->write(compressor, data, size, false);
}

int compressor_finish(struct compressor *compressor)
{
    return compressor->method->write(compressor, "", 0, true);
}

void compressor_free(struct compressor *compressor)
{
    lzma_end(&compressor->xz);
    gzip_free(compressor->gzip);
    ZSTD_freeCCtx(compressor->zstd);
    free(compressor);
}
