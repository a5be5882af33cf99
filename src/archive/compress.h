/* Compression. The same input gives the same bytes with any number of threads. */
#pragma once

#include "base/base.h"

struct compression;

/* "none", "gzip", "xz" or "zstd", in the forms that the kernel's own decompressors read. */
const struct compression *compression_find(const char *name);

/* ".xz" and so on; "" for none. */
const char *compression_suffix(const struct compression *compression);

/* The name of the method that made this data, by its magic bytes. */
const char *compression_detect(const unsigned char *data, size_t size);

/* Whether the kernel's decompressor takes this data's variant of its method. */
bool compression_suits_kernel(const unsigned char *data, size_t size);

/* The versions of the libraries, whose output may change between releases. */
const char *compression_versions(struct arena *arena);

struct compressor;

/* Writes to the descriptor, which stays the caller's. */
int compressor_open(const struct compression *compression, int fd, const char *name, int threads,
                    struct compressor **ret);
int compressor_write(struct compressor *compressor, const void *data, size_t size);
int compressor_finish(struct compressor *compressor);
void compressor_free(struct compressor *compressor);
DEFINE_SCOPED(struct compressor, compressor_free)
#define autocompressor scoped(compressor_free_scoped)
