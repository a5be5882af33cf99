/* Working copies of disk images, changed with no root and no mount. */
#pragma once

#include "archive/extract.h"

/* A raw or qcow2 disk, and not a system extension under verity. False if it cannot be read. */
bool disk_detect(const char *path);

/* Looks for the programs that the functions below run. */
int disk_check_tools(struct arena *arena);

/* Writes a raw disk as "raw" or "qcow2" to an empty file. */
int disk_convert(struct arena *arena, const char *path, const char *format, int to_fd);

struct disk {
    struct arena *arena;
    const char *name;      /* the original's, for messages */
    const char *directory; /* holds the copy and the tree */
    const char *path;      /* of the raw copy */
    struct extent root;    /* its descriptor is the copy's, and is owned */
    int root_number;       /* of the partition */
    bool root_is_last;
    const char *tree; /* where its root is unpacked */
    struct tree_entries unpacked;
};

#define DISK_INIT ((struct disk){.root = {.fd = -1}})

/* Copies the original into the directory, and unpacks what is wanted of its root at `tree`. */
int disk_open(struct arena *arena, const char *original, const char *directory,
              extract_filter *wanted, struct disk *disk);
void disk_close(struct disk *disk);

/*
 * Writes what has changed in the tree back to the copy, owned by root. The disk grows to `size`, or
 * with 0, by as much as that takes. A change to a mode alone is not seen.
 */
int disk_save(struct disk *disk, int64_t size);

/* Runs one of the programs, to which the copy is DISK_PATH. `input` may be NULL. */
#define DISK_PATH "/proc/self/fd/3"
int disk_run(const struct disk *disk, const char **argv, const char *input);
