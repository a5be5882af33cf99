/* What each output format implements. */
#pragma once

#include "pack/pack.h"

/* A payload entry at its place; or, with neither source nor target, a folder. */
struct placed_entry {
    const char *path;
    struct payload_entry entry;
};

/* Sorted by path, with every parent folder. */
struct placed_tree {
    int root_fd;
    LIST(struct placed_entry) entries;
};

struct format {
    const char *name, *suffix;
    const char *(*place)(struct arena *arena, const struct lock *lock,
                         const struct payload_entry *entry);
    int (*write)(const struct placed_tree *tree, int threads, int fd, const char *name);
};

/* Tells the agent where this format has put things. The tree is still in the payload's order. */
const char *node_index_text(struct arena *arena, const struct lock *lock,
                            const struct placed_tree *tree);

extern const struct format tar_format;
