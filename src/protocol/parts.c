#include "protocol/parts.h"

#include "base/hash.h"
#include "protocol/node_files.h"

const char *const part_names[] = {"whole", "driver", "modules", "meta", "agent", "release", NULL};

enum part_kind part_of_file(enum role role, const char *path)
{
    switch (role) {
    case ROLE_MODULE:
    case ROLE_METADATA:
    case ROLE_GLUE:
        return PART_MODULES;
    case ROLE_NODE_DATA:
        return text_equal(path_name(path), NODE_INDEX_NAME) ? PART_MODULES : PART_AGENT;
    case ROLE_AGENT:
    case ROLE_UNIT:
    case ROLE_RUNTIME_LIBRARY:
    case ROLE_RUNTIME_TOOL:
    case ROLE_RUNTIME_LICENSE:
        return PART_AGENT;
    default:
        return PART_DRIVER;
    }
}

const char *path_in_package(const char *path)
{
    const char *below = after_prefix(path, STORE_DIRECTORY "/");
    const char *slash = below ? strchr(below, '/') : NULL;

    return slash ? slash + 1 : NULL;
}

const char *part_ids_modules(const struct part_ids *ids, const char *kernel)
{
    return list_lookup(modules, &ids->modules, text_equal(modules->kernel, kernel), modules->id);
}

const char *build_id_of(struct arena *arena, const char *driver, const char *modules)
{
    return text_id(arena, arena_printf(arena, "%s %s", driver, modules));
}

const char *short_id(struct arena *arena, const char *id, const char *signer)
{
    return arena_printf(arena, "%.8s%.4s", id, signer ?: "0000");
}

/* What a file of an artifact is for. */

const char *const role_names[ROLE_COUNT + 1] = {
    [ROLE_NONE] = "none",
    [ROLE_MODULE] = "module",
    [ROLE_FIRMWARE] = "firmware",
    [ROLE_LIBRARY] = "library",
    [ROLE_TOOL] = "tool",
    [ROLE_DATA] = "data",
    [ROLE_CONFIG] = "config",
    [ROLE_LICENSE] = "license",
    [ROLE_GPU_TABLE] = "gpu-table",
    [ROLE_AGENT] = "agent",
    [ROLE_UNIT] = "unit",
    [ROLE_NODE_DATA] = "node-data",
    [ROLE_METADATA] = "metadata",
    [ROLE_GLUE] = "glue",
    [ROLE_RUNTIME_LIBRARY] = "runtime-library",
    [ROLE_RUNTIME_TOOL] = "runtime-tool",
    [ROLE_RUNTIME_LICENSE] = "runtime-license",
};

/* Which kinds of the driver's modules something has or needs. */

static const char *const names[] = {
    [FLAVORS_OPEN] = "open", [FLAVORS_PROPRIETARY] = "proprietary", [FLAVORS_BOTH] = "both", NULL};

const char *flavors_name(enum flavors flavors)
{
    return names[flavors];
}

enum flavors flavors_named(const char *name)
{
    return (enum flavors)(FLAVORS_OPEN + name_index(names + FLAVORS_OPEN, name));
}

enum flavors flavors_next(enum flavors set, enum flavors after)
{
    for (unsigned bit = after ? after << 1 : FLAVORS_OPEN; bit < FLAVORS_BOTH; bit <<= 1)
        if (set & bit)
            return (enum flavors)bit;
    return FLAVORS_UNSET;
}
