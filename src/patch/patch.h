/*
 * Patches for the driver's source: unified diffs, as diff and git write them. patch(1) and git both
 * guess where a hunk could go to several places, and neither knows the runfile's two trees, so
 * nvbuild reads and applies them itself. docs/patches.md has the rules.
 */
#pragma once

#include "protocol/parts.h"

struct line {
    const char *text; /* without the newline, and not terminated */
    size_t size;
    bool has_newline;
};

DEFINE_LIST(lines, struct line);

struct hunk {
    size_t number;       /* of its first line in the patch */
    size_t old_start;    /* counted from 0 */
    const char *heading; /* the start of the function that it is in, or "" */
    const char *signs;   /* one of " +-" for each of its lines */
    struct lines before, after;
};

enum change_kind {
    CHANGE_EDIT,
    CHANGE_CREATE,
    CHANGE_DELETE,
    CHANGE_RENAME,
    CHANGE_COPY,
};

/* The diff of one file. */
struct change {
    size_t number; /* of its first line in the patch */
    size_t commit; /* tells apart the commits of a series */
    enum change_kind kind;
    const char *old_name, *new_name; /* as written; where one is /dev/null, the other twice */
    mode_t mode;                     /* the new one, as git writes it; 0 if it is not given */
    bool is_git, is_binary;
    LIST(struct hunk) hunks;
};

DEFINE_LIST(changes, struct change);

struct patch {
    struct arena *arena;
    const char *name;
    bool strict; /* a doubt is a failure, and not a warning */
    struct changes changes;
    bool has_cover_letter;
    struct strings warnings, notes; /* for the caller to print */
};

/* A text without any diff gives no changes. */
int patch_parse(struct arena *arena, const char *name, const char *text, bool strict,
                struct patch *ret);

/* The flavor's directory in the runfile. */
const char *source_directory(enum flavors flavor);

/* The flavors whose trees the paths name. */
enum flavors patch_flavors(const struct patch *patch);

/* The one flavor whose tree the paths name; unset if they name both, or none. */
enum flavors patch_sole_flavor(const struct patch *patch);

/* Refuses what no source could take of this flavor's half, such as a change to the core. */
int patch_check(struct patch *patch, enum flavors flavor);

/* Applies this flavor's half to a copy of a tree. A failure leaves the copy partly changed. */
int patch_apply(struct patch *patch, enum flavors flavor, int tree_fd);
