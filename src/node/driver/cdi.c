#include "node/driver/driver.h"

#include "node/hardware/hardware.h"

/* Our own CDI spec, which needs no hook. */

static const char container_tools[] =
    "nvidia-smi nvidia-debugdump nvidia-persistenced "
    "nvidia-cuda-mps-control nvidia-cuda-mps-server nvidia-imex nvidia-imex-ctl";

static json_t *mount_json(const char *from, const char *to)
{
    return json_pack("{ss+ ss+ s[ssss]}", "hostPath", "/", from, "containerPath", "/", to,
                     "options", "ro", "nosuid", "nodev", "bind");
}

/*
 * With no hook to run ldconfig in the container, a library must sit, under each of its names, where
 * the loader looks by default: the multiarch directory on Debian and Ubuntu, /usr/lib64 on RPM
 * systems.
 */
static json_t *mounts_json(const struct node *node)
{
    struct arena *arena = node->host.arena;
    const char *top = node_library_directory(node);
    const char *const directories[] = {
        arena_printf(arena, "usr/lib/%s-linux-gnu", arch_host()->name), "usr/lib64"};
    json_t *mounts = json_array();

    list_each (library, &node->libraries) {
        const char *below = top ? after_prefix(library->path, top) : NULL;
        for (size_t i = 0; below && i < ARRAY_SIZE(directories); i++)
            json_array_append_new(
                mounts,
                mount_json(library->path, arena_printf(arena, "%s%s", directories[i], below)));
    }
    list_each (tool, &node->tools)
        if (word_in(path_name(*tool), container_tools))
            json_array_append_new(mounts,
                                  mount_json(*tool, path_join(arena, "usr/bin", path_name(*tool))));
    list_each (file, &node->files)
        json_array_append_new(mounts, mount_json(file->path, file->usual_path));
    return mounts;
}

/* From names below /dev. */
static json_t *nodes_json(const struct strings *names)
{
    return json_map(name, names, json_pack("{ss+}", "path", "/dev/", *name));
}

static void add_device(json_t *named, const char *name, const struct strings *nodes)
{
    json_array_append_new(named, json_pack("{ss s{so}}", "name", name, "containerEdits",
                                           "deviceNodes", nodes_json(nodes)));
}

/* Its own node, and those that nvidia-drm has made for it. */
static struct strings gpu_nodes(const struct host *host, const struct device *device)
{

    struct strings nodes = strings_of(host->arena, device->name);

    strings_each (name, root_list(host, pci_path(host, device->gpu->address, "drm")))
        if (root_has(host, path_join(host->arena, "dev/dri", name)))
            list_add(host->arena, &nodes, path_join(host->arena, "dri", name));
    return nodes;
}

static const char *capability_node(const struct devices *devices, const char *path)
{
    return list_lookup(device, devices, text_equal(device->capability, path), device->name);
}

/* "GPU:N" for each compute instance, which takes its own capability and its GPU instance's. */
static void add_instances(struct arena *arena, const struct devices *devices,
                          const struct device *gpu, size_t index, json_t *named,
                          struct strings *all)
{
    const char *pattern = arena_printf(arena, "gpu%u/mig/gi[0-9]+/ci[0-9]+/access", gpu->minor);

    struct strings paths = strings_select(
        arena, device, devices, device->capability && text_has_form(device->capability, pattern),
        device->capability);
    versions_sort(&paths);
    list_each (path, &paths) {
        const char *parent = path_parent(arena, path_parent(arena, *path));
        struct strings nodes =
            strings_of(arena, gpu->name, capability_node(devices, *path),
                       capability_node(devices, path_join(arena, parent, "access")));
        add_device(named, arena_printf(arena, "%zu:%td", index, path - paths.items), &nodes);
        strings_merge(arena, all, &nodes);
    }
}

/* The text of our own. */
static const char *cdi_spec(const struct node *node, const struct devices *devices)
{
    struct arena *arena = node->host.arena;
    struct strings shared = {0}, all = {0};
    json_t *named = json_array();
    size_t index = 0;

    list_each (device, devices) {
        if (device->is_shared)
            list_add(arena, &shared, device->name);
        if (!device->gpu)
            continue;
        const struct strings nodes = gpu_nodes(&node->host, device);
        add_device(named, arena_printf(arena, "%zu", index), &nodes);
        strings_add_all(arena, &all, nodes.items);
        add_instances(arena, devices, device, index++, named, &all);
    }
    add_device(named, "all", &all);
    /* Triton looks only in that directory and in the linker cache. */
    return json_line(arena,
                     json_pack("{ss ss so s{s[ss] so so}}", "cdiVersion", "0.5.0", "kind",
                               "nvidia.com/gpu", "devices", named, "containerEdits", "env",
                               "NVIDIA_VISIBLE_DEVICES=void", "TRITON_LIBCUDA_PATH=/usr/lib64",
                               "deviceNodes", nodes_json(&shared), "mounts", mounts_json(node)));
}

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
    struct strings specs = {0};

    strings_each (name, root_list(host, DIRECTORY)) {
        const char *path = path_join(host->arena, DIRECTORY, name);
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
    return list_any(spec, specs, !is_ours(host, *spec));
}

/* All that changes the toolkit's spec. It mounts the daemons' sockets, if they are there yet. */
static const char *basis_of(const struct node *node, const struct devices *devices)
{
    const struct host *host = &node->host;
    autobuffer struct buffer text = {0};

    const char *directory = root_link(host, CURRENT_LINK);
    buffer_printf(&text, "%s %d %d", directory ?: node->version,
                  root_has(host, "run/nvidia-persistenced/socket"),
                  root_has(host, "run/nvidia-fabricmanager/socket"));
    list_each (device, devices)
        buffer_printf(&text, " %s=%u", device->name, device->major);
    return arena_strdup(host->arena, text.data);
}

static bool toolkit_spec_fits(const struct node *node, const struct devices *devices)
{
    return root_has(&node->host, TOOLKIT_SPEC) &&
           text_equal(host_read(&node->host, BASIS_FILE), basis_of(node, devices));
}

static int generate(const struct node *node)
{
    const struct host *host = &node->host;
    struct arena *arena = host->arena;
    const char *hook = node_tool(node, "nvidia-cdi-hook"),
               *directory = node_library_directory(node);

    struct strings argv =
        strings_of(arena, host_program(host, "nvidia-ctk"), "cdi", "generate",
                   arena_printf(arena, "--output=%s", host_path(host, TOOLKIT_SPEC)));
    if (hook)
        strings_printf(arena, &argv, "--nvidia-cdi-hook-path=/%s", hook);
    if (node->traits.own_libraries && directory)
        strings_printf(arena, &argv, "--library-search-path=/%s", directory);
    TRY(make_directories(host_path(host, DIRECTORY), 0755));
    TRY(process_expect_of(arena,
                          (struct process){.argv = argv.items,
                                           .environment = node_environment(node),
                                           .time_limit = TOOLKIT_SECONDS},
                          NULL));
    return root_has(host, TOOLKIT_SPEC) ? 0 : fail(STATUS_OTHER, "nvidia-ctk wrote no spec");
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
    const int is_done =
        TRY(host_program(host, "nvidia-ctk") ? use_toolkit(node, devices, may_open) : 0);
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
