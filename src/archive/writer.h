/* Writing an archive whose bytes depend only on what is added, and not on who adds it or when. */
#pragma once

#include <archive.h>

#include "crypto/digest.h"

/* 2000-01-01: fixed, and not 0, which makes tar(1) warn of an implausible time. */
#define FIXED_TIME 946684800
#define FIXED_TIME_TEXT "2000-01-01T00:00:00Z"

/* It must stay where it was opened. */
struct writer {
    struct archive *archive;
    struct compressor *compressor;
    const char *name;
    bool is_cpio;
    int status;
    struct digest *plain; /* if set, it gets the bytes before compression */
};

struct writer_entry {
    const char *path;
    mode_t mode;               /* type and permissions */
    const char *target;        /* of a symbolic link */
    const char *text;          /* a file's content, or NULL for... */
    struct extent content;     /* ...this */
    const char *zero_xattr;    /* an extended attribute to set to "0", or NULL */
    const char *selinux_label; /* or NULL */
};

/* `compression` is as for compression_find(). The descriptor stays the caller's. */
int writer_open(struct writer *writer, const char *compression, int fd, const char *name,
                int threads);

/* The same for the cpio archive of an rpm package, whose names start with "./". */
int writer_open_cpio(struct writer *writer, const char *compression, int fd, const char *name,
                     int threads);
int writer_add(struct writer *writer, const struct writer_entry *entry);
int writer_finish(struct writer *writer);
void writer_close(struct writer *writer);
#define autowriter scoped(writer_close)

/* Compression. The same input gives the same bytes with any number of threads. */

struct compression;

/*
 * "none", "gzip", "xz" or "zstd", in the forms that the kernel's own decompressors read; or "long
 * zstd", for a whole driver.
 */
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
