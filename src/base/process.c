#include "base/process.h"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/tree.h"

enum {
    LINE_LIMIT = 65536,
    POLL_MILLISECONDS = 100
};

static void close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    for (long fd = first, limit = sysconf(_SC_OPEN_MAX); fd < limit; fd++)
        close((int)fd);
}

static int set_descriptors(const struct process *process, int pipe_fd)
{
    int wanted[] = {
        process->input_fd ? process->input_fd : open("/dev/null", O_RDONLY | O_CLOEXEC),
        process->output_fd ?: pipe_fd,
        pipe_fd,
        process->extra_fd,
    };
    int count = process->extra_fd ? 4 : 3;

    /* Move all out of the way first: one may sit on another's number. */
    for (int i = 0; i < count; i++)
        wanted[i] = fcntl(wanted[i], F_DUPFD, count);
    for (int i = 0; i < count; i++)
        if (dup2(wanted[i], i) < 0)
            return fail(STATUS_OTHER, "cannot set up descriptors: %m");
    close_from(count);
    return 0;
}

int process_replace(const char *const *argv, const char *const *environment)
{
    /* execvpe() predates const. */
    const union {
        const char *const *constant;
        char *const *plain;
    } words = {argv}, variables = {environment};

    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): an argv starts with its program */
    execvpe(argv[0], words.plain, environment ? variables.plain : environ);
    return fail(STATUS_OTHER, "cannot run %s: %m", argv[0]);
}

int process_spawn(const char *const *argv, const char *const *environment, const int *fds)
{
    const pid_t child = fork();
    sigset_t none;

    if (child != 0)
        return child > 0 ? child : fail(STATUS_OTHER, "cannot start %s: %m", argv[0]);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int i = 0; fds && i <= STDERR_FILENO; i++)
        dup2(fds[i], i);
    process_replace(argv, environment);
    const int status = errno == ENOENT ? PROCESS_NOT_STARTED : PROCESS_NOT_EXECUTABLE;
    log_line("error:", "%s", error_text());
    _exit(status);
}

