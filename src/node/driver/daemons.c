#include "node/driver/driver.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "node/commands/commands.h"
#include "node/hardware/hardware.h"

/* Starting one of the index's daemons. */

enum {
    NAP_MICROSECONDS = 100000,
    PORT_SECONDS = 60,
    READY_SECONDS = 90,
    STOP_SECONDS = 10,
    REFRESH_SECONDS = 60
};

/* The adapter's ports show some time after its module is loaded. */
static int await_port(const struct node *node, const char **ret)
{
    for (const double deadline = seconds_now() + PORT_SECONDS;; sleep(1)) {
        TRY(board_open_bridge(node));
        if ((*ret = board_port(node)))
            return 0;
        TRY(interrupt_check());
        if (seconds_now() > deadline)
            return fail(STATUS_OTHER,
                        "no port of the adapter for the NVSwitches lets a subnet manager run\n"
                        "See /sys/class/infiniband, and `dmesg | grep mlx5`.");
    }
}

/* A copy, as NVIDIA's file names paths that only its own packages have or can write to. */
static int write_config(const struct node *node, const struct shipped_daemon *daemon,
                        const char *share, const char *path)
{
    const struct host *host = &node->host;
    struct arena *arena = host->arena;
    const char *text =
        host_text(host, text_replace(arena, daemon->config.items[0], "{share}", share));
    autobuffer struct buffer copy = {0};

    text = text_replace(arena, text, "/usr/share/", host_path(host, path_join(arena, share, "")));
    strings_each (line, text_split(arena, text, "\n")) {
        bool is_replaced = false;
        for (const char **own = daemon->config.items + 1; *own; own++)
            is_replaced |= strncmp(line, *own, strcspn(*own, "=") + 1) == 0;
        if (!is_replaced)
            buffer_printf(&copy, "%s\n", line);
    }
    for (const char **own = daemon->config.items + 1; *own; own++)
        buffer_printf(&copy, "%s\n", text_replace(arena, *own, "{share}", host_path(host, share)));
    return host_write(host, path, buffer_text(&copy));
}

static int make_argv(const struct node *node, const struct shipped_daemon *daemon,
                     struct strings *argv)
{
    const struct host *host = &node->host;
    struct arena *arena = host->arena;
    const char *tool = node_tool(node, daemon->program), *port = NULL;
    const char *share = path_join(arena, path_parent(arena, path_parent(arena, tool)), "share");
    const char *config = arena_printf(arena, STATE_DIRECTORY "/%s.conf", daemon->program);

    if (node->has[HARDWARE_BRIDGE] && strings_contain(&daemon->arguments, "{port}"))
        TRY(await_port(node, &port));
    if (daemon->config.count > 0)
        TRY(write_config(node, daemon, share, config));
    list_add(arena, argv, host_path(host, tool));
    list_each (argument, &daemon->arguments) {
        if (text_equal(*argument, "{config}"))
            list_add(arena, argv, host_path(host, config));
        else if (text_equal(*argument, "{port}"))
            strings_add(arena, argv, port);
        else if (port || !text_equal(argument[1], "{port}"))
            list_add(arena, argv, *argument);
    }
    if (text_equal(daemon->program, "nvidia-persistenced"))
        strings_add_all(
            arena, argv,
            text_split(arena, node_setting(&node->settings, "persistenced"), " ").items);
    return 0;
}

static int run_until_ready(const struct node *node, const struct shipped_daemon *daemon,
                           const struct strings *argv)
{
    const struct host *host = &node->host;

    TRY(make_directories(host_path(host, path_parent(host->arena, daemon->ready_at)), 0755));
    TRY(host_write(host, daemon->ready_at, NULL));
    const pid_t child = TRY(process_spawn(argv->items, node_environment(node), NULL));
    for (const double deadline = seconds_now() + READY_SECONDS;
         seconds_now() < deadline && !interrupt_signal(); usleep(NAP_MICROSECONDS)) {
        if (waitpid(child, NULL, WNOHANG) == child)
            return fail(STATUS_OTHER, "the %s ended before it was ready\nIts own lines say why.",
                        daemon->title);
        if (root_has(host, daemon->ready_at))
            return 0;
    }
    kill(child, SIGKILL);
    TRY(interrupt_check());
    return fail(STATUS_OTHER, "the %s made no /%s within %d seconds", daemon->title,
                daemon->ready_at, READY_SECONDS);
}

/*
 * Returns once it is ready and in the background. With `may_replace_us`, one that forks by itself
 * takes this process's place.
 */
static int daemon_launch(const struct node *node, const struct shipped_daemon *daemon,
                         bool may_replace_us)
{
    const struct host *host = &node->host;
    struct strings argv = {0};

    /* An image has none of them. Where one cannot be made, a daemon that needs it says so. */
    strings_each (directory, strings_of(host->arena, "var/run", "var/log", "var/cache"))
        make_directories(host_path(host, directory), 0755);
    TRY(make_argv(node, daemon, &argv));
    if (daemon->ready_at)
        return run_until_ready(node, daemon, &argv);
    if (may_replace_us)
        return process_replace(argv.items, node_environment(node));
    const struct process process = {
        .argv = argv.items, .environment = node_environment(node), .daemonizes = true};
    return process_expect_of(host->arena, process, NULL);
}

/* Behind a bridge, a fabric manager without the other daemon would fail, and hold kubelet. */
bool daemons_can_serve(const struct node *node, enum hardware hardware)
{
    list_each (daemon, &node->daemons)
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
    list_each (daemon, &node->daemons) {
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
    autoclose int fd = tree_open_root("/proc");
    const char *self = arena_printf(&arena, "%d", getpid());
    size_t count = 0;
    int64_t id;

    strings_each (pid, tree_list(&arena, fd, ".")) {
        const char *status = tree_text(&arena, fd, path_join(&arena, pid, "status"));
        count += text_to_number(pid, 10, &id) &&
                 text_equal(text_line_after(&arena, status, "PPid:"), self) &&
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
    const size_t expected = list_count(daemon, &node->daemons, is_due(node, daemon));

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
    list_each (daemon, &node.daemons)
        if (text_equal(daemon->program, program) && node_tool(&node, program))
            return daemon_launch(&node, daemon, true);
    return fail(STATUS_USAGE, "this artifact has no daemon %s", program);
}
