#include "node/node.h"

#include "installer/settle.h"

static int read_settings_file(struct node *node, const char *path, bool is_typed)
{
    struct arena *arena = node->host.arena;
    autobuffer struct buffer text = {0};

    if (!root_has(&node->host, path))
        return 0;
    TRY(file_read(host_path(&node->host, path), SMALL_FILE_LIMIT, &text));
    /* Even a file in UTF-16 must be able to let kubelet start. */
    size_t size = 0;
    const bool is_plain = strlen(text.data) == text.size;
    for (size_t i = 0; i < text.size; i++)
        if (is_plain || (text.data[i] && isascii(text.data[i])))
            text.data[size++] = text.data[i];
    text.data[size] = '\0';
    const int result = node_settings_parse(arena, path_join(arena, "/", path), text.data, is_typed,
                                           &node->settings);
    return is_plain ? result : fail(STATUS_INPUT, "/%s is not plain text\nSave it as UTF-8.", path);
}

const char *node_data_directory(const struct host *host)
{
    static const char *const directories[] = {NODE_DATA_DIRECTORY, TALOS_PREFIX "/lib/nvbuild",
                                              GKE_PREFIX "/lib/nvbuild"};

    return list_lookup(directory, ARRAY(directories),
                       root_has(host, path_join(host->arena, *directory, NODE_INDEX_NAME)),
                       *directory);
}

int node_read_settings(struct node *node)
{
    const char *directory = node_data_directory(&node->host);
    const int defaults =
        directory ? read_settings_file(node, path_join(node->host.arena, directory, NODE_CONF_NAME),
                                       false)
                  : 0;

    TRY(read_settings_file(node, NODE_CONF_PATH, true));
    TRY(read_settings_file(node, POD_CONF_PATH, true));
    return defaults;
}

static void add_set(struct node *node, const struct module_set *set)
{
    list_append(node->host.arena, &node->modules, &set->modules);
    list_append(node->host.arena, &node->packages, &set->packages);
}

/* A driver's index names only the modules that first came with it. */
static void take_from_store(struct node *node)
{
    struct stored_driver *current = node->situation.store.current;
    struct stored_build build = {.driver = current, .set = driver_bound_set(current, node->kernel)};

    node->modules = (struct shipped_modules){0};
    node->packages = (struct kernel_packages){0};
    list_each (set, &current->bound)
        add_set(node, *set);
    /* Where /usr cannot be changed, another build's modules of this version will do. */
    if (!build.set) {
        build = policy_choose(&node->situation, node->kernel);
        if (build.driver && text_equal(build.driver->version, current->version))
            add_set(node, build.set);
        else
            build.set = NULL;
    }
    node->signer = current->part->inventory.signer;
    node->modules_id = build.set ? build.set->id : NULL;
    node->build_id = build.set ? stored_build_id(node->host.arena, build) : NULL;
}

static void identify_build(struct node *node)
{
    struct arena *arena = node->host.arena;
    const struct sysroot root = host_sysroot(&node->host);
    struct inventory inventory;

    /* A later release's store leaves the driver at the usual paths as it is. */
    situation_read(&root, &node->situation);
    node->situation.kernels.running = node->kernel;
    node->held = guard_held(&root, &node->situation);
    if (node->situation.store.current) {
        take_from_store(node);
        return;
    }
    const struct source source = source_of_directory(&root.fd);
    if (inventory_read(arena, &source,
                       text_replace(arena, node->data_directory, "lib/nvbuild", "share/nvbuild"),
                       "", &inventory) <= 0)
        return;
    node->modules_id = part_ids_modules(&inventory.ids, node->kernel);
    node->build_id = inventory.build_id;
    node->signer = inventory.signer;
}

