#include "node/driver/driver.h"
#include "node/hardware/hardware.h"

/* After this, a fabric that is not ready is a matter of health, and no longer of waiting. */
enum {
    TRAINING_SECONDS = 300
};

struct fabric {
    bool is_ready;     /* every GPU says so */
    const char *fault; /* of the first that says otherwise. GPUs before Hopper say neither */
    bool is_final;     /* that GPU knows of no fabric, so waiting will not help */
};

/* Up to driver 580, each value follows its field's name: "state  Completed, status Success". */
static const char *bare(const char *value, const char *name)
{
    const char *rest = after_prefix(value, name);

    return rest ? rest + strspn(rest, " ") : value;
}

static struct fabric ask_gpus(struct reading *reading)
{
    const struct node *node = reading->node;
    const struct smi_answer answer =
        smi_query(node, "--query-gpu=pci.bus_id,fabric.state,fabric.status");
    size_t ready = 0;

    if (answer.status == SMI_BAD_ARGUMENT)
        add_skipped(reading, "fabric: %s", answer.fault);
    else if (answer.fault)
        add_finding(reading, STATE_UNHEALTHY, "answer", "See `dmesg | grep NVRM`.", "%s",
                    answer.fault);
    list_each (gpu, &node->gpus) {
        const struct strings row = smi_row(reading->arena, &answer, gpu);
        if (row.count != 2)
            continue;
        const char *state = bare(row.items[0], "state "), *status = bare(row.items[1], "status ");
        const bool has_none = text_matches(state, "N/A|Not Supported");
        if (has_none && !node->has[HARDWARE_RACK])
            continue;
        if (!text_equal(state, "Completed") || !text_equal(status, "Success"))
            return (struct fabric){
                .fault = arena_printf(reading->arena, "the GPU at %s is not in its fabric: %s, %s",
                                      gpu->address, state, status),
                .is_final = has_none};
        ready++;
    }
    return (struct fabric){.is_ready = ready >= node_served(node)};
}

static bool is_packaged(const struct host *host, const struct shipped_daemon *daemon)
{
    return daemon->packaged_at ? root_has(host, daemon->packaged_at)
                               : host_program(host, daemon->program) != NULL;
}

static bool is_stopped(const struct node *node, const struct shipped_daemon *daemon)
{
    return node_has_units(node) &&
           !host_systemctl(&node->host, "is-active", "--quiet", daemon->unit);
}

static void add_stopped(struct reading *reading, enum state state,
                        const struct shipped_daemon *daemon)
{
    add_finding(reading, state, "fabric",
                arena_printf(reading->arena, "See `journalctl -u %s`.",
                             text_replace(reading->arena, daemon->unit, ".service", "")),
                "the %s is not running", daemon->title);
}

/* For a board whose daemons the artifact does not run. Returns whether it found a fault. */
static bool read_parts(struct reading *reading)
{
    const struct node *node = reading->node;
    struct arena *arena = reading->arena;
    struct strings components = {0}, lacking = {0}, unshipped = {0};
    const struct shipped_daemon *last = NULL;

    list_each (daemon, &node->daemons) {
        if (daemon->start != DAEMON_HOLDS || !board_calls_for(node, daemon->runs_with))
            continue;
        last = daemon;
        list_add(arena, &components, daemon->component);
        struct strings *titles = is_packaged(reading->host, daemon) ? &unshipped : &lacking;
        if (!node_tool(node, daemon->program))
            list_add(arena, titles, daemon->title);
    }
    if (lacking.count == 0 && unshipped.count == components.count) {
        /* NVIDIA's own unit runs them all. */
        if (!last || !is_stopped(node, last))
            return false;
        add_stopped(reading, STATE_UNHEALTHY, last);
    } else if (lacking.count + unshipped.count > 0) {
        add_finding(reading, STATE_UNHEALTHY, "fabric",
                    arena_printf(arena, "Install an artifact built with --with %s.",
                                 strings_join(arena, &components, ",")),
                    "this board has NVSwitches, and CUDA cannot start without the %s",
                    strings_join(arena, lacking.count > 0 ? &lacking : &unshipped, " and the "));
    } else {
        add_finding(
            reading, STATE_UNHEALTHY, "fabric",
            "Pass the board's ConnectX functions through, or manage the fabric on the host.",
            "the fabric manager cannot run: no adapter here leads to the NVSwitches");
    }
    return true;
}

/* Returns 1 if the artifact's daemons run, 0 if the board has none, -1 if one is stopped. */
static int read_own_daemons(struct reading *reading)
{
    int result = 0;

    list_each (daemon, &reading->node->daemons) {
        if (daemon->start == DAEMON_MANUAL && reading->node->has[daemon->runs_with] &&
            !node_tool(reading->node, daemon->program) && !is_packaged(reading->host, daemon))
            add_finding(reading, STATE_READY, "fabric",
                        arena_printf(reading->arena, "Install an artifact built with --with %s.",
                                     daemon->component),
                        "NVLink between nodes needs the %s", daemon->title);
        if (result < 0 || daemon->start != DAEMON_HOLDS || !daemon_is_needed(reading->node, daemon))
            continue;
        result = is_stopped(reading->node, daemon) ? -1 : 1;
        if (result < 0)
            add_stopped(reading, STATE_WAITING, daemon);
    }
    return result;
}

void fabric_read(struct reading *reading, bool may_ask)
{
    const int own = read_own_daemons(reading);

    reading->awaits_fabric = own < 0;
    if (own < 0)
        return;
    reading->has_asked_fabric = may_ask;
    const struct fabric fabric = may_ask ? ask_gpus(reading) : (struct fabric){0};
    /* A hypervisor may manage the fabric, and then the node needs no daemon. */
    if (fabric.is_ready || (own == 0 && read_parts(reading)) || !fabric.fault)
        return;
    reading->awaits_fabric = reading->fabric_is_training =
        board_has_fabric(reading->node) && !fabric.is_final &&
        state_age(reading->host, hardware_names[HARDWARE_GPU]) < TRAINING_SECONDS;
    add_finding(reading, reading->awaits_fabric ? STATE_WAITING : STATE_UNHEALTHY, "fabric",
                "Joining takes a minute or two. After that, see the fabric manager's log: on this "
                "node, its hypervisor or its rack.",
                "%s", fabric.fault);
}
