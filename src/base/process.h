/* Child processes: started from an argv, never through a shell, and never left behind. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef void line_handler(void *context, const char *line);

struct process {
    const char *const *argv;        /* argv[0] is a path */
    const char *const *environment; /* NULL inherits ours */

    /* 0 leaves each unset. The child inherits no other descriptor. */
    int input_fd;  /* stdin; else /dev/null */
    int output_fd; /* stdout; else it goes to on_line */
    int extra_fd;  /* becomes descriptor 3 */

    /* Gets each line of stdout and stderr, without its newline. NULL drops them. */
    line_handler *on_line;
    void *line_context;

    /* Runs in the child just before exec. A failure ends the child with PROCESS_NOT_STARTED. */
    int (*prepare)(const void *context);
    const void *prepare_context;

    /* Asked ten times a second, with line_context; true kills the process. May be NULL. */
    bool (*should_stop)(void *context);

    /* After these seconds it is killed, and not waited for, as it may hang in the kernel. */
    int time_limit;

    /* Spares its process group, which a daemon may leave only after its parent has ended. */
    bool daemonizes;
};

enum {
    PROCESS_TIMED_OUT = 124,
    PROCESS_NOT_EXECUTABLE = 126,
    PROCESS_NOT_STARTED = 127
};

/*
 * Runs the process in a session of its own and then kills what is left of its process group.
 * Returns its exit status, or 128 plus the signal that ended it.
 */
int process_run(const struct process *process);

/* process_run() with these bytes as its stdin, and its stdout alone appended to `ret`. */
int process_filter(struct process process, const void *data, size_t size, struct buffer *ret);

/* Puts a program in this process's place, or fails. NULL keeps our environment. */
int process_replace(const char *const *argv, const char *const *environment);

/*
 * Starts a program that stays in our process group, and that the caller waits for or leaves
 * running. `fds` become its stdin, stdout and stderr; NULL leaves it ours. Returns its process id.
 */
int process_spawn(const char *const *argv, const char *const *environment, const int *fds);

/* What a shell would give as $?, from what waitpid() gives. */
int exit_status_of(int wait_status);

/* Runs a program, and fails with its output unless it exits 0. `ret_output` may be NULL. */
int process_expect(struct arena *arena, const char *const *argv, const char **ret_output);

/* process_expect() for a process with more set up than its argv. It takes over `on_line`. */
int process_expect_of(struct arena *arena, struct process process, const char **ret_output);

/* A line_handler that appends to a struct buffer, up to a megabyte. */
void collect_lines(void *buffer, const char *line);

/* The program's path by $PATH or in the sbin directories, or NULL. */
const char *program_find(struct arena *arena, const char *name);

/* program_find(), which fails with the name of the package to install. `ret` may be NULL. */
int program_require(struct arena *arena, const char *name, const char *package, const char **ret);

struct task {
    pid_t child; /* 0 once it is over, or before it began */
    int error_fd;
};

typedef int task_function(const void *context);

int task_start(struct task *task, task_function *function, const void *context);

/* A task_function that removes the tree at this path. */
int remove_tree(const void *path);

/* Returns what the function returned, with its failure recorded here. 0 if nothing is running. */
int task_wait(struct task *task);

/* Kills it if it is still running. */
void task_cancel(struct task *task);
#define autotask scoped(task_cancel)

/* How many jobs of this size can run at once, by the CPUs, the memory and the cgroup's limits. */
int room_for(int64_t job_bytes);

/* room_for() compiles. */
int usable_jobs(void);

/* The cgroup's part of room_for(): `membership` is the text of /proc/self/cgroup, and the cgroups
 * are mounted at `mount`. */
int jobs_within(int cpus, int64_t job_bytes, const char *membership, const char *mount);
