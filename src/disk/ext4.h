/* Disk images, read with libext2fs: no root, no mount and no loop device. */
#pragma once

#include "archive/extract.h"

/*
 * Unpacks the ext4 partition labeled ROOT of a GPT image, which may be compressed, as extract_all()
 * would. `scratch_fd` is an empty file with room for the image's used blocks.
 */
int extract_disk(int fd, const char *name, int scratch_fd, int root_fd, extract_filter *wanted);

int extract_ext4(struct extent partition, const char *name, int root_fd, extract_filter *wanted);

/* False and 0 for what is not ext4. */
bool ext4_has(struct extent partition, const char *path);
int64_t ext4_free_bytes(struct extent partition);

/* Changing an ext4 file system with libext2fs: no root, no mount and no loop device. */

struct ext4_editor {
    struct struct_ext2_filsys *system;
    const char *name; /* the disk's, for messages */
};

/* The file system is whole again only once ext4_edit_finish() has succeeded. */
int ext4_edit_open(struct extent partition, const char *name, struct ext4_editor *ret);
int ext4_edit_finish(struct ext4_editor *editor);
void ext4_edit_release(struct ext4_editor *editor);

/*
 * Paths are relative to the root. A new entry must not exist yet, its parent must, and root owns
 * it. A file gets the content and the mode of `fd`.
 */
int ext4_add_directory(const struct ext4_editor *editor, const char *path);
int ext4_add_hard_link(const struct ext4_editor *editor, const char *path, const char *existing);
int ext4_add_link(const struct ext4_editor *editor, const char *path, const char *target);
int ext4_add_file(const struct ext4_editor *editor, const char *path, int fd);

/* A directory must be empty. */
int ext4_remove(const struct ext4_editor *editor, const char *path);
