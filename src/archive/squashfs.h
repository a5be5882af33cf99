/* squashfs images: mksquashfs 4.5 or later writes them, and libsquashfs reads them. */
#pragma once

#include "base/base.h"

/* The one extended attribute that an image may have beside SELinux's, with the value "0". */
#define SQUASHFS_FLAG_NAME "user.extension-release.strict"

/* Fails if the program is missing; to be asked before a long compile. */
int squashfs_require(struct arena *arena);

bool squashfs_detect(int fd);

/* Makes an image of a tar. Its bytes do not depend on the time or on `threads`. */
int squashfs_from_tar(struct arena *arena, int tar_fd, const char *compression, int threads,
                      int to_fd);

struct squashfs_entry {
    const char *path; /* "" for the top directory */
    mode_t mode;      /* no type, for all but files, directories and symbolic links */
    const char *target;
    bool has_flag;
    const char *selinux_label; /* or NULL */
    const char *flaw; /* something about it that squashfs_from_tar() never writes, or NULL */
    struct squashfs_walk *walk;
    const struct sqfs_inode_generic_t *inode;
};

/*
 * The entry lasts for the call only. An image in which the kernel could find other files than this
 * walk does is bad input, and so is one with data after its end.
 */
typedef int squashfs_visitor(void *context, const struct squashfs_entry *entry);
int squashfs_walk(int fd, const char *name, squashfs_visitor *visit, void *context);

/* Writes a regular file's content at the position of `to_fd`. */
int squashfs_copy(const struct squashfs_entry *entry, int to_fd);
