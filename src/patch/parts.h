/* What the files of this directory share. */
#pragma once

#include "patch/patch.h"

/* Fails with the line's number in front of the message. */
#define patch_fail(patch, number, ...)                                                             \
    fail(STATUS_INPUT, "%s:%zu: %s", (patch)->name, number,                                        \
         arena_printf((patch)->arena, __VA_ARGS__))

/*
 * For what patch(1) would pass over or guess at. It fails for a strict patch. For another it keeps
 * the message as a warning, and the caller goes on as patch(1) would.
 */
#define patch_doubt(patch, number, ...)                                                            \
    patch_settle_doubt(patch, patch_fail(patch, number, __VA_ARGS__))
int patch_settle_doubt(struct patch *patch, int failure);

struct patch_line {
    const char *text; /* without its line ending */
    bool has_return;
    size_t commit;
    bool may_be_quoted; /* it is in a mail that does not mark the end of its message */
};

DEFINE_LIST(patch_lines, struct patch_line);

/* Numbers the commits, and empties the lines of commit messages and cover letters. */
int mail_remove_messages(struct patch *patch, struct patch_lines *lines);

/* This flavor's changes, with names that are relative to its tree. */
int paths_resolve(struct patch *patch, enum flavors flavor, int tree_fd, struct changes *ret);
bool path_exists(int tree_fd, const char *path);

/* Appends to `ret` what the change's hunks make of the content. */
int hunks_apply(struct patch *patch, const struct change *change, const struct buffer *content,
                struct buffer *ret);
