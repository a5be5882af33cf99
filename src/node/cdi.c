#include "node/cdi.h"

#include "base/log.h"
#include "base/pattern.h"
#include "base/process.h"

/* Specs in /etc/cdi rank below these, and so conflict with none. */
#define DIRECTORY "run/cdi"
#define OWN_SPEC DIRECTORY "/nvbuild.json"
#define TOOLKIT_SPEC DIRECTORY "/nvidia.yaml"

/* What the toolkit's spec was made for; and why the toolkit made none. */
#define BASIS_FILE STATE_DIRECTORY "/cdi-basis"
#define FAILURE_FILE STATE_DIRECTORY "/cdi-failure"

enum {
    TOOLKIT_SECONDS = 60
};

/* The specs of our kind. Two that name one device make a runtime drop that device. */
static struct strings find_specs(const struct host *host)
{
    const struct strings names = host_list(host, DIRECTORY);
    struct strings specs = {0};

    list_each (name, &names) {
        const char *path = path_join(host->arena, DIRECTORY, *name);
        if (text_equal(path, OWN_SPEC) ||
            ((ends_with(path, ".json") || ends_with(path, ".yaml")) &&
             text_matches(host_text(host, path), "kind\"?: *[\"']?nvidia\\.com/gpu([\"', ]|$)")))
            list_add(host->arena, &specs, path);
    }
    return specs;
}

static bool is_ours(const struct host *host, const char *spec)
{
    return text_equal(spec, OWN_SPEC) ||
           (text_equal(spec, TOOLKIT_SPEC) && host_program(host, "nvidia-ctk"));
}

static bool has_other(const struct host *host, const struct strings *specs)
{
    list_each (spec, specs)
        if (!is_ours(host, *spec))
            return true;
    return false;
}

/* All that changes the toolkit's spec. It mounts the daemons' sockets, if they are there yet. */
static const char *basis_of(const struct node *node, const struct devices *devices)
{
    const struct host *host = &node->host;
    autobuffer struct buffer text = {0};

    const char *directory = host_link(host, CURRENT_LINK);
    buffer_printf(&text, "%s %d %d", directory ? directory : node->version,
                  host_has(host, "run/nvidia-persistenced/socket"),
                  host_has(host, "run/nvidia-fabricmanager/socket"));
    list_each (device, &devices->list)
        buffer_printf(&text, " %s=%u", device->name, device->major);
    return arena_strdup(host->arena, text.data);
}

static bool toolkit_spec_fits(const struct node *node, const struct devices *devices)
{
    return host_has(&node->host, TOOLKIT_SPEC) &&
           text_equal(host_read(&node->host, BASIS_FILE), basis_of(node, devices));
}

static int generate(const struct node *node)
{
    const struct host *host = &node->host;
    struct arena *arena = host->arena;
    const char *hook = node_tool(node, "nvidia-cdi-hook"),
               *directory = node_library_directory(node);
    struct strings argv = {0};

    strings_add(arena, &argv, host_program(host, "nvidia-ctk"), "cdi", "generate",
                arena_printf(arena, "--output=%s", host_path(host, TOOLKIT_SPEC)));
    if (hook)
        list_add(arena, &argv, arena_printf(arena, "--nvidia-cdi-hook-path=/%s", hook));
    if (node->traits.own_libraries && directory)
        list_add(arena, &argv, arena_printf(arena, "--library-search-path=/%s", directory));
    TRY(make_directories(host_path(host, DIRECTORY), 0755));
    TRY(process_expect_of(arena,
                          (struct process){.argv = argv.items,
                                           .environment = node_environment(node),
                                           .time_limit = TOOLKIT_SECONDS},
                          NULL));
    return host_has(host, TOOLKIT_SPEC) ? 0 : fail(STATUS_OTHER, "nvidia-ctk wrote no spec");
}

/* Returns 1 if the toolkit's spec is in place, else 0. */
static int use_toolkit(const struct node *node, const struct devices *devices, bool may_open)
{
    const struct host *host = &node->host;

    if (toolkit_spec_fits(node, devices))
        return 1;
    if (!may_open)
        return host_write(host, TOOLKIT_SPEC, NULL);
    if (generate(node) == 0) {
        TRY(host_write(host, BASIS_FILE, basis_of(node, devices)));
        return 1;
    }
    TRY(host_write(host, FAILURE_FILE, text_replace(host->arena, error_text(), "\n", ": ")));
    return host_write(host, TOOLKIT_SPEC, NULL);
}

static int remove_own(const struct host *host)
{
    TRY(host_write(host, FAILURE_FILE, NULL));
    return host_write(host, OWN_SPEC, NULL);
}

int cdi_publish(const struct node *node, const struct devices *devices, bool may_open)
{
    const struct host *host = &node->host;
    const struct strings specs = find_specs(host);

    if (!node_setting_is_on(&node->settings, "cdi") || node_served(node) == 0 ||
        has_other(host, &specs))
        return cdi_withdraw(node);
    const int is_done = host_program(host, "nvidia-ctk") ? use_toolkit(node, devices, may_open) : 0;
    TRY(is_done);
    return is_done ? remove_own(host) : host_write(host, OWN_SPEC, cdi_spec(node, devices));
}

int cdi_withdraw(const struct node *node)
{
    const struct host *host = &node->host;

    if (node_setting_is_on(&node->settings, "cdi") && is_ours(host, TOOLKIT_SPEC))
        TRY(host_write(host, TOOLKIT_SPEC, NULL));
    TRY(host_write(host, BASIS_FILE, NULL));
    return remove_own(host);
}

/* A socket that has come since does not make the toolkit's spec wrong. */
static bool is_stale(const struct node *node, const struct devices *devices, const char *spec)
{
    const struct host *host = &node->host;
    const char *basis = host_read(host, BASIS_FILE);

    if (text_equal(spec, OWN_SPEC))
        return !text_equal(host_read(host, spec), cdi_spec(node, devices));
    return is_ours(host, spec) && basis &&
           !text_equal(strstr(basis, " nvidia"), strstr(basis_of(node, devices), " nvidia"));
}

void cdi_read(struct reading *reading, const struct devices *devices)
{
    const struct node *node = reading->node;
    const struct strings specs = find_specs(reading->host);
    const char *failure = host_read(reading->host, FAILURE_FILE);

    if (specs.count > 1)
        add_finding(reading, STATE_UNHEALTHY, "cdi", "Remove all but one. " RESTART,
                    "several CDI specs define nvidia.com/gpu, so runtimes drop the GPUs: /%s",
                    strings_join(reading->arena, &specs, ", /"));
    if (!node_setting_is_on(&node->settings, "cdi") || node_served(node) == 0)
        return;
    if (specs.count == 0)
        add_finding(reading, STATE_DOWN, "cdi", RESTART, "there is no CDI spec in /" DIRECTORY);
    else if (specs.count == 1 && is_stale(node, devices, specs.items[0]))
        add_finding(reading, STATE_READY, "cdi", "Wait a minute, or run `nvbuild-node refresh`.",
                    "the CDI spec /%s does not fit the GPUs as they are now", specs.items[0]);
    if (failure && host_program(reading->host, "nvidia-ctk"))
        add_finding(reading, STATE_READY, "cdi", "Run `nvidia-ctk cdi generate` to see more.",
                    "the CDI spec is nvbuild's own, without the toolkit's hooks: %.300s", failure);
}
