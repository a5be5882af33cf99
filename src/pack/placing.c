/* The tools that formats place and add their files with. */
#include "archive/squashfs.h"
#include "pack/packing.h"
#include "protocol/offer.h"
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

    if (list_any(placed, &packing->entries, path_is_within(placed->path, to)))
        list_add(packing->arena, &packing->entries, (struct placed_entry){path, entry});
}

const char *format_template_pairs(struct arena *arena, const char *name, const char *const *pairs)
{
    return recipe_expand_pairs(arena, builtin_find(path_join(arena, "builder/formats", name))->data,
                               pairs);
}

/* From placed entries to a tar, and to an OCI image. */

int packing_write_entry(const struct packing *packing, const struct placed_entry *placed,
                        struct writer *writer)
{
    const struct payload_entry *entry = &placed->entry;
    struct writer_entry stored = {
        .path = placed->path, .mode = payload_mode(entry), .target = entry->target};
    autoclose int fd = -1;

    if (entry->source) {
        fd = TRY(tree_open_file(packing->root_fd, entry->source, O_RDONLY));
        stored.content = extent_of_file(fd);
    }
    if (packing->format->add_attributes)
        packing->format->add_attributes(packing->lock, &stored);
    return writer_add(writer, &stored);
}

int packing_write_tar(const struct packing *packing, const char *compression, int fd,
                      const char *name, struct hash *ret_plain)
{
    autodigest struct digest plain = {0};
    autowriter struct writer writer = {0};

    TRY(writer_open(&writer, compression, fd, name, packing->job->threads));
    digest_start(&plain);
    writer.plain = ret_plain ? &plain : NULL;
    list_each (placed, &packing->entries) {
        log_progress("pack", "%s", placed->path);
        TRY(packing_write_entry(packing, placed, &writer));
    }
    TRY(writer_finish(&writer));
    if (ret_plain)
        *ret_plain = digest_result(&plain);
    return 0;
}

struct packing packing_manifest_first(const struct packing *packing)
{
    const char *manifest = packing_metadata_path(packing, MANIFEST_NAME);
    struct packing ordered = *packing;

    memset(&ordered.entries, 0, sizeof(ordered.entries));
    /* dpkg needs the directories first. tar makes them, and would lose their times if it came back.
     */
    for (int leads = 1; leads >= 0; leads--)
        list_each (placed, &packing->entries)
            if (leads == (packing->package.name ? path_is_within(manifest, placed->path)
                                                : text_equal(manifest, placed->path)))
                list_add(packing->arena, &ordered.entries, *placed);
    return ordered;
}

int packing_write_tarball(const struct packing *packing, int fd, const char *name)
{
    const struct packing ordered = packing_manifest_first(packing);

    return packing_write_tar(&ordered, "long zstd", fd, name, NULL);
}

static bool is_in_layer(const struct placed_entry *placed, enum part_kind layer)
{
    if (!placed->entry.source && !placed->entry.target)
        return false;
    if (placed->entry.role == ROLE_METADATA)
        return layer == PART_META;
    return part_of_file(placed->entry.role, placed->path) == layer;
}

/* The layer's files, and the directories above them. */
static struct packing layer_of(const struct packing *packing, enum part_kind layer)
{
    struct packing part = *packing;

    memset(&part.entries, 0, sizeof(part.entries));
    list_each (placed, &packing->entries)
        if (list_any(other, &packing->entries,
                     is_in_layer(other, layer) && path_is_within(other->path, placed->path)))
            list_add(packing->arena, &part.entries, *placed);
    return part;
}

/* `ret` gets the file's descriptor. */
static int write_layer(const struct packing *layer, const char *name, struct oci_blob *ret,
                       struct hash *ret_plain)
{
    autoclose int fd = TRY(tree_create(layer->root_fd, "layer"));

    TRY(packing_write_tar(layer, "gzip", fd, name, ret_plain));
    TRY(oci_blob_of_file(layer->arena, OCI_LAYER, fd, ret));
    ret->fd = take_fd(&fd);
    return 0;
}

