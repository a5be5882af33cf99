#include "node/hardware/hardware.h"
#include "node/health/health.h"

#define TOKENS_DIRECTORY "etc/nvidia/ClientConfigToken"

enum {
    SLOW_SECONDS = 10,
    RECORD_LIMIT = 8192,
    LOG_SECONDS = 5
};

static bool is_set(const char *value)
{
    return text_has_form(value, "Yes|[1-9][0-9]*");
}

static bool has_vgpu(const struct node *node)
{
    return list_any(gpu, &node->gpus, gpu->is_vgpu);
}

static const char *cure_of(const struct reading *reading, int status)
{
    if (has_vgpu(reading->node) && !node_is_guest(reading->node))
        return "This is " VGPU_FAULT ". " VGPU_CURE;
    switch (status) {
    case 8:
        return "Check the GPUs' power cables.";
    case 12:
        return "It cannot load NVML. " REINSTALL;
    case PROCESS_NOT_EXECUTABLE:
    case PROCESS_NOT_STARTED:
        return "It cannot be started. " REINSTALL;
    case 14:
        return "A GPU's infoROM is damaged; have the GPU replaced.";
    default:
        return "See `dmesg | grep NVRM`. " REBOOT;
    }
}

static bool answers(struct reading *reading, const struct smi_answer *answer)
{
    if (answer->fault)
        add_finding(reading, STATE_UNHEALTHY, "answer", cure_of(reading, answer->status), "%s",
                    answer->fault);
    return !answer->fault;
}

static void read_errors(struct reading *reading, const struct pci_device *gpu,
                        const struct strings *row)
{
    if (row->count != 2)
        add_finding(reading, STATE_UNHEALTHY, "answer", cure_of(reading, 0),
                    "nvidia-smi does not list the GPU at %s", gpu->address);
    else if (text_matches(row->items[0], "Unknown Error|is lost|requires reset"))
        add_finding(reading, STATE_UNHEALTHY, "answer",
                    strstr(row->items[0], "reset") ? RESET : REBOOT, "the GPU at %s answers %s",
                    gpu->address, row->items[0]);
    else if (is_set(row->items[0]))
        add_finding(reading, STATE_UNHEALTHY, "memory", RESET,
                    "the GPU at %s has had %s uncorrected memory errors", gpu->address,
                    row->items[0]);
    else if (is_set(row->items[1]))
        add_finding(reading, STATE_UNHEALTHY, "memory", RESET,
                    "the GPU at %s has bad memory pages that wait to be retired", gpu->address);
}

/* GPUs before Ampere remap no rows, and answer so with a status of 2 or 3, or with [N/A]. */
static bool read_remapping(struct reading *reading)
{
    const struct smi_answer answer =
        smi_query(reading->node,
                  "--query-remapped-rows=gpu_bus_id,remapped_rows.pending,remapped_rows.failure");

    if (answer.status == SMI_BAD_ARGUMENT || answer.status == SMI_BAD_ARGUMENT + 1) {
        add_skipped(reading, "remapped rows: %s", answer.fault);
        return true;
    }
    list_each (gpu, &reading->node->gpus) {
        const struct strings row = smi_row(reading->arena, &answer, gpu);
        if (row.count == 2 && is_set(row.items[1]))
            add_finding(reading, STATE_UNHEALTHY, "memory", "Replace the GPU.",
                        "the GPU at %s has failed to remap a bad memory row", gpu->address);
        else if (row.count == 2 && is_set(row.items[0]))
            add_finding(reading, STATE_UNHEALTHY, "memory", RESET,
                        "the GPU at %s has a bad memory row that waits to be remapped",
                        gpu->address);
    }
    return answers(reading, &answer);
}

/* A release that lacks the field has no such verdict either. */
static bool read_recovery(struct reading *reading)
{
    if (version_compare(reading->node->version, "565") < 0)
        return true;
    const struct smi_answer answer =
        smi_query(reading->node, "--query-gpu=pci.bus_id,gpu_recovery_action");

    list_each (gpu, &reading->node->gpus) {
        const struct strings row = smi_row(reading->arena, &answer, gpu);
        if (row.count == 1 && text_equal(row.items[0], "None"))
            list_add(reading->arena, &reading->needing_nothing, gpu->address);
        else if (row.count == 1 && text_matches(row.items[0], "[Rr]eset|Reboot|Drain|Recover"))
            add_finding(reading, STATE_UNHEALTHY, "recovery",
                        strcasestr(row.items[0], "reset") ? RESET : REBOOT,
                        "the driver's recovery action for the GPU at %s is: %s", gpu->address,
                        row.items[0]);
    }
    return answer.status == SMI_BAD_ARGUMENT || answers(reading, &answer);
}

