/* Work that many compiler calls share: the first to ask does it, and the others wait for it. */
#pragma once

#include "protocol/wrapper.h"
#include "wrapper/command.h"

/* A directory that stands for one key. It is locked while open. */
struct memo {
    const char *path;
    int lock_fd;
    const char *result; /* what memo_finish() stored; NULL if the work is yet to be done */
};

#define MEMO_INIT ((struct memo){.lock_fd = -1})

/* `area` is the variable that names the parent directory. The key is compared whole. */
int memo_open(struct arena *arena, const char *area, const char *key, struct memo *memo);
int memo_finish(struct arena *arena, struct memo *memo, const char *result);
void memo_close(struct memo *memo);
#define automemo scoped(memo_close)

/* Writes a file that no other process reads before the memo is finished. */
int memo_put(struct arena *arena, const struct memo *memo, const char *name, const char *text);

struct precompile {
    const char *area;
    const struct strings *flags;
    const char *text;    /* what follows the command's forced includes */
    const char *context; /* whatever else the result depends on */
    bool never_waits;    /* do without it while another call is making it */
};

/*
 * Precompiles, once. Returns 1 with a path for -include, or 0 if the text does not compile. Beside
 * the header are `text`, and `dependencies` as make would list them.
 */
int memo_precompile(const struct compiler_call *command, const struct precompile *what,
                    const char **ret);
