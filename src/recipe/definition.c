#include "recipe/definition.h"

#include <ctype.h>

#include "base/pattern.h"

#define COMMON_KEYS "format version name build size formats files units"
#define UNIT_PATTERN                                                                               \
    "[A-Za-z0-9_][A-Za-z0-9:_.@-]*\\.(service|socket|timer|path|mount|automount|target|slice)"

enum {
    DEFINITION_VERSION = 1
};

/* Relative to the definition. It must be there, so that a typo does not cost a build. */
static const char *read_host_path(const struct node *map, const char *key)
{
    struct arena *arena = map->document->arena;
    const char *text = node_text(map, key);
    const char *path =
        *text == '/' ? text : path_join(arena, path_parent(arena, map->document->name), text);

    if (access(path, R_OK) < 0)
        node_fail(map, "%s: cannot read %s: %m", key, path);
    return path;
}

static int64_t read_size(const struct node *node)
{
    const char *text = node_text(node, NULL);

    if (!text_has_form(text, "[1-9][0-9]{0,5} ?[MGTmgt](i?B)?")) {
        node_fail(node, "found \"%s\", expected a size such as 20G", text);
        return 0;
    }
    const int unit = toupper((unsigned char)text[strspn(text, "0123456789 ")]);
    return strtoll(text, NULL, 10) << (unit == 'M' ? 20 : unit == 'G' ? 30 : 40);
}

static void read_file(const struct node *node, const char *path, struct definition *definition)
{
    const char *mode = node_optional(node_text, node, "mode");
    struct defined_file file = {.path = path, .text = node_optional(node_text, node, "text")};
    int64_t bits = 0644;

    file.from = node_optional(read_host_path, node, "from");
    if (!file.text == !file.from)
        node_fail(node, "give either `text` or `from`");
    if (!path_is_plain(path))
        node_fail(node, "expected the path of a file, without . or ..");
    if (mode && (!text_to_number(mode, 8, &bits) || bits > 0777 || !(bits & 0400)))
        node_fail(node, "mode: found \"%s\", expected one such as 0755, from 0400 to 0777", mode);
    file.mode = (mode_t)bits;
    list_add(node->document->arena, &definition->files, file);
}

static void read_unit(const struct node *node, struct definition *definition)
{
    struct arena *arena = node->document->arena;

    node_allow(node, "text from enable");
    if (!text_has_form(node->key, UNIT_PATTERN))
        node_fail(node, "expected a unit's name, such as example.service");
    if (node_get(node, "text") || node_get(node, "from"))
        read_file(node, path_join(arena, "etc/systemd/system", node->key), definition);
    if (!node_get(node, "enable") || node_flag(node, "enable"))
        list_add(arena, &definition->enabled_units, node->key);
}

static void read_kubernetes(const struct node *node, struct definition *definition)
{
    const char *version = node_optional(node_word, node, "version");

    node_allow(node, "version path sha256");
    definition->kubernetes.version = version ? version + (*version == 'v') : NULL;
    definition->kubernetes.folder = node_optional(read_host_path, node, "path");
    definition->kubernetes.hashes = node_map(node, "sha256");
    node_allow(definition->kubernetes.hashes, KUBERNETES_PROGRAMS);
    node_each (hash, definition->kubernetes.hashes)
        node_sha256(hash, NULL);
    if (!version == !definition->kubernetes.folder)
        node_fail(node, "give either a `version` or a `path`");
    if (version && !text_has_form(version, "v?[0-9]+\\.[0-9]+\\.[0-9]+(-[a-z]+\\.[0-9]+)?"))
        node_fail(node, "version: found \"%s\", expected a whole one, such as 1.34.3", version);
}

static void read_system(const struct node *root, struct definition *definition)
{
    node_allow(root, COMMON_KEYS
               " base kubernetes container_toolkit secure_boot packages kernel_arguments");
    read_kubernetes(node_map(root, "kubernetes"), definition);
    definition->container_toolkit = node_flag(root, "container_toolkit");
    definition->secure_boot = node_flag(root, "secure_boot");
    node_each (package, node_list(root, "packages"))
        strings_add_once(root->document->arena, &definition->packages, node_word(package, NULL));
    definition->kernel_arguments = node_strings(root, "kernel_arguments");
}

static void read_base(const struct node *root, struct definition *definition)
{
    node_each (entry, root)
        if (word_in(entry->key,
                    "kubernetes container_toolkit secure_boot packages kernel_arguments"))
            node_fail(entry, "a `base` takes only the driver, files and units\nAdd this to the "
                             "base, or drop `base`.");
    node_allow(root, COMMON_KEYS " base");
    definition->base = read_host_path(root, "base");
}

static const char *read_name(const struct node *root)
{
    const char *file = path_name(root->document->name), *dot = strrchr(file, '.');
    const char *stem =
        arena_strndup(root->document->arena, file, dot ? (size_t)(dot - file) : strlen(file));

    return node_get(root, "name") ? node_word(root, "name") : text_is_word(stem) ? stem : "node";
}

int definition_read(struct arena *arena, const char *path, struct definition *ret)
{
    autobuffer struct buffer text = {0};
    struct definition definition = {.path = path};
    const struct node *root;

    TRY(file_read(path, DOCUMENT_SIZE_LIMIT, &text));
    TRY(node_parse_yaml(arena, path, text.data, text.size, &root));
    node_check_format(root, "nvbuild-image", DEFINITION_VERSION);
    (node_get(root, "base") ? read_base : read_system)(root, &definition);
    definition.name = read_name(root);
    definition.options = node_map(root, "build");
    definition.size = node_get(root, "size") ? read_size(node_get(root, "size")) : 0;
    node_each (format, node_list(root, "formats"))
        strings_add_once(arena, &definition.formats, node_choice(format, NULL, "raw qcow2"));
    if (definition.formats.count == 0)
        strings_add(arena, &definition.formats, "raw", "qcow2");
    node_each (file, node_map(root, "files")) {
        node_allow(file, "text from mode");
        read_file(file, file->key + (*file->key == '/'), &definition);
    }
    node_each (unit, node_map(root, "units"))
        read_unit(unit, &definition);
    *ret = definition;
    return node_status(root);
}
