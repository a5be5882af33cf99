/*
 * Unpacking, confined to a root. Links inside the tree are followed as if the root were "/", so a
 * merged /usr works and no link leads out. Devices are refused. Files get mode 0755 or 0644, never
 * a setuid bit, and belong to the caller.
 */
#pragma once

#include "archive/reader.h"

/* Decides by an entry's path whether to unpack it. NULL unpacks all. */
typedef bool extract_filter(const char *path);

int extract_all(struct reader *reader, int root_fd, extract_filter *wanted);

int extract_tar(int fd, const char *name, int root_fd, extract_filter *wanted);

/* Unpacks a Debian package's files. Its scripts are never read. */
int extract_deb(int fd, const char *name, int root_fd, extract_filter *wanted);

/* Copies the first regular file in a tar whose last path component is `member`. */
int extract_member(int fd, const char *name, const char *member, int to_fd);

/* Creates or replaces a symbolic link below the root. */
int extract_symlink(int root_fd, const char *path, const char *target);
