/* nvbuild-node retry */
#include <getopt.h>
#include <sys/wait.h>

#include "node/commands/commands.h"

enum {
    GRACE_SECONDS = 5
};

struct policy {
    double attempts, deadline, delay, max_delay;
    const char *permanent; /* exit statuses, space-separated */
};

static int read_policy(struct arena *arena, int count, char *const *arguments,
                       struct policy *policy)
{
    static const struct option options[] = {
        {"attempts", required_argument, NULL, 'n'},  {"deadline", required_argument, NULL, 'n'},
        {"delay", required_argument, NULL, 'n'},     {"max-delay", required_argument, NULL, 'n'},
        {"permanent", required_argument, NULL, 'p'}, {0}};
    double *const numbers[] = {&policy->attempts, &policy->deadline, &policy->delay,
                               &policy->max_delay};

    for (int option, which;
         (option = getopt_long(count, arguments, "+:", options, &which)) != -1;) {
        if (option == 'n' && text_has_form(optarg, "[0-9]{1,7}(\\.[0-9]+)?"))
            *numbers[which] = strtod(optarg, NULL);
        else if (option == 'p' && text_has_form(optarg, "[0-9,]*"))
            policy->permanent = text_replace(arena, optarg, ",", " ");
        else
            return fail(STATUS_USAGE, "retry: cannot use \"%s\"\nSee `nvbuild-node --help`.",
                        arguments[optind - 1]);
    }
    if (optind == count || policy->attempts < 1 || policy->deadline <= 0)
        return fail(STATUS_USAGE,
                    "retry needs a command, an attempt and some time\nSee `nvbuild-node --help`.");
    return 0;
}

/* The signal that came before the moment, or 0. */
static int wait_for_signal(const sigset_t *signals, double moment)
{
    const double now = seconds_now(), left = MAX(moment - now, 0);
    const struct timespec span = {(time_t)left, (long)((left - (double)(time_t)left) * 1e9)};
    const int number = sigtimedwait(signals, NULL, &span);
    return number > 0 ? number : 0;
}

static bool ends_the_run(int number)
{
    return number != 0 && number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2;
}

/* Returns the exit status. `stop` is set once there is to be no further attempt. */
static int attempt(char *const *argv, const sigset_t *signals, double deadline, bool *stop)
{
    int status = 0, next_signal = SIGTERM;
    const pid_t child = TRY(process_spawn((const char *const *)argv, NULL, NULL));

    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = wait_for_signal(signals, deadline);
        if (number == 0 && seconds_now() >= deadline) {
            log_line("retry", "the deadline has passed; stopping %s", argv[0]);
            number = next_signal;
            next_signal = SIGKILL;
            deadline = seconds_now() + GRACE_SECONDS;
        }
        if (number != 0 && number != SIGCHLD)
            kill(child, number);
        *stop |= ends_the_run(number);
    }
    return exit_status_of(status);
}

/* False if a signal cut the pause short. */
static bool pause_until(const sigset_t *signals, double moment)
{
    while (seconds_now() < moment)
        if (ends_the_run(wait_for_signal(signals, moment)))
            return false;
    return true;
}

int node_retry(struct arena *arena, int count, char *const *arguments)
{
    static const int watched[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    struct policy policy = {5, 300, 1, 30, "2 3 6 126 127"};
    sigset_t signals;
    bool stop = false;

    TRY(read_policy(arena, count, arguments, &policy));
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_SIZE(watched); i++)
        sigaddset(&signals, watched[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    double deadline = seconds_now() + policy.deadline, delay = policy.delay;
    for (int number = 1;; number++) {
        int status = attempt(arguments + optind, &signals, deadline, &stop);
        if (status == 0 || stop || number >= policy.attempts ||
            word_in(arena_printf(arena, "%d", status), policy.permanent))
            return status;
        /* Between half and all of the delay. The clock's low digits differ enough between nodes. */
        double jitter = (double)((int64_t)(seconds_now() * 1e9) % 1009) / 1009;
        delay = MIN(delay, policy.max_delay);
        double pause = delay * (1 + jitter) / 2;
        if (seconds_now() + pause >= deadline)
            return status;
        log_line("retry", "attempt %d ended with status %d; the next is in %.2f s", number, status,
                 pause);
        if (!pause_until(&signals, seconds_now() + pause))
            return status;
        delay *= 2;
    }
}
