#include "node/commands/commands.h"
#include "node/driver/driver.h"
#include "node/report/report.h"

#define ARGUMENTS_FILE STATE_DIRECTORY "/kubelet.env"
#define HELD_DIRECTORY STATE_DIRECTORY "/held"

/*
 * The unit removes this file first, so the variable that we see is the user's own, wherever it was
 * set. kubelet merges repeated --node-labels, and the user's come last and win.
 */
static int write_arguments(const struct host *host)
{
    struct arena *arena = host->arena;
    struct strings labels = text_split(arena, host_text(host, LABELS_FILE), "\n");
    const char *own = getenv("KUBELET_EXTRA_ARGS");
    autobuffer struct buffer quoted = {0};

    if (labels.count == 0)
        return host_write(host, ARGUMENTS_FILE, NULL);
    for (; own && *own; own++)
        buffer_printf(&quoted, "%s%c", strchr("\"\\$`", *own) ? "\\" : "", *own);
    return host_write(host, ARGUMENTS_FILE,
                      arena_printf(arena, "KUBELET_EXTRA_ARGS=\"--node-labels=%s %s\"\n",
                                   strings_join(arena, &labels, ","), buffer_text(&quoted)));
}

/* Why kubelet must wait, and what to do; NULL if it need not. */
static const char *obstacle(const struct node *node)
{
    const struct host *host = &node->host;

    /* With no extension merged, `activate` lets only a node without GPUs through. */
    if (!node->version)
        return root_has(host, STARTED_MARK)
                   ? NULL
                   : "no driver is installed\nSee `journalctl -u nvbuild-sysext -u nvidia-start`.";
    /* Whoever holds the lock is doing the same. */
    autoclose int lock_fd = state_lock(host, false);
    if (lock_fd >= 0 && root_has(host, STARTED_MARK))
        warn_if_failed(publish_devices(node, PROBE_AS_SET));
    const struct reading reading = reading_take(node, PROBE_AS_SET);
    const struct finding *cause = reading_cause(&reading);
    warn_if_failed(labels_publish(&reading));
    if (reading_holds_kubelet(&reading))
        return arena_printf(host->arena, "%s\n%s", cause->problem, cause->fix);
    if (cause)
        log_warning("the node is unhealthy: %s", cause->problem);
    return NULL;
}

static int pass(const struct node *node, const char *unit, bool waits)
{
    const struct host *host = &node->host;
    const char *held = path_join(host->arena, HELD_DIRECTORY, path_name(unit));

    /* Noted before looking, so that a start that ends just now still finds it. */
    if (waits)
        TRY(host_write(host, held, "\n"));
    const char *reason = obstacle(node);
    if (reason && waits)
        return fail(STATUS_OTHER,
                    "%s waits for the NVIDIA driver, which is not ready: %s\n"
                    "kubelet_waits=no in /" NODE_CONF_PATH " lets it start anyway.",
                    unit, reason);
    if (reason)
        log_warning("%s starts although the NVIDIA driver is not ready: %s", unit, reason);
    TRY(host_write(host, held, NULL));
    return write_arguments(host);
}

int gate_pass(const struct host *host, const char *unit)
{
    struct node node = {.host = *host};
    int result = node_open(host, &node);

    if (!node.version)
        result = node_read_settings(&node);
    warn_if_failed(result);
    if (node_setting_is_on(&node.settings, "kubelet_waits"))
        return pass(&node, unit, true);
    if (pass(&node, unit, false) < 0)
        log_warning("%s starts without its labels: %s", unit, error_text());
    return 0;
}

void gate_release(const struct host *host)
{
    /* Not waiting: these are ordered after the unit that runs us. */
    strings_each (unit, root_list(host, HELD_DIRECTORY)) {
        host_systemctl(host, "reset-failed", "--", unit);
        if (host_systemctl(host, "--no-block", "start", "--", unit))
            log_line("release", "%s, which was waiting for the driver", unit);
    }
}
