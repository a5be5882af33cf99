/* Changing an ext4 file system with libext2fs: no root, no mount and no loop device. */
#pragma once

#include "archive/extract.h"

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
