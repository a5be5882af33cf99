#include "node/report/report.h"

#include "node/hardware/hardware.h"

/* Lines of "BRANCH YYYY-MM", which the Makefile takes from the catalog. */
extern const char branch_ends[];
__asm__(".pushsection .rodata\n"
        "branch_ends: .incbin \"build/generated/branch-ends\"\n"
        ".byte 0\n"
        ".popsection");

struct exposition {
    struct buffer text;
    const char *name; /* of the metric whose samples are being added */
};

static void begin(struct exposition *out, const char *name, const char *help)
{
    out->name = name;
    buffer_printf(&out->text, "# HELP nvbuild_%s %s\n# TYPE nvbuild_%s gauge\n", name, help, name);
}

/* A byte that is not UTF-8 would void the whole file. */
static void add_escaped(struct buffer *text, const char *value)
{
    for (const char *c = value; *c; c++)
        buffer_printf(text, "%s%c", strchr("\\\"", *c) ? "\\" : "",
                      isprint((unsigned char)*c) ? *c : '?');
}

/* The labels are names and values by turns. A value may be NULL. */
#define sample(out, number, ...) sample_of(out, (double)(number), TEXTS(__VA_ARGS__))
static void sample_of(struct exposition *out, double number, const char *const *labels)
{
    buffer_printf(&out->text, "nvbuild_%s", out->name);
    for (const char *const *label = labels; *label; label += 2) {
        buffer_printf(&out->text, "%c%s=\"", label == labels ? '{' : ',', label[0]);
        add_escaped(&out->text, label[1] ?: "");
        buffer_printf(&out->text, "\"%s", label[2] ? "" : "}");
    }
    buffer_printf(&out->text, " %.13g\n", number);
}

#define gauge(out, name, help, ...) (begin(out, name, help), sample(out, __VA_ARGS__, NULL))

static void add_state(struct exposition *out, const struct reading *reading)
{
    const enum action needed = reading_action(reading);

    gauge(out, "check_time_seconds", "When the agent took this reading.", time(NULL));
    begin(out, "state", "1 for the node's state.");
    for (enum state state = STATE_READY; state <= STATE_DOWN; state++)
        sample(out, state == reading->state, "state", state_names[state]);
    begin(out, "action", "1 for what the node needs.");
    for (enum action action = ACTION_NONE; action <= ACTION_SERVICE; action++)
        sample(out, action == needed, "action", action_names[action]);
    begin(out, "findings", "The findings of a check, by the state that they cause.");
    list_each (finding, &reading->findings) {
#define IS_ALIKE (text_equal(other->check, finding->check) && other->state == finding->state)
        if (list_find(other, &reading->findings, IS_ALIKE) == finding)
            sample(out, list_count(other, &reading->findings, IS_ALIKE), "check", finding->check,
                   "state", state_names[finding->state]);
    }
}

static void add_hardware(struct exposition *out, const struct reading *reading)
{
    const struct node *node = reading->node;
    const bool has_fault =
        list_any(finding, &reading->findings,
                 text_equal(finding->check, "fabric") && finding->state != STATE_READY);

    gauge(out, "gpus_on_bus", "The GPUs on the PCI bus.", node->gpus.count);
    gauge(out, "gpus_served", "The GPUs that the driver serves.", node_served(node));
    if (board_has_fabric(node) &&
        (has_fault || reading->has_asked_fabric || reading->state == STATE_DOWN))
        gauge(out, "fabric_ready", "1 if the NVLink fabric works.",
              !has_fault && reading->state != STATE_DOWN);
    begin(out, "xids", "The Xids and SXids in the kernel's log since the driver was loaded.");
    list_each (xid, &reading->xids)
        sample(out, xid->count, "address", xid->address, "kind", xid->kind, "code", xid->code);
}

/* The first instant after the branch's last month; 0 if that is not known. */
static time_t end_of_life(struct arena *arena, const char *branch)
{
    const char *month = text_line_after(arena, branch_ends, arena_printf(arena, "%s ", branch));
    struct tm date = {.tm_mday = 1};

    if (!month || !strptime(month, "%Y-%m", &date))
        return 0;
    date.tm_mon++;
    return timegm(&date);
}

static void add_driver(struct exposition *out, const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct loaded_driver loaded = reading->loaded;
    const char *branch = text_before(reading->arena, loaded.version ?: node->version, ".");
    const time_t end = end_of_life(reading->arena, branch);
    const struct strings start =
        text_split(reading->arena, host_text(reading->host, START_TIME_FILE), " ");

    if (loaded.version)
        gauge(out, "loaded_info", "The driver that is loaded.", 1, "version", loaded.version,
              "flavor", flavors_name(loaded.flavor), "build_id", reading_build_id(reading),
              "kernel", node->kernel);
    if (loaded.version && start.count == 2) {
        gauge(out, "start_time_seconds", "When the agent started the driver.",
              strtod(start.items[0], NULL));
        gauge(out, "start_duration_seconds", "How long that took.", strtod(start.items[1], NULL));
    }
    gauge(out, "signer_info", "The SHA-256 of the certificate that signed the driver.", 1, "sha256",
          node->signer ?: UNSIGNED_NAME);
    if (end > 0)
        gauge(out, "branch_end_of_life_seconds", "When NVIDIA's support of the branch ends.", end,
              "branch", branch);
}

static void add_updates(struct exposition *out, const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct next_boot next = reading->next;

    gauge(out, "next_boot_info", "What the next boot loads. The version is empty for no driver.", 1,
          "version", next.version, "build_id", next.build_id, "kernel", next.kernel);
    gauge(out, "update_waiting", "1 if a driver or a kernel waits for a reboot.",
          reading->update_waits);
    gauge(out, "rolled_back", "1 if a rollback keeps the node from a newer build.",
          policy_is_rolled_back(&node->situation));
    gauge(out, "kernel_held", "1 if a kernel is kept back for want of modules.",
          node->held.kernel != NULL);
    if (node->held.kernel)
        gauge(out, "kernel_held_since_seconds", "Since when kernels have been kept back.",
              node->held.since, "kernel", node->held.kernel);
}

const char *metrics_render(const struct reading *reading)
{
    struct exposition out = {0};

    add_state(&out, reading);
    add_hardware(&out, reading);
    if (reading->next.kernel) {
        add_driver(&out, reading);
        add_updates(&out, reading);
    }
    const char *text = arena_strdup(reading->arena, out.text.data);
    buffer_free(&out.text);
    return text;
}

/* NULL for none. */
static const char *metrics_directory(const struct node *node)
{
    /* Those of Debian's package, of node_exporter's own example, and of its Ansible role. */
    static const char *const usual[] = {"var/lib/prometheus/node-exporter",
                                        "var/lib/node_exporter/textfile_collector",
                                        "var/lib/node_exporter"};
    const char *setting = node_setting(&node->settings, "metrics");

    if (text_equal(setting, "auto"))
        return list_lookup(directory, ARRAY(usual), root_has(&node->host, *directory), *directory);
    return after_prefix(setting, "/");
}

int metrics_publish(const struct reading *reading)
{
    const struct host *host = reading->host;
    const char *directory = metrics_directory(reading->node);
    const char *path = directory ? path_join(host->arena, directory, METRICS_NAME) : NULL;
    const char *earlier = host_read(host, METRICS_PLACE_FILE);

    if (earlier && !text_equal(earlier, path))
        TRY(host_write(host, earlier, NULL));
    TRY(host_write(host, METRICS_PLACE_FILE, path));
    return path ? host_write(host, path, metrics_render(reading)) : 0;
}
