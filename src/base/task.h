/* Work that runs beside the caller, in a copy of the process. Only what it does to files lasts. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct task {
    pid_t child; /* 0 once it is over, or before it began */
    int error_fd;
};

typedef int task_function(const void *context);

int task_start(struct task *task, task_function *function, const void *context);

/* Returns what the function returned, with its failure recorded here. 0 if nothing is running. */
int task_wait(struct task *task);

/* Kills it if it is still running. */
void task_cancel(struct task *task);
#define autotask scoped(task_cancel)
