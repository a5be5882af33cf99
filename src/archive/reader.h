/* Reading archives and compressed streams. libarchive only reads; it never touches the disk. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "crypto/digest.h"

/* Far above real inputs: a runfile has about 1,100 entries and 2 GB, a headers package 20,000. */
enum {
    ARCHIVE_ENTRY_LIMIT = 500000
};
#define ARCHIVE_SIZE_LIMIT ((int64_t)16 << 30)

#define fail_too_large(name, limit)                                                                \
    fail(STATUS_INPUT, "%s unpacks to more than the limit of %s", name, size_text(limit).text)
#define fail_foreign(name)                                                                         \
    fail(STATUS_INPUT, "%s is not a package as nvbuild writes it, or is cut short", name)

enum reader_format {
    READER_TAR,
    READER_AR,
    READER_RPM,
    READER_RPM_PAYLOAD, /* as one nameless entry */
    READER_STREAM,      /* one nameless entry */
};

struct reader {
    struct archive *archive;
    const char *name;
    int64_t bytes, entries;
    int64_t byte_limit; /* ARCHIVE_SIZE_LIMIT, unless the caller lowers it */
    struct archive_entry *entry;
    const char *path; /* the entry's, without "./" or a final slash; "" for the top directory */
    char path_storage[4096];
    struct tar_check *check; /* it sees all that a nested reader takes from this one */
    struct read_ahead *ahead;
};

/* Each finds gzip, bzip2, xz and zstd by their magic bytes. */
int reader_open_fd(struct reader *reader, enum reader_format format, const char *name, int fd,
                   off_t offset);
int reader_open_memory(struct reader *reader, enum reader_format format, const char *name,
                       const void *data, size_t size);

/* A file's content, decompressed if it is compressed; reader_read() follows. 0 if it is empty. */
int reader_open_stream(struct reader *reader, const char *name, int fd);

/* Reads the current entry of `outer`, which must stay open. */
int reader_open_nested(struct reader *reader, enum reader_format format, struct reader *outer);

/* The same for a tar in a stream, which is shown to the check, and decompressed in a thread. */
int reader_open_checked(struct reader *reader, struct reader *outer, struct tar_check *check);

/* Shows `outer`'s check what the nested reader left. `fd` is the file that `outer` reads. */
int reader_finish_check(struct reader *outer, int fd);
void reader_close(struct reader *reader);
#define autoreader scoped(reader_close)

/* 1 for an entry, 0 at the end. An absolute name, or one with "..", is bad input. */
int reader_next(struct reader *reader);

/* Fills up to `size` bytes from the entry. Returns how many; 0 at its end. */
int reader_read(struct reader *reader, void *data, int size);

/* Both take the rest of the entry. */
int reader_copy(struct reader *reader, int fd, const char *destination);
int reader_load(struct reader *reader, size_t limit, struct buffer *ret);

/* The name without leading "./". */
const char *archive_path_clean(const char *name);

/*
 * Checks that a compressed tar says nothing but what writer.h can say: a name, a type, a mode, a
 * link's target and content, in one stream with nothing after it. The order is sorted, and may
 * start again after a manifest that only directories precede.
 *
 * It reads the headers itself because libarchive passes over what it does not know, such as global
 * headers and other vendors' attributes, and GNU tar and container runtimes act on those.
 */

enum {
    TAR_BLOCK = 512,
    TAR_NAME_LIMIT = 4096,
    TAR_RECORDS_LIMIT = 3 * TAR_NAME_LIMIT
};

/* A zeroed one is ready. */
struct tar_check {
    const char *flaw;          /* the first that was found, or NULL */
    char path[TAR_NAME_LIMIT]; /* of the latest entry, which is the one with the flaw */
    char block[TAR_BLOCK];     /* that is being filled */
    size_t filled;             /* bytes in it */
    int64_t content_left;      /* of the latest header's, without the padding */
    bool in_records;           /* that content is an extended header's records */
    char records[TAR_RECORDS_LIMIT + 1];
    size_t records_size; /* not 0 from those records until the entry that they describe */
    bool has_files, starts_again;
    int64_t end_blocks, size;
    uint32_t crc;
    /* Set for an image's layer, which is in gzip and not zstd. It gets the plain bytes. */
    struct digest *layer;
};

/* Takes the next bytes, after decompression. */
void tar_check_add(struct tar_check *check, const void *data, size_t size);

/* After the last of them. `consumed` is how much of the compressed file they came from. */
int tar_check_finish(struct tar_check *check, int fd, const char *name, int64_t consumed);

/* Whether one whole zstd frame fills it. This decompresses nothing. */
bool zstd_fills(struct extent extent);
