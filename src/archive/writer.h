/* Writing an archive whose bytes depend only on what is added, and not on who adds it or when. */
#pragma once

#include <archive.h>

#include "archive/compress.h"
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