static int make_layer_key(const struct packing *layer, const char **ret)
{
    struct manifest_files files = {0};
    autobuffer struct buffer text = {0};

    list_each (placed, &layer->entries)
        TRY(packing_describe(layer, placed, &files));
    buffer_printf(&text, "%s\n", layer->manifest.packers);
    list_each (file, &files)
        buffer_printf(&text, "%s %o %s %s\n", text_hash(file->path).hex, file->mode,
                      file->sha256 ?: "", file->target ? text_hash(file->target).hex : "");
    *ret = cache_key(layer->arena, "layer", buffer_text(&text));
    return 0;
}

/* write_layer() for the driver's, which is the same for every kernel and key. */
static int reuse_layer(const struct packing *layer, const char *name, struct oci_blob *ret,
                       struct hash *ret_plain)
{
    const struct cache *cache = layer->job->cache;
    const struct value *known = NULL;
    const char *key = NULL;
    struct hash packed;

    TRY(make_layer_key(layer, &key));
    if (TRY(cache_recall_json(layer->arena, cache, key, &known)) &&
        TRY(cache_has(cache, value_sha256(known, "packed"), "a layer"))) {
        const char *sha256 = value_sha256(known, "packed");
        const int fd = TRY(cache_open_blob(cache, sha256, "a layer"));
        *ret = oci_blob_of_hashed(layer->arena, OCI_LAYER, fd, sha256);
        snprintf(ret_plain->hex, sizeof(ret_plain->hex), "%s", value_sha256(known, "plain"));
        return 0;
    }
    TRY(write_layer(layer, name, ret, ret_plain));
    TRY(cache_adopt(cache, layer->root_fd, "layer", &packed));
    autojson json_t *made =
        must_allocate(json_pack("{ss ss}", "packed", packed.hex, "plain", ret_plain->hex));
    return cache_remember_json(cache, key, made);
}

/*
 * A layer for each part, so a registry has each once, and one for the manifest, which can then be
 * read there by itself. gzip, as every runtime reads it.
 */
int packing_write_image(const struct packing *packing, int fd, const char *name)
{
    static const enum part_kind layers[OCI_LAYER_LIMIT] = {PART_DRIVER, PART_AGENT, PART_MODULES,
                                                           PART_META};
    struct arena *arena = packing->arena;
    scoped(oci_image_close) struct oci_image image = {
        .arch = packing->lock->arch, .tags = artifact_tags(arena, &packing->manifest)};
    struct strings plain_sha256s = {0};

    for (size_t i = 0; i < ARRAY_SIZE(layers); i++) {
        const struct packing layer = layer_of(packing, layers[i]);
        struct hash plain;
        struct oci_blob *blob = &image.layers[image.layer_count++];
        blob->fd = -1;
        TRY(layers[i] == PART_DRIVER && packing->job->cache
                ? reuse_layer(&layer, name, blob, &plain)
                : write_layer(&layer, name, blob, &plain));
        list_add(arena, &plain_sha256s, arena_strdup(arena, plain.hex));
    }
    autojson json_t *config =
        oci_config(image.arch, json_loads(packing->format->image_config, 0, NULL), &plain_sha256s);
    image.config = oci_blob_of_json(arena, OCI_CONFIG, config);
    autojson json_t *manifest =
        oci_manifest(&image, artifact_annotations(arena, &packing->manifest));
    image.manifest = oci_blob_of_json(arena, OCI_MANIFEST, manifest);
    return oci_layout_write(arena, &image, fd, name);
}

/* glibc's ld.so.cache. ldconfig makes one only for its own architecture, and signs its version. */

struct cache_header {
    char magic[20];
    uint32_t count, strings_size;
    uint8_t byte_order, padding[3];
    uint32_t extension_offset, unused[3];
};

struct cache_entry {
    int32_t flags;
    uint32_t name, path, os_version; /* the first two are offsets from the file's start */
    uint64_t capabilities;
};

enum {
    LITTLE_ENDIAN_ORDER = 2,
    FLAGS_X86_64 = 0x0303,
    FLAGS_AARCH64 = 0x0a03
};