/* More such calls would outlast the time that systemd gives kubelet to start. */
static bool is_too_slow(struct reading *reading, double seconds)
{
    if (seconds < SLOW_SECONDS || node_is_persistent(reading->node))
        return false;
    add_finding(reading, STATE_READY, "persistenced", "See `journalctl -u nvidia-persistenced`.",
                "nvidia-persistenced is not running, so each program must start the GPUs anew");
    add_skipped(reading, "memory, fabric and MIG: nvidia-smi takes %d seconds or more",
                SLOW_SECONDS);
    return true;
}

bool health_read(struct reading *reading)
{
    const struct node *node = reading->node;
    const double began = seconds_now();
    /* Only with no arguments does its status tell of cables and the infoROM. */
    struct smi_answer answer = smi_run_argv(node, SMI_SECONDS, (const char *[]){NULL});

    if (!answers(reading, &answer) || is_too_slow(reading, seconds_now() - began))
        return false;
    answer = smi_query(
        node, "--query-gpu=pci.bus_id,ecc.errors.uncorrected.volatile.total,retired_pages.pending");
    if (!answers(reading, &answer))
        return false;
    list_each (gpu, &node->gpus) {
        const struct strings row = smi_row(reading->arena, &answer, gpu);
        if (gpu->use == GPU_SERVED)
            read_errors(reading, gpu, &row);
    }
    return read_remapping(reading) && read_recovery(reading);
}

void license_read(struct reading *reading)
{
    const struct node *node = reading->node;

    if (!has_vgpu(node))
        return;
    const struct smi_answer answer = smi_run(node, SMI_SECONDS, "-q");
    if (answer.fault || !text_matches(answer.text, "License Status *:")) {
        add_skipped(reading, "the vGPU's license: %s",
                    answer.fault ?: "nvidia-smi does not show it");
        return;
    }
    if (!text_matches(answer.text, "License Status *: Unlicensed"))
        return;
    const char *cure =
        "Getting one takes a minute. After that, see `journalctl -u nvidia-gridd`; an expired "
        "token, a wrong clock and a server that cannot be reached are usual.";
    if (node_has_units(node) &&
        !host_systemctl(reading->host, "is-active", "--quiet", "nvidia-gridd.service"))
        cure = "nvidia-gridd is not running. See `journalctl -u nvidia-gridd`.";
    else if (root_list(reading->host, TOKENS_DIRECTORY).count == 0)
        cure = "There is no token in /" TOKENS_DIRECTORY
               ". Put yours there and restart nvidia-gridd, or in a cloud use that cloud's own "
               "guest driver.";
    add_finding(reading, STATE_READY, "license", cure,
                "the vGPU has no license, so the driver will slow it down");
}

/* The errors that the driver has written to the kernel's log since it was loaded. */

/* Those that EKS's node monitor calls fatal, less 109, which an application can cause. */
static const char fatal_xids[] =
    "46 48 54 62 63 64 74 79 95 110 119 120 136 140 142 143 151 155 156 158";

