/* squashfs images, through squashfs-tools 4.5 or later. Nothing is mounted or unpacked to disk. */
#pragma once

#include <sys/stat.h>

#include "base/file.h"

/* Fails if a program is missing; to be asked before a long compile. */
int squashfs_require(struct arena *arena);

bool squashfs_detect(int fd);

/* Makes an image of a tar. Its bytes do not depend on the time or on `threads`. */
int squashfs_from_tar(struct arena *arena, int tar_fd, const char *compression, int threads,
                      int to_fd);

struct squashfs_entry {
    const char *path; /* "" for the top folder */
    mode_t mode;      /* no type, for all but files, folders and symbolic links */
    bool owned_by_root;
    const char *target;
    struct extent content;
};

/* The entry and its content last for the call only. */
typedef int squashfs_visitor(void *context, const struct squashfs_entry *entry);
int squashfs_walk(int fd, const char *name, squashfs_visitor *visit, void *context);
/* Its second half, which reads what `unsquashfs -pf` wrote. */
int squashfs_read_listing(struct arena *arena, int fd, const char *name, squashfs_visitor *visit,
                          void *context);
