/* The tools that formats place and add their files with. */
#include "base/tree.h"
#include "builtin/builtin.h"
#include "pack/packing.h"
#include "recipe/recipes.h"

const char *place_in_directories(struct arena *arena, const struct payload_entry *entry,
                                 const char *const *directories)
{
    return directories[entry->role] ? path_join(arena, directories[entry->role], entry->name)
                                    : NULL;
}

static const char *module_directory(struct arena *arena, const struct lock *lock,
                                    const struct payload_entry *entry)
{
    /* With two flavors, the choice is the node's: depmod and udev must find neither. */
    if (lock->modules == FLAVORS_BOTH)
        return arena_printf(arena, NODE_DATA_DIRECTORY "/modules/%s/%s", entry->kernel,
                            flavors_name(entry->flavor));
    return arena_printf(arena, "%s/%s/updates/nvidia", lock->layout.modules, entry->kernel);
}

const char *place_in_system(struct arena *arena, const struct lock *lock,
                            const struct payload_entry *entry)
{
    if (entry->kernel)
        return path_join(arena, module_directory(arena, lock, entry), entry->name);
    /* Not usr/share/doc, which slim images delete; the license must stay with the files. */
    return place_by_role(
        arena, entry, [ROLE_LICENSE] = "usr/share/licenses/nvidia-driver",
        [ROLE_FIRMWARE] = lock->layout.firmware, [ROLE_LIBRARY] = lock->layout.libraries,
        [ROLE_TOOL] = "usr/bin", [ROLE_AGENT] = "usr/bin", [ROLE_UNIT] = "usr/lib",
        [ROLE_NODE_DATA] = NODE_DATA_DIRECTORY, [ROLE_DATA] = "usr/share", [ROLE_CONFIG] = "etc",
        [ROLE_GPU_TABLE] = "usr/share/nvidia");
}

int packing_add_file(struct packing *packing, enum role role, const char *path, const void *data,
                     size_t size)
{
    const struct payload_entry entry = {
        .role = role,
        .name = path,
        .mode = 0644,
        .source = path_join(packing->arena, "generated", path),
    };

    list_add(packing->arena, &packing->entries, (struct placed_entry){path, entry});
    return tree_write(packing->root_fd, entry.source, data, size);
}

int packing_add_text(struct packing *packing, const char *path, const char *text)
{
    return packing_add_file(packing, ROLE_GLUE, path, text, strlen(text));
}

static const char *relative_target(struct arena *arena, const char *path, const char *to)
{
    const char *climb = "";

    for (size_t length; path[length = strcspn(path, "/")] && strncmp(path, to, length + 1) == 0;) {
        path += length + 1;
        to += length + 1;
    }
    for (; (path = strchr(path, '/')); path++)
        climb = arena_printf(arena, "%s../", climb);
    return arena_printf(arena, "%s%s", climb, to);
}

void packing_add_link(struct packing *packing, const char *path, const char *to)
{
    const struct payload_entry entry = {
        .role = ROLE_GLUE,
        .name = path,
        .mode = 0777,
        .target = relative_target(packing->arena, path, to),
    };
    bool exists = false;

    list_each (placed, &packing->entries) {
        const char *rest = after_prefix(placed->path, to);
        exists |= rest && (!*rest || *rest == '/');
    }
    if (exists)
        list_add(packing->arena, &packing->entries, (struct placed_entry){path, entry});
}

const char *format_template_pairs(struct arena *arena, const char *name, const char *const *pairs)
{
    return recipe_expand_pairs(arena, builtin_find(path_join(arena, "builder/formats", name))->data,
                               pairs);
}