int exit_status_of(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

static int exec_child(const struct process *process, int pipe_fd)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        signal(signals[i], SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    TRY(set_descriptors(process, pipe_fd));
    if (process->prepare)
        TRY(process->prepare(process->prepare_context));
    return process_replace(process->argv, process->environment);
}

static void deliver(const struct process *process, struct buffer *line)
{
    if (process->on_line)
        process->on_line(process->line_context, buffer_text(line));
    line->size = 0;
}

static void split_lines(const struct process *process, struct buffer *line, const char *data,
                        size_t size)
{
    while (size > 0) {
        const char *newline = memchr(data, '\n', size);
        size_t length = newline ? (size_t)(newline - data) : size;
        buffer_append(line, data, length);
        if (newline || line->size >= LINE_LIMIT)
            deliver(process, line);
        length += newline != NULL;
        data += length;
        size -= length;
    }
}

/* Does not reap the child, so that its id still names its process group. */
static bool has_ended(pid_t child)
{
    siginfo_t info = {0};

    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* Returns 1 if the time ran out, else 0. */
static int relay_output(const struct process *process, pid_t child, int fd)
{
    autobuffer struct buffer line = {0};
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    const double deadline = seconds_now() + process->time_limit;
    char block[16384];

    for (;;) {
        TRY(interrupt_check());
        bool ended = has_ended(child);
        if (!ended && process->time_limit > 0 && seconds_now() > deadline)
            return 1;
        /* A background process could hold the pipe open for ever. */
        if (ended ? !process->daemonizes
                  : process->should_stop && process->should_stop(process->line_context))
            kill(-child, SIGKILL);
        if (poll(&watched, 1, ended ? 0 : watched.fd < 0 ? 1 : POLL_MILLISECONDS) <= 0) {
            if (ended)
                break;
            continue;
        }
        ssize_t count = read(fd, block, sizeof(block));
        if (count > 0)
            split_lines(process, &line, block, (size_t)count);
        else if (count == 0 || errno != EINTR)
            watched.fd = -1;
    }
    if (line.size > 0)
        deliver(process, &line);
    return 0;
}

int process_run(const struct process *process)
{
    int ends[2], status = 0;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return fail(STATUS_OTHER, "cannot create a pipe: %m");
    autoclose int read_end = ends[0], write_end = ends[1];
    pid_t child = fork();
    if (child < 0)
        return fail(STATUS_OTHER, "cannot start %s: %m", process->argv[0]);
    if (child == 0) {
        exec_child(process, write_end);
        dprintf(STDERR_FILENO, "%s\n", error_text());
        _exit(PROCESS_NOT_STARTED);
    }
    close_fd(&write_end);
    int relayed = relay_output(process, child, read_end);
    if (relayed != 0 || !process->daemonizes)
        kill(-child, SIGKILL);
    kill(child, SIGKILL);
    if (relayed > 0) {
        poll(NULL, 0, POLL_MILLISECONDS);
        waitpid(child, NULL, WNOHANG);
        return PROCESS_TIMED_OUT;
    }
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return fail(STATUS_OTHER, "cannot wait for %s: %m", process->argv[0]);
    TRY(relayed);
    return exit_status_of(status);
}

int process_filter(struct process process, const void *data, size_t size, struct buffer *ret)
{
    autoclose int input_fd = process.input_fd = TRY(file_in_memory(data, size));
    autoclose int output_fd = process.output_fd = TRY(file_in_memory(NULL, 0));
    const int status = TRY(process_run(&process));

    TRY(fd_read_back(output_fd, "a program's output", LARGE_FILE_LIMIT, ret));
    return status;
}

int process_expect(struct arena *arena, const char *const *argv, const char **ret_output)
{
    return process_expect_of(arena, (struct process){.argv = argv}, ret_output);
}

int process_expect_of(struct arena *arena, struct process process, const char **ret_output)
{
    autobuffer struct buffer output = {0};

    process.on_line = collect_lines;
    process.line_context = &output;
    int status = TRY(process_run(&process));
    if (status == PROCESS_TIMED_OUT && process.time_limit > 0)
        return fail(STATUS_OTHER, "%s did not finish within %d seconds", path_name(process.argv[0]),
                    process.time_limit);
    if (status != 0)
        return fail(STATUS_OTHER, "%s failed with status %d\n%.2000s", path_name(process.argv[0]),
                    status, buffer_text(&output));
    if (ret_output)
        *ret_output = arena_strdup(arena, buffer_text(&output));
    return 0;
}

void collect_lines(void *buffer, const char *line)
{
    struct buffer *lines = buffer;

    if (lines->size < SMALL_FILE_LIMIT)
        buffer_printf(lines, "%s%s", lines->size > 0 ? "\n" : "", line);
}

const char *program_find(struct arena *arena, const char *name)
{
    const char *path = getenv("PATH");
    struct strings directories = text_split(arena, path ?: "/usr/bin:/bin", ":");

    strings_add(arena, &directories, "/usr/sbin", "/sbin");
    list_each (directory, &directories) {
        const char *candidate = path_join(arena, *directory, name);
        if (access(candidate, X_OK) == 0)
            return candidate;
    }
    return NULL;
}

int program_require(struct arena *arena, const char *name, const char *package, const char **ret)
{
    const char *path = program_find(arena, name);

    if (ret)
        *ret = path;
    return path ? 0
                : fail(STATUS_OTHER, "%s is not installed\nInstall the package %s.", name, package);
}

/* Work that runs beside the caller, in a copy of the process. Only what it does to files lasts. */

int task_start(struct task *task, task_function *function, const void *context)
{
    autoclose int error_fd = TRY(file_in_memory(NULL, 0));
    const pid_t parent = getpid();

    pid_t child = fork();
    if (child < 0)
        return fail(STATUS_OTHER, "cannot start a second process: %m");
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        int result = getppid() == parent ? function(context) : 0;
        if (result < 0)
            fd_write_all(error_fd, "a message", error_text(), strlen(error_text()));
        _exit(result < 0 ? -result : 0);
    }
    *task = (struct task){child, take_fd(&error_fd)};
    return 0;
}

int remove_tree(const void *path)
{
    tree_remove(AT_FDCWD, path);
    return 0;
}

int task_wait(struct task *task)
{
    autobuffer struct buffer message = {0};
    int status = 0;

    if (task->child == 0)
        return 0;
    while (waitpid(task->child, &status, 0) < 0) {
        if (errno != EINTR)
            return fail(STATUS_OTHER, "cannot wait for a second process: %m");
        TRY(interrupt_check());
    }
    autoclose int error_fd = task->error_fd;
    task->child = 0;
    TRY(interrupt_check());
    if (!WIFEXITED(status))
        return fail(STATUS_OTHER,
                    "a worker process of nvbuild was killed: %s\nIf the host ran out of memory, "
                    "give the job more, or lower -j.",
                    strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) == 0)
        return 0;
    TRY(fd_read_back(error_fd, "a message", SMALL_FILE_LIMIT, &message));
    return fail(WEXITSTATUS(status), "%s", buffer_text(&message));
}

