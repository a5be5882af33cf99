/* Files at trusted paths. `name` arguments are only for messages. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* For what is read whole and has no limit of its own: settings and answers; lists and programs. */
enum {
    SMALL_FILE_LIMIT = 1 << 20,
    LARGE_FILE_LIMIT = 64 << 20,
    IO_BLOCK_SIZE = 128 << 10
};

/* Appends the rest of the descriptor's content; more than `limit` bytes is bad input. */
int fd_read_all(int fd, const char *name, size_t limit, struct buffer *ret);
/* The same from its start, for a file that was just written. */
int fd_read_back(int fd, const char *name, size_t limit, struct buffer *ret);
int fd_write_all(int fd, const char *name, const void *data, size_t size);

/* Its type and permissions; 0 if it is no descriptor. */
mode_t fd_mode(int fd);
bool fd_has_magic(int fd, off_t offset, const char *magic);

/* A run of bytes in an open file. */
struct extent {
    int fd; /* borrowed */
    off_t offset;
    int64_t size;
};

struct extent extent_of_file(int fd);

/* Reads `size` bytes from `offset` within the extent. Bytes that are not there are bad input. */
int extent_read(struct extent extent, const char *name, off_t offset, void *data, size_t size);

/* Writes it at the position of `to_fd`. */
int extent_copy(struct extent extent, const char *name, int to_fd);

/* Reads a file that the user named: a missing or unreadable one is bad input. */
int file_read(const char *path, size_t limit, struct buffer *ret);

/* The content of a file that may well be missing; "" if it cannot be read. */
const char *file_text(struct arena *arena, const char *path) __attribute__((returns_nonnull));

/* Opens a regular file that the user named. Returns the descriptor. */
int file_open(const char *path);

/* A file in memory that holds the data, positioned at its start. Returns the descriptor. */
int file_in_memory(const void *data, size_t size);

/* $TMPDIR, or /var/tmp. */
const char *temporary_directory(void);

/* A nameless file there. Returns the descriptor. */
int file_temporary(void);

/* A nameless copy of a file that the user named, which nothing else can change. */
int file_snapshot(const char *path);

/* file_snapshot() of an open file. */
int fd_snapshot(int fd, const char *name);

/* Takes an flock(2), saying what it waits for if it has to wait. */
int file_lock(int fd, int operation, const char *name);
/* False if either is no descriptor. */
bool file_is_same(int a, int b);
/* Whether the path still names the open file. */
bool file_is_at(int fd, const char *path);

/* mkdir -p */
int make_directories(const char *path, mode_t mode);

/* The sorted names in a directory. */
int directory_list(struct arena *arena, int directory_fd, const char *name, struct strings *ret);

/* A read-only view of part of a file. */
struct mapping {
    const unsigned char *data;
    size_t size;
    void *address;
};

/* The offset is a multiple of MAPPING_ALIGNMENT. */
enum {
    MAPPING_ALIGNMENT = 65536
};
int mapping_open(struct mapping *mapping, int fd, const char *name, off_t offset, size_t size);
int mapping_open_whole(struct mapping *mapping, int fd, const char *name);
void mapping_close(struct mapping *mapping);
#define automapping scoped(mapping_close)

/*
 * A file that appears whole or not at all. It has no name until it is committed, and a hidden one
 * for the moment of replacing another, or throughout on a file system without O_TMPFILE.
 */
struct pending_file {
    int fd;
    char *path;
    char *temporary_path;
};

#define PENDING_FILE_INIT ((struct pending_file){.fd = -1})
int pending_open(struct pending_file *file, const char *path, mode_t mode);

/* pending_open(), then writes the data. */
int pending_fill(struct pending_file *file, const char *path, mode_t mode, const void *data,
                 size_t size);

/* Flushes to disk, which is where a full disk shows, and then replaces whatever has the path. */
int pending_commit(struct pending_file *file);

/* pending_commit() that never replaces anything. Returns 1, or 0 if the path is taken. */
int pending_commit_new(struct pending_file *file);

/* pending_commit() for a path that the user named: a link, device or pipe is written through. */
int pending_commit_output(struct pending_file *file);

/* Does not wait for the disk, so after a power cut the file may be there and damaged. */
int pending_commit_unsynced(struct pending_file *file);

void pending_discard(struct pending_file *file);
#define autopending scoped(pending_discard)
/* Removes the hidden files that killed runs left in a directory. */
void pending_sweep(const char *directory);

/* Replaces a file atomically. */
int file_write(const char *path, mode_t mode, const void *data, size_t size);

/* file_write() for a path that the user named, as in pending_commit_output(). */
int output_write(const char *path, const char *text);

/* Fails if output_write() would for want of a directory. Ask before long work. NULL passes. */
int output_check(const char *path);
