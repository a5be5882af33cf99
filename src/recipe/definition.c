#include "recipe/definition.h"

#define COMMON_KEYS "format version name build artifacts size formats files units"
#define SYSTEM_KEYS                                                                                \
    "kubernetes container_toolkit secure_boot packages kernel_arguments images " RELEASED_PROGRAMS
#define VERSION_PATTERN "v?[0-9]+\\.[0-9]+\\.[0-9]+(-[a-z]+\\.[0-9]+)?"
#define UNIT_PATTERN                                                                               \
    "[A-Za-z0-9_][A-Za-z0-9:_.@-]*\\.(service|socket|timer|path|mount|automount|target|slice)"

enum {
    DEFINITION_VERSION = 2 /* it added `artifacts` */
};

/* Relative to the definition. It must be there, so that a typo does not cost a build. */
static const char *read_host_path(const struct value *map, const char *key)
{
    struct arena *arena = map->document->arena;
    const char *text = value_text(map, key);
    const char *path =
        *text == '/' ? text : path_join(arena, path_parent(arena, map->document->name), text);

    if (access(path, R_OK) < 0)
        value_fail(map, "%s%scannot read %s: %m", key ?: "", key ? ": " : "", path);
    return path;
}

static int64_t read_size(const struct value *value)
{
    const char *text = value_text(value, NULL);

    if (!text_has_form(text, "[1-9][0-9]{0,5} ?[MGTmgt](i?B)?")) {
        value_fail(value, "found \"%s\", expected a size such as 20G", text);
        return 0;
    }
    const int unit = toupper((unsigned char)text[strspn(text, "0123456789 ")]);
    return strtoll(text, NULL, 10) << (unit == 'M' ? 20 : unit == 'G' ? 30 : 40);
}

static void read_file(const struct value *value, const char *path, struct definition *definition)
{
    const char *mode = value_optional(value_text, value, "mode");
    struct defined_file file = {.path = path, .text = value_optional(value_text, value, "text")};
    int64_t bits = 0644;

    file.from = value_optional(read_host_path, value, "from");
    if (!file.text == !file.from)
        value_fail(value, "give either `text` or `from`");
    if (!path_is_plain(path))
        value_fail(value, "expected the path of a file, without . or ..");
    if (mode && (!text_to_number(mode, 8, &bits) || bits > 0777 || !(bits & 0400)))
        value_fail(value, "mode: found \"%s\", expected one such as 0755, from 0400 to 0777", mode);
    file.mode = (mode_t)bits;
    list_add(value->document->arena, &definition->files, file);
}

static void read_unit(const struct value *value, struct definition *definition)
{
    struct arena *arena = value->document->arena;

    value_allow(value, "text from enable");
    if (!text_has_form(value->key, UNIT_PATTERN))
        value_fail(value, "expected a unit's name, such as example.service");
    if (value_get(value, "text") || value_get(value, "from"))
        read_file(value, path_join(arena, "etc/systemd/system", value->key), definition);
    if (!value_get(value, "enable") || value_flag(value, "enable"))
        list_add(arena, &definition->enabled_units, value->key);
}

static void read_kubernetes(const struct value *value, struct definition *definition)
{
    const char *version = value_optional(value_word, value, "version");

    value_allow(value, "version path sha256");
    definition->kubernetes.version = version ? version + (*version == 'v') : NULL;
    definition->kubernetes.directory = value_optional(read_host_path, value, "path");
    definition->kubernetes.hashes = value_map(value, "sha256");
    value_allow(definition->kubernetes.hashes, KUBERNETES_PROGRAMS);
    value_each (hash, definition->kubernetes.hashes)
        value_sha256(hash, NULL);
    if (!version == !definition->kubernetes.directory)
        value_fail(value, "give either a `version` or a `path`");
    if (version && !text_has_form(version, VERSION_PATTERN))
        value_fail(value, "version: found \"%s\", expected a whole one, such as 1.34.3", version);
}

static void read_release(const struct value *value, struct definition *definition)
{
    struct defined_release release = {.name = value->key};

    value_allow(value, "version path sha256");
    const char *version = value_optional(value_word, value, "version");
    release.version = version ? version + (*version == 'v') : NULL;
    release.path = value_optional(read_host_path, value, "path");
    release.sha256 = value_optional(value_sha256, value, "sha256");
    if (!version == !release.path)
        value_fail(value, "give either a `version` or a `path`");
    if (version && !text_has_form(version, VERSION_PATTERN))
        value_fail(value, "version: found \"%s\", expected a whole one, such as 2.1.5", version);
    list_add(value->document->arena, &definition->releases, release);
}

