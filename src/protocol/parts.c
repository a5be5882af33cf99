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
    list_each (modules, &ids->modules)
        if (text_equal(modules->kernel, kernel))
            return modules->id;
    return NULL;
}

const char *build_id_of(struct arena *arena, const char *driver, const char *modules)
{
    const char *text = arena_printf(arena, "%s %s", driver, modules);

    return arena_strdup(arena, sha256_of(text, strlen(text)).hex);
}

const char *short_id(struct arena *arena, const char *id, const char *signer)
{
    return arena_printf(arena, "%.8s%.4s", id, signer ? signer : "0000");
}