static int read_log(const struct host *host, struct buffer *ret)
{
    autoclose int fd = open(host_path(host, "dev/kmsg"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char record[RECORD_LIMIT];

    if (fd < 0)
        return fail(STATUS_OTHER, "cannot open /dev/kmsg: %m");
    for (const double deadline = seconds_now() + LOG_SECONDS; seconds_now() < deadline;) {
        const ssize_t size = read(fd, record, sizeof(record));
        if (size > 0)
            buffer_append(ret, record, (size_t)size);
        else if (size == 0 || errno == EAGAIN)
            return 0;
        else if (errno != EPIPE && errno != EINTR) /* the first says that records were lost */
            return fail(STATUS_OTHER, "cannot read /dev/kmsg: %m");
    }
    return fail(STATUS_OTHER, "the kernel's log did not end within %d seconds", LOG_SECONDS);
}

struct error {
    const char *address; /* without its function */
    const char *text;
    bool is_verdict; /* the driver's own word on what the GPU needs */
    bool is_judged;  /* it is that, or came before it */
    bool is_over;
};

DEFINE_LIST(errors, struct error);

/* It ends in "recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)". */
static void take_verdict(struct arena *arena, const char *address, const char *line,
                         struct errors *errors)
{
    const char *last = strstr(line, ") to 0x"), *name = last ? strchr(last, '(') : NULL;

    if (!name)
        return;
    const bool is_none = starts_with(name, "(None)");
    list_each (error, errors) {
        if (!text_equal(error->address, address))
            continue;
        error->is_over |= error->is_verdict || (is_none && error->is_judged);
        error->is_judged |= !is_none;
    }
    if (!is_none)
        list_add(
            arena, errors,
            (struct error){address,
                           arena_printf(arena, "the driver says of the GPU at %s: %.*s (Xid 154)",
                                        address, (int)strcspn(name + 1, ")"), name + 1),
                           .is_verdict = true, .is_judged = true});
}

static void count_xid(struct reading *reading, struct xid_count found)
{
    struct xid_count *known =
        list_find(xid, &reading->xids,
                  text_equal(xid->address, found.address) && text_equal(xid->kind, found.kind) &&
                      text_equal(xid->code, found.code));

    if (known)
        known->count++;
    else
        list_add(reading->arena, &reading->xids, found);
}

/*
 * From "NVRM: Xid (PCI:0000:01:00): 79, ..." and "SXid (PCI:0000:05:00.0): 24007, Fatal, ...".
 * Those of NVLink 5, from 144 to 150, say "Fatal" or "Nonfatal" too.
 */
static void take_line(struct reading *reading, const char *line, struct errors *errors)
{
    struct arena *arena = reading->arena;
    const char *start = strstr(line, "Xid (PCI:"), *end = start ? strstr(start, "): ") : NULL;

    if (!end)
        return;
    const bool is_switch = start > line && start[-1] == 'S';
    start += strlen("Xid (PCI:");
    const char *address = text_before(arena, start, " )");
    const char *number = arena_strndup(arena, end + 3, strspn(end + 3, "0123456789"));
    count_xid(reading, (struct xid_count){address, is_switch ? "SXid" : "Xid", number, 1});
    if (!is_switch && text_equal(number, "154"))
        take_verdict(arena, address, end, errors);
    else if (is_switch || word_in(number, "144 145 146 147 148 149 150")
                 ? text_matches(end, " Fatal[, ]")
                 : word_in(number, fatal_xids))
        list_add(arena, errors,
                 (struct error){address, .text = arena_printf(
                                             arena, "the %s at %s has reported the fatal %s %s",
                                             is_switch ? "NVSwitch" : "GPU", address,
                                             is_switch ? "SXid" : "Xid", number)});
}

/* A reset ends the verdict, and logs nothing. */
static bool has_recovered(const struct reading *reading, const struct error *error)
{
    return list_any(address, &reading->needing_nothing,
                    error->is_judged && starts_with(*address, error->address));
}

/* Only the driver can tell that a reset will do. */
static bool yields_to_reset(const struct reading *reading, const struct errors *errors,
                            const char *address)
{
    const char *asked = arena_printf(reading->arena, "GPU at %s", address);

    return list_any(error, errors,
                    error->is_verdict && !error->is_over && text_equal(error->address, address) &&
                        strstr(error->text, "Reset")) ||
           list_any(finding, &reading->findings,
                    text_equal(finding->check, "recovery") && strstr(finding->problem, asked) &&
                        text_equal(finding->fix, RESET));
}

#define LOOK_UP "Look it up in NVIDIA's Xid catalog. "

void xids_read(struct reading *reading)
{
    autobuffer struct buffer log = {0};
    struct errors errors = {0};

    if (read_log(reading->host, &log) < 0)
        add_skipped(reading, "Xids: %s", error_text());
    char *rest = log.data;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (strstr(line, "NVRM: loading NVIDIA"))
            errors.count = reading->xids.count = 0;
        take_line(reading, line, &errors);
    }
    if (list_any(xid, &reading->xids, text_equal(xid->kind, "Xid") && text_equal(xid->code, "78")))
        add_finding(reading, STATE_DOWN, "vgpu", HOST_CURE,
                    "the vGPU's host does not take the guest driver %s, which is too old or too "
                    "new for it (Xid 78)",
                    reading->loaded.version);
    list_each (error, &errors)
        if (!error->is_over && !has_recovered(reading, error))
            add_finding(reading, STATE_UNHEALTHY, "xid",
                        yields_to_reset(reading, &errors, error->address) ? LOOK_UP RESET
                                                                          : LOOK_UP REBOOT,
                        "%s", error->text);
}