static void read_image(const struct value *value, struct definition *definition)
{
    struct arena *arena = value->document->arena;
    const char *text = value_text(value, NULL), *digest;
    struct defined_image image = {0};
    struct oci_reference *reference = &image.reference;

    if (text_matches(text, "^(\\.\\.?)?/|\\.tar$")) {
        image.path = read_host_path(value, NULL);
    } else if (oci_reference_parse_pinned(arena, text, reference, &digest) < 0) {
        value_fail(value,
                   "found \"%s\", expected a reference such as registry.k8s.io/pause:3.10.1, or "
                   "the path of a .tar",
                   text);
    } else {
        const char *tag = reference->tag ?: "latest";
        /* A pod that names a digest looks for that; any other, for the tag. */
        const bool by_digest = digest && !reference->tag;
        image.name = arena_printf(arena, "%s/%s%c%s", reference->registry, reference->repository,
                                  by_digest ? '@' : ':', by_digest ? digest : tag);
        reference->tag = digest ?: tag;
    }
    list_add(arena, &definition->images, image);
}

static void read_system(const struct value *root, struct definition *definition)
{
    struct arena *arena = root->document->arena;

    value_allow(root, COMMON_KEYS " base " SYSTEM_KEYS);
    value_each (entry, root)
        if (word_in(entry->key, RELEASED_PROGRAMS) && entry->kind != VALUE_NULL)
            read_release(entry, definition);
    value_each (image, value_list(root, "images"))
        read_image(image, definition);
    read_kubernetes(value_map(root, "kubernetes"), definition);
    definition->container_toolkit = value_flag(root, "container_toolkit");
    definition->secure_boot = value_flag(root, "secure_boot");
    value_each (package, value_list(root, "packages"))
        if (ends_with(value_text(package, NULL), ".deb"))
            strings_add_once(arena, &definition->local_packages, read_host_path(package, NULL));
        else
            strings_add_once(arena, &definition->packages, value_word(package, NULL));
    definition->kernel_arguments = value_strings(root, "kernel_arguments");
}

static void read_base(const struct value *root, struct definition *definition)
{
    value_each (entry, root)
        if (word_in(entry->key, SYSTEM_KEYS))
            value_fail(entry, "a `base` takes only the driver, files and units\nAdd this to the "
                              "base, or drop `base`.");
    value_allow(root, COMMON_KEYS " base");
    definition->base = read_host_path(root, "base");
}

static void read_artifact(const struct value *value, struct definition *definition)
{
    struct arena *arena = value->document->arena;
    const char *path = read_host_path(value, NULL);
    struct hash hash = {0};

    if (value_status(value) < 0)
        return;
    autoclose int fd = file_open(path);
    if (fd < 0 || sha256_of_file(fd, path, &hash) < 0)
        value_fail(value, "%s", error_text());
    if (!list_any(other, &definition->artifacts, text_equal(other->sha256, hash.hex)))
        list_add(arena, &definition->artifacts,
                 (struct defined_artifact){path, arena_strdup(arena, hash.hex)});
}

static const char *read_name(const struct value *root)
{
    const char *file = path_name(root->document->name), *dot = strrchr(file, '.');
    const char *stem =
        arena_strndup(root->document->arena, file, dot ? (size_t)(dot - file) : strlen(file));

    return value_get(root, "name") ? value_word(root, "name") : text_is_word(stem) ? stem : "node";
}

int definition_read(struct arena *arena, const char *path, struct definition *ret)
{
    struct definition definition = {.path = path};
    const struct value *root;

    TRY(value_read_yaml(arena, path, &root));
    value_check_format(root, "nvbuild-image", DEFINITION_VERSION);
    (value_get(root, "base") ? read_base : read_system)(root, &definition);
    definition.name = read_name(root);
    definition.options = value_map(root, "build");
    value_each (artifact, value_list(root, "artifacts"))
        read_artifact(artifact, &definition);
    if (definition.artifacts.count > 0 && definition.options->children.count > 0)
        value_fail(definition.options,
                   "`artifacts` are built already\nKeep `artifacts` or `build`.");
    definition.size = value_get(root, "size") ? read_size(value_get(root, "size")) : 0;
    value_each (format, value_list(root, "formats"))
        strings_add_once(arena, &definition.formats, value_choice(format, NULL, "raw qcow2"));
    if (definition.formats.count == 0)
        strings_add(arena, &definition.formats, "raw", "qcow2");
    value_each (file, value_map(root, "files")) {
        value_allow(file, "text from mode");
        read_file(file, file->key + (*file->key == '/'), &definition);
    }
    value_each (unit, value_map(root, "units"))
        read_unit(unit, &definition);
    *ret = definition;
    return value_status(root);
}