void task_cancel(struct task *task)
{
    if (task->child == 0)
        return;
    kill(task->child, SIGKILL);
    while (waitpid(task->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    close_fd(&task->error_fd);
    task->child = 0;
}

/* How much work this process has room for. */

/* The compiler's peak on the driver's largest file, with room to spare. */
static const int64_t compile_bytes = 700LL << 20;

/* The file's nth word; 0 for "max", -1, or no such file. */
static int64_t read_limit(struct arena *arena, const char *directory, const char *name, size_t n)
{
    struct strings words =
        text_split(arena, file_text(arena, path_join(arena, directory, name)), " \n");
    int64_t number;

    return n < words.count && text_to_number(words.items[n], 10, &number) ? number : 0;
}

/* A directory has the files of one cgroup version, so each sum has one term. */
static int64_t jobs_in_directory(struct arena *arena, const char *directory, int64_t jobs,
                                 int64_t job_bytes)
{
    const int64_t quota = read_limit(arena, directory, "cpu.max", 0) +
                          read_limit(arena, directory, "cpu.cfs_quota_us", 0);
    const int64_t period = read_limit(arena, directory, "cpu.max", 1) +
                           read_limit(arena, directory, "cpu.cfs_period_us", 0);
    const int64_t memory = read_limit(arena, directory, "memory.max", 0) +
                           read_limit(arena, directory, "memory.limit_in_bytes", 0);

    if (quota > 0 && period > 0)
        jobs = MIN(jobs, howmany(quota, period));
    return memory > 0 ? MIN(jobs, memory / job_bytes) : jobs;
}

int jobs_within(int cpus, int64_t job_bytes, const char *membership, const char *mount)
{
    autoarena struct arena arena = {0};
    int64_t jobs = cpus;

    /* "0::/path", or "3:cpu,cpuacct:/path". A parent's limit binds too. */
    strings_each (line, text_split(&arena, membership, "\n")) {
        const char *names = strchr(line, ':'), *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        const char *top = arena_printf(&arena, "%s/%.*s", mount, (int)(path - names), names);
        for (char *below = arena_printf(&arena, "%s/", path + 1), *last;
             (last = strrchr(below, '/'));) {
            *last = '\0';
            jobs = jobs_in_directory(&arena, arena_printf(&arena, "%s%s", top, below), jobs,
                                     job_bytes);
        }
    }
    return (int)MAX(jobs, 1);
}

int room_for(int64_t job_bytes)
{
    autoarena struct arena arena = {0};
    const int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    cpu_set_t set;
    const int cpus = sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : 1;

    return jobs_within((int)MIN(cpus, memory / job_bytes), job_bytes,
                       file_text(&arena, "/proc/self/cgroup"), "/sys/fs/cgroup");
}

int usable_jobs(void)
{
    return room_for(compile_bytes);
}
