/* Work that many compiler calls share: the first to ask does it, and the others wait for it. */
#pragma once

#include "base/cc_protocol.h"
#include "cc/command.h"

/* A folder that stands for one key. It is locked while open. */
struct slot {
    const char *path;
    int lock_fd;
    const char *result; /* what slot_finish() stored; NULL if the work is yet to be done */
};

#define SLOT_INIT ((struct slot){.lock_fd = -1})

/* `area` is the variable that names the parent folder. The key is compared whole. */
int slot_open(struct arena *arena, const char *area, const char *key, struct slot *slot);
int slot_finish(struct arena *arena, struct slot *slot, const char *result);
void slot_close(struct slot *slot);
#define autoslot scoped(slot_close)

/* Writes a file that no other process reads before the slot is finished. */
int slot_put(struct arena *arena, const struct slot *slot, const char *name, const char *text);

struct precompile {
    const char *area;
    const struct strings *flags;
    const char *text;    /* what follows the command's forced includes */
    const char *context; /* whatever else the result depends on */
    bool impatient;      /* do without it while another call is making it */
};

/*
 * Precompiles, once. Returns 1 with a path for -include, or 0 if the text does not compile. Beside
 * the header are `text`, and `dependencies` as make would list them.
 */
int slot_precompile(const struct command *command, const struct precompile *what, const char **ret);
