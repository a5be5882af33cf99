#include "base/task.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/file.h"

enum {
    MESSAGE_LIMIT = 1 << 20
};

int task_start(struct task *task, task_function *function, const void *context)
{
    autoclose int error_fd = file_in_memory(NULL, 0);
    const pid_t parent = getpid();

    TRY(error_fd);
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
    lseek(error_fd, 0, SEEK_SET);
    TRY(fd_read_all(error_fd, "a message", MESSAGE_LIMIT, &message));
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
