/* Our own CDI spec, which needs no hook. */
#include "base/arch.h"
#include "base/pattern.h"
#include "base/version.h"
#include "node/cdi.h"
#include "node/json.h"
#include "node/pci.h"

static const char container_tools[] =
    "nvidia-smi nvidia-debugdump nvidia-persistenced "
    "nvidia-cuda-mps-control nvidia-cuda-mps-server nvidia-imex nvidia-imex-ctl";

/* Triton looks there, in the linker cache, and nowhere else that the loader does. */
static const char environment[] =
    "[\"NVIDIA_VISIBLE_DEVICES=void\", \"TRITON_LIBCUDA_PATH=/usr/lib64\"]";

static const char *mount_json(struct arena *arena, const char *from, const char *to)
{
    return json_map(arena, "hostPath", json_quote(arena, path_join(arena, "/", from)),
                    "containerPath", json_quote(arena, path_join(arena, "/", to)), "options",
                    "[\"ro\", \"nosuid\", \"nodev\", \"bind\"]");
}

/*
 * With no hook to run ldconfig in the container, a library must sit, under each of its names, where
 * the loader looks by default: the multiarch directory on Debian and Ubuntu, /usr/lib64 on RPM
 * systems.
 */
static const char *mounts_json(const struct node *node)
{
    struct arena *arena = node->host.arena;
    const char *top = node_library_directory(node);
    const char *const directories[] = {
        arena_printf(arena, "usr/lib/%s-linux-gnu", arch_host()->name), "usr/lib64"};
    struct strings mounts = {0};

    list_each (library, &node->libraries) {
        const char *below = top ? after_prefix(library->path, top) : NULL;
        for (size_t i = 0; below && i < ARRAY_SIZE(directories); i++)
            list_add(arena, &mounts,
                     mount_json(arena, library->path,
                                arena_printf(arena, "%s%s", directories[i], below)));
    }
    list_each (tool, &node->tools)
        if (word_in(path_name(*tool), container_tools))
            list_add(arena, &mounts,
                     mount_json(arena, *tool, path_join(arena, "usr/bin", path_name(*tool))));
    list_each (file, &node->files.list)
        list_add(arena, &mounts, mount_json(arena, file->path, file->usual_path));
    return json_list(arena, &mounts);
}

static const char *named_device(struct arena *arena, const char *name, const struct strings *nodes)
{
    return json_map(arena, "name", json_quote(arena, name), "containerEdits",
                    json_map(arena, "deviceNodes", json_list(arena, nodes)));
}

static const char *node_json(struct arena *arena, const char *name)
{
    return json_map(arena, "path", json_quote(arena, path_join(arena, "/dev", name)));
}

/* Its own node, and those that nvidia-drm has made for it. */
static struct strings gpu_nodes(const struct host *host, const struct device *device)
{
    const struct strings names = host_list(host, pci_path(host, device->gpu->address, "drm"));
    struct strings nodes = {0};

    list_add(host->arena, &nodes, node_json(host->arena, device->name));
    list_each (name, &names)
        if (host_has(host, path_join(host->arena, "dev/dri", *name)))
            list_add(host->arena, &nodes,
                     node_json(host->arena, path_join(host->arena, "dri", *name)));
    return nodes;
}

static const char *capability_json(struct arena *arena, const struct devices *devices,
                                   const char *path)
{
    list_each (device, &devices->list)
        if (text_equal(device->capability, path))
            return node_json(arena, device->name);
    return NULL;
}

/* "GPU:N" for each compute instance, which takes its own capability and its GPU instance's. */
static void add_instances(struct arena *arena, const struct devices *devices,
                          const struct device *gpu, size_t index, struct strings *named,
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
        strings_add(arena, &nodes, node_json(arena, gpu->name),
                    capability_json(arena, devices, *path),
                    capability_json(arena, devices, path_join(arena, parent, "access")));
        list_add(
            arena, named,
            named_device(arena, arena_printf(arena, "%zu:%td", index, path - paths.items), &nodes));
        list_each (entry, &nodes)
            strings_add_once(arena, all, *entry);
    }
}

const char *cdi_spec(const struct node *node, const struct devices *devices)
{
    struct arena *arena = node->host.arena;
    struct strings shared = {0}, all = {0}, named = {0};
    size_t index = 0;

    list_each (device, &devices->list) {
        if (device->is_shared)
            list_add(arena, &shared, node_json(arena, device->name));
        if (!device->gpu)
            continue;
        const struct strings nodes = gpu_nodes(&node->host, device);
        list_add(arena, &named, named_device(arena, arena_printf(arena, "%zu", index), &nodes));
        strings_add_all(arena, &all, nodes.items);
        add_instances(arena, devices, device, index++, &named, &all);
    }
    list_add(arena, &named, named_device(arena, "all", &all));
    const char *edits = json_map(arena, "env", environment, "deviceNodes",
                                 json_list(arena, &shared), "mounts", mounts_json(node));
    return json_map(arena, "cdiVersion", "\"0.5.0\"", "kind", "\"nvidia.com/gpu\"", "devices",
                    json_list(arena, &named), "containerEdits", edits);
}