/* The loader's binary search expects this: descending, with digits after all else and by value. */
static int compare_names(const void *left, const void *right)
{
    const char *a = *(const char *const *)right, *b = *(const char *const *)left;

    while (*a || *b) {
        bool a_digit = isdigit((unsigned char)*a), b_digit = isdigit((unsigned char)*b);
        char *a_end, *b_end;
        if (a_digit != b_digit)
            return a_digit ? 1 : -1;
        if (!a_digit && *a != *b)
            return *a - *b;
        unsigned long x = strtoul(a_digit ? a : "", &a_end, 10),
                      y = strtoul(b_digit ? b : "", &b_end, 10);
        if (x != y)
            return x < y ? -1 : 1;
        a = a_digit ? a_end : a + 1;
        b = b_digit ? b_end : b + 1;
    }
    return 0;
}

static struct strings library_names(const struct packing *packing, const char *directory)
{
    struct strings names = {0};

    list_each (placed, &packing->entries) {
        const struct payload_entry *entry = &placed->entry;
        if (!text_equal(path_parent(packing->arena, placed->path), directory))
            continue;
        if (entry->soname)
            strings_add_once(packing->arena, &names, entry->soname);
        else if (entry->role == ROLE_RUNTIME_LIBRARY || ends_with(entry->name, ".so"))
            strings_add_once(packing->arena, &names, entry->name);
    }
    list_sort(&names, compare_names);
    return names;
}

int packing_add_loader_cache(struct packing *packing, const char *root, const char *directory)
{
    struct arena *arena = packing->arena;
    const struct strings names =
        library_names(packing, arena_printf(arena, "%s%s", root, directory));
    struct cache_header header = {.count = (uint32_t)names.count,
                                  .byte_order = LITTLE_ENDIAN_ORDER};
    const size_t strings_start = sizeof(header) + names.count * sizeof(struct cache_entry);
    autobuffer struct buffer strings = {0};
    autobuffer struct buffer cache = {0};

    buffer_append(&cache, &header, sizeof(header));
    list_each (name, &names) {
        const char *path = arena_printf(arena, "/%s/%s", directory, *name);
        const struct cache_entry entry = {
            .flags = text_equal(packing->lock->arch->name, "x86_64") ? FLAGS_X86_64 : FLAGS_AARCH64,
            .name = (uint32_t)(strings_start + strings.size + strlen(path) - strlen(*name)),
            .path = (uint32_t)(strings_start + strings.size),
        };
        buffer_append(&cache, &entry, sizeof(entry));
        buffer_append(&strings, path, strlen(path) + 1);
    }
    buffer_append(&cache, buffer_text(&strings), strings.size);
    memcpy(header.magic, "glibc-ld.so.cache1.1", sizeof(header.magic));
    header.strings_size = (uint32_t)strings.size;
    memcpy(cache.data, &header, sizeof(header));
    TRY(packing_add_text(packing, arena_printf(arena, "%setc/ld.so.conf", root),
                         arena_printf(arena, "/%s\n", directory)));
    return packing_add_file(packing, ROLE_GLUE, arena_printf(arena, "%setc/ld.so.cache", root),
                            cache.data, cache.size);
}

const char *package_offer(const struct packing *packing)
{
    const struct manifest *manifest = &packing->manifest;
    autobuffer struct buffer table = {0};

    if (!manifest->part.kernel)
        return NULL;
    list_each (placed, &packing->entries)
        if (ends_with(placed->path, NODE_DATA_DIRECTORY "/" NODE_GPUS_NAME))
            tree_read(packing->root_fd, placed->entry.source, DOCUMENT_SIZE_LIMIT, &table);
    return offer_render(packing->arena, &(struct offer){.version = manifest->lock.driver_version,
                                                        .kernel = manifest->part.kernel,
                                                        .flavors = manifest->lock.modules,
                                                        .signer = manifest->signer_sha256,
                                                        .source = manifest->ids.source,
                                                        .variant = manifest->ids.variant,
                                                        .driver = manifest->ids.driver,
                                                        .gpu_table = buffer_text(&table)});
}

int deploy_by_unpacking(const struct artifact *artifact, int root_fd)
{
    static const enum file_type types[] = {
        [CONTAINER_TAR] = FILE_TAR, [CONTAINER_DEB] = FILE_DEB, [CONTAINER_RPM] = FILE_RPM};

    return extract_package(types[artifact->container], artifact->file_fd, artifact->name, root_fd,
                           NULL);
}
