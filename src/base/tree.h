/*
 * Directories whose content is not trusted: unpacked archives and whatever a compile left behind.
 * Every path is resolved by the kernel below a root descriptor, so no link can lead out of it.
 */
#pragma once

#include "base/file.h"

/* Opens a trusted path as a root. Returns the descriptor. */
int tree_open_root(const char *path);

/*
 * Opens a path as if the root were "/": links are followed, and stay inside. Like open(2), it
 * returns -1 with errno set and records no failure.
 */
int tree_open(int root_fd, const char *path, int flags);

/* Opens a regular file through no link at all. Returns the descriptor. */
int tree_open_file(int root_fd, const char *path, int flags);

/* Maps a file as tree_open_file() finds it. */
int tree_map(int root_fd, const char *path, struct mapping *ret);

/* Reads a regular file as tree_open() finds it. Returns 1, or 0 if there is none. */
int tree_read(int root_fd, const char *path, size_t limit, struct buffer *ret);

/* What is missing or cannot be read is "", NULL or no names to these. */
bool tree_has(int root_fd, const char *path);
const char *tree_text(struct arena *arena, int root_fd, const char *path)
    __attribute__((returns_nonnull));
const char *tree_link(struct arena *arena, int root_fd, const char *path);
struct strings tree_list(struct arena *arena, int root_fd, const char *path);

/* The same, for any struct that has a root's `arena` and `fd`. */
#define root_has(root, path) tree_has((root)->fd, path)
#define root_text(root, path) tree_text((root)->arena, (root)->fd, path)
#define root_link(root, path) tree_link((root)->arena, (root)->fd, path)
#define root_list(root, path) tree_list((root)->arena, (root)->fd, path)

/* mkdir -p with mode 0755 whatever the umask. Returns the last directory's descriptor. */
int tree_make_directories(int root_fd, const char *path);
/* The same, for a caller that needs no descriptor. */
int tree_ensure_directory(int root_fd, const char *path);

/* Creates a file with mode 0644 and its directories, in place of whatever has the name. */
int tree_create(int root_fd, const char *path);
int tree_write(int root_fd, const char *path, const void *data, size_t size);
int tree_write_text(int root_fd, const char *path, const char *text);
int tree_write_file(int root_fd, const char *path, int from_fd, mode_t mode);

/* Opens the directory that is to hold the path, making it if need be, and frees the name in it. */
int tree_make_room(int root_fd, const char *path);

int tree_copy(int from_fd, int to_fd);

/* rm -rf, following no link. Returns whether the entry is gone. */
bool tree_remove(int parent_fd, const char *name);

struct tree_entry {
    const char *path;
    struct stat info;
};
DEFINE_LIST(tree_entries, struct tree_entry);

/* Every entry, parents first and in sorted order. After a failure it has those that were found. */
int tree_scan(struct arena *arena, int root_fd, struct tree_entries *ret);

/*
 * Opens a directory in which a host's program is to write. Such a program would follow a link out
 * of the root, so a link below the directory whose name matches the pattern is bad input.
 */
int tree_open_for_program(int root_fd, const char *path, const char *pattern);
