#include "node/daemons.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/log.h"
#include "node/commands.h"
#include "node/launch.h"
#include "node/state.h"

enum {
    NAP_MICROSECONDS = 200000,
    STOP_SECONDS = 10,
    REFRESH_SECONDS = 60
};

/* Behind a bridge, a fabric manager that lacks the other daemon would only fail, and hold kubelet.
 */
bool daemons_can_serve(const struct node *node, enum hardware hardware)
{
    list_each (daemon, &node->daemons.list)
        if (hardware != HARDWARE_GPU && node->has[HARDWARE_BRIDGE] &&
            daemon->start == DAEMON_HOLDS && !node_tool(node, daemon->program))
            return false;
    return node->has[hardware];
}

bool daemon_is_needed(const struct node *node, const struct shipped_daemon *daemon)
{
    return daemon->start != DAEMON_MANUAL && node_tool(node, daemon->program) &&
           daemons_can_serve(node, daemon->runs_with);
}

static bool is_due(const struct node *node, const struct shipped_daemon *daemon)
{
    return daemon_is_needed(node, daemon) &&
           state_is_marked(&node->host, hardware_names[daemon->runs_with]);
}

int daemons_start(const struct node *node)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    list_each (daemon, &node->daemons.list) {
        if (!is_due(node, daemon))
            continue;
        TRY(daemon_launch(node, daemon, false));
        log_line("daemon", "%s", daemon->program);
    }
    return 0;
}

/* The daemons: this process's children, found through /proc. Returns how many got the signal. */
static size_t signal_children(int number)
{
    autoarena struct arena arena = {0};
    const struct host own = {&arena, "", NULL};
    struct strings processes = host_list(&own, "proc");
    const char *self = arena_printf(&arena, "%d", getpid());
    size_t count = 0;

    list_each (pid, &processes) {
        int64_t id;
        if (!text_to_number(*pid, 10, &id))
            continue;
        const char *status = host_text(&own, arena_printf(&arena, "proc/%s/status", *pid));
        count += text_equal(text_line_after(&arena, status, "PPid:"), self) &&
                 kill((pid_t)id, number) == 0;
    }
    return count;
}

static bool reap(void)
{
    bool any = false;

    while (waitpid(-1, NULL, WNOHANG) > 0)
        any = true;
    return any;
}

int daemons_watch(const struct node *node)
{
    double next = 0;
    size_t expected = 0;

    list_each (daemon, &node->daemons.list)
        expected += is_due(node, daemon);
    for (; !interrupt_signal(); usleep(NAP_MICROSECONDS)) {
        if (reap() && signal_children(0) < expected)
            return fail(STATUS_OTHER, "one of the driver's daemons has ended\nSee the system log.");
        if (seconds_now() < next)
            continue;
        const int result = node_refresh_once(&node->host);
        if (result < 0 && !interrupt_signal())
            log_warning("%s", error_text());
        next = seconds_now() + (result > 0 ? TRAINING_POLL_SECONDS : REFRESH_SECONDS);
    }
    return 0;
}

void daemons_stop(void)
{
    interrupt_forget();
    signal_children(SIGTERM);
    for (double until = seconds_now() + STOP_SECONDS; seconds_now() < until;
         usleep(NAP_MICROSECONDS))
        if (waitpid(-1, NULL, WNOHANG) < 0)
            return;
}

int node_daemons(const struct host *host)
{
    struct node node;

    interrupt_catch();
    TRY(node_open(host, &node));
    int result = daemons_start(&node);
    if (result == 0)
        result = daemons_watch(&node);
    daemons_stop();
    return result;
}

int node_daemon(const struct host *host, const char *program)
{
    struct node node;

    TRY(node_open(host, &node));
    list_each (daemon, &node.daemons.list)
        if (text_equal(daemon->program, program) && node_tool(&node, program))
            return daemon_launch(&node, daemon, true);
    return fail(STATUS_USAGE, "this artifact has no daemon %s", program);
}
