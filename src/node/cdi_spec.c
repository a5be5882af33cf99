/* Our own CDI spec, which needs no hook. */
#include "base/arch.h"
#include "base/pattern.h"
#include "base/version.h"
#include "document/json.h"
#include "node/cdi.h"
#include "node/pci.h"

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
    list_each (file, &node->files.list)
        json_array_append_new(mounts, mount_json(file->path, file->usual_path));
    return mounts;
}

/* From names below /dev. */
static json_t *nodes_json(const struct strings *names)
{
    json_t *nodes = json_array();

    list_each (name, names)
        json_array_append_new(nodes, json_pack("{ss+}", "path", "/dev/", *name));
    return nodes;
}

static void add_device(json_t *named, const char *name, const struct strings *nodes)
{
    json_array_append_new(named, json_pack("{ss s{so}}", "name", name, "containerEdits",
                                           "deviceNodes", nodes_json(nodes)));
}

/* Its own node, and those that nvidia-drm has made for it. */
static struct strings gpu_nodes(const struct host *host, const struct device *device)
{
    const struct strings names = host_list(host, pci_path(host, device->gpu->address, "drm"));
    struct strings nodes = {0};

    list_add(host->arena, &nodes, device->name);
    list_each (name, &names)
        if (host_has(host, path_join(host->arena, "dev/dri", *name)))
            list_add(host->arena, &nodes, path_join(host->arena, "dri", *name));
    return nodes;
}

static const char *capability_node(const struct devices *devices, const char *path)
{
    list_each (device, &devices->list)
        if (text_equal(device->capability, path))
            return device->name;
    return NULL;
}

/* "GPU:N" for each compute instance, which takes its own capability and its GPU instance's. */
static void add_instances(struct arena *arena, const struct devices *devices,
                          const struct device *gpu, size_t index, json_t *named,
                          struct strings *all)
{
    const char *pattern = arena_printf(arena, "gpu%u/mig/gi[0-9]+/ci[0-9]+/access", gpu->minor);
    struct strings paths = {0};

    list_each (device, &devices->list)
        if (device->capability && text_has_form(device->capability, pattern))
            list_add(arena, &paths, device->capability);
    versions_sort(&paths);
    list_each (path, &paths) {
        const char *parent = path_parent(arena, path_parent(arena, *path));
        struct strings nodes = {0};
        strings_add(arena, &nodes, gpu->name, capability_node(devices, *path),
                    capability_node(devices, path_join(arena, parent, "access")));
        add_device(named, arena_printf(arena, "%zu:%td", index, path - paths.items), &nodes);
        list_each (entry, &nodes)
            strings_add_once(arena, all, *entry);
    }
}

const char *cdi_spec(const struct node *node, const struct devices *devices)
{
    struct arena *arena = node->host.arena;
    struct strings shared = {0}, all = {0};
    json_t *named = json_array();
    size_t index = 0;

    list_each (device, &devices->list) {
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
    /* Triton looks in that directory, in the linker cache, and nowhere else that the loader does.
     */
    return json_line(arena,
                     json_pack("{ss ss so s{s[ss] so so}}", "cdiVersion", "0.5.0", "kind",
                               "nvidia.com/gpu", "devices", named, "containerEdits", "env",
                               "NVIDIA_VISIBLE_DEVICES=void", "TRITON_LIBCUDA_PATH=/usr/lib64",
                               "deviceNodes", nodes_json(&shared), "mounts", mounts_json(node)));
}
