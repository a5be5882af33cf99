/* The tools that formats place and add their files with. */
#include "base/tree.h"
#include "builtin/builtin.h"
#include "pack/format.h"
#include "recipe/recipes.h"

const char *place_by_role_pairs(struct arena *arena, const struct payload_entry *entry,
                                const char *const *pairs)
{
    for (; pairs[0]; pairs += 2)
        if (text_equal(pairs[0], entry->role))
            return path_join(arena, pairs[1], entry->name);
    return NULL;
}

int packing_add_file(struct packing *packing, const char *role, const char *path, const void *data,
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