int node_open(const struct host *host, struct node *ret)
{
    const char *directory = node_data_directory(host);
    const char *data_directory = directory ?: NODE_DATA_DIRECTORY;
    const char *path = path_join(host->arena, data_directory, NODE_INDEX_NAME);
    const struct node_index index = node_index_parse(host->arena, host_text(host, path));
    struct node node = {.host = *host,
                        .kernel = host_read(host, "proc/sys/kernel/osrelease"),
                        .data_directory = data_directory,
                        .traits = index.traits,
                        .daemons = index.daemons,
                        .version = index.version,
                        .modules = index.modules,
                        .libraries = index.libraries,
                        .tools = index.tools,
                        .firmware = index.firmware,
                        .files = index.files,
                        .packages = index.packages};

    if (!node.version)
        return fail(STATUS_TARGET,
                    "no driver is installed: %s is missing or damaged\n"
                    "Run `nvbuild install`.",
                    host_path(host, path));
    if (!node.kernel)
        return fail(STATUS_OTHER, "cannot tell the running kernel: %s is not mounted",
                    host_path(host, "proc"));
    identify_build(&node);
    node_scan_hardware(&node);
    *ret = node;
    return node_read_settings(ret);
}

int node_override(struct node *node, const struct strings *settings)
{
    struct node_settings given = {0};

    list_each (setting, settings) {
        const char *fault = node_settings_add(node->host.arena, &given, *setting);
        if (fault)
            return fail(STATUS_INPUT, "%s", fault);
    }
    node_settings_override(node->host.arena, &node->settings, &given);
    return 0;
}

struct strings node_kernels(const struct node *node)
{
    return shipped_kernels(node->host.arena, &node->modules);
}

int node_choose_flavor(const struct node *node, struct flavor_choice *ret)
{
    const enum flavors available = shipped_flavors(&node->modules, node->kernel);
    const struct strings kernels = node_kernels(node);

    if (!available)
        return fail_no_modules(node->host.arena, node->kernel, &kernels);
    return flavor_choose(node->host.arena, &node->gpus, &node->settings, node->version, available,
                         ret);
}

const char *node_tool(const struct node *node, const char *name)
{
    return list_lookup(tool, &node->tools, text_equal(path_name(*tool), name), *tool);
}

const char *const *node_environment(const struct node *node)
{
    const struct host *host = &node->host;
    const char *directory = node_library_directory(node);
    struct strings variables = {0};

    for (char **variable = environ; *variable; variable++)
        if (!starts_with(*variable, "LD_LIBRARY_PATH="))
            list_add(host->arena, &variables, *variable);
    if (directory)
        strings_printf(host->arena, &variables,
                       "LD_LIBRARY_PATH=%1$s:%1$s/nvidia/gridd:%2$s/" PRIVATE_LIBRARIES,
                       host_path(host, directory), host_path(host, node->data_directory));
    return variables.items;
}

bool node_has_units(const struct node *node)
{
    return root_has(&node->host, "run/systemd/system") &&
           root_has(&node->host, "usr/lib/systemd/system/nvidia-start.service");
}

bool node_is_persistent(const struct node *node)
{
    return root_has(&node->host, "run/nvidia-persistenced/socket") ||
           root_has(&node->host, "var/run/nvidia-persistenced/socket");
}

bool node_is_guest(const struct node *node)
{
    return strstr(
        host_text(&node->host, path_join(node->host.arena, node->data_directory, NODE_GPUS_NAME)),
        GUEST_ROW);
}

size_t node_served(const struct node *node)
{
    return list_count(gpu, &node->gpus, gpu->use == GPU_SERVED);
}

const char *node_library_directory(const struct node *node)
{
    return list_lookup(library, &node->libraries, library->soname,
                       path_parent(node->host.arena, library->path));
}

struct strings node_unlisted_libraries(const struct node *node)
{
    autoclose int fd = tree_open(node->host.fd, "etc/ld.so.cache", O_RDONLY);
    automapping struct mapping cache = {.data = (const unsigned char *)""};
    struct strings unlisted = {0};

    if (node->traits.own_libraries)
        return unlisted;
    if (fd >= 0)
        mapping_open_whole(&cache, fd, "the linker cache");
    /* Every version of the cache's format holds the libraries' paths as C strings. */
    list_each (library, &node->libraries) {
        if (!library->soname)
            continue;
        const char *ending = arena_printf(node->host.arena, "/%s", library->soname);
        if (!memmem(cache.data, cache.size, ending, strlen(ending) + 1))
            list_add(node->host.arena, &unlisted, library->soname);
    }
    return unlisted;
}
