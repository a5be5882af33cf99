#include "recipe/read.h"

struct place read_place(const struct node *node)
{
    struct place place = {.mirror = node_word(node, "mirror")};

    place.path = node_path(node, "path");
    return place;
}

struct place read_snapshot(const struct node *node)
{
    const struct node *snapshot = node_map(node, "snapshot");

    node_allow(snapshot, "mirror path");
    return node_get(node, "snapshot") ? read_place(snapshot) : (struct place){0};
}

struct strings read_patterns(const struct node *map, const char *key)
{
    struct strings patterns = node_strings(map, key);

    list_each (pattern, &patterns)
        if (!pattern_is_valid(*pattern))
            node_fail(node_get(map, key), "\"%s\" is not a POSIX extended regular expression",
                      *pattern);
    return patterns;
}

static void read_mirror(const struct node *node, const char *os_id, struct recipes *recipes)
{
    node_allow(node, "url host_apt");
    struct mirror_recipe mirror = {
        .name = node->key, .url = node_text(node, "url"), .os_id = os_id};

    mirror.host_apt = read_patterns(node, "host_apt");
    RETURN_IF_LISTED(&recipes->mirrors, name, mirror.name);
    list_add(node->document->arena, &recipes->mirrors, mirror);
}

void read_mirrors(const struct node *root, const char *os_id, struct recipes *recipes)
{
    node_each (mirror, node_map(root, "mirrors"))
        read_mirror(mirror, os_id, recipes);
}
