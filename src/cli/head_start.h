/* Unpacks a runfile that is in the cache already, while resolve is still reading the indexes. */
#pragma once

#include "base/task.h"
#include "cli/context.h"

struct head_start {
    struct context *context;
    struct work_folder work;
    struct task unpacking;
};

#define HEAD_START_INIT ((struct head_start){.work = WORK_FOLDER_INIT})

/* Lets the context's resolver begin it. */
void head_start_offer(struct head_start *start, struct context *context);

/* False for NULL. */
bool head_start_is_running(const struct head_start *start);

/*
 * Waits, and returns 1 with the runfile's content in place of an empty folder. Returns 0 if the
 * head start came to nothing; unpacking in the usual way then reports why.
 */
int head_start_take(struct head_start *start, int parent_fd, const char *folder);

void head_start_drop(struct head_start *start);
#define autoheadstart scoped(head_start_drop)
