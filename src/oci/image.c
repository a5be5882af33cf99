#include "oci/image.h"

#include "archive/reader.h"
#include "archive/writer.h"

struct oci_blob oci_blob_of_text(struct arena *arena, const char *media_type, const char *text)
{
    const char *digest = arena_printf(arena, "sha256:%s", text_hash(text).hex);

    return (struct oci_blob){media_type, digest, (int64_t)strlen(text), text, -1, NULL};
}

struct oci_blob oci_blob_of_json(struct arena *arena, const char *media_type, const json_t *value)
{
    return oci_blob_of_text(arena, media_type, json_render(arena, value));
}

struct oci_blob oci_blob_of_hashed(struct arena *arena, const char *media_type, int fd,
                                   const char *sha256)
{
    const char *digest = arena_printf(arena, "sha256:%s", sha256);

    return (struct oci_blob){media_type, digest, extent_of_file(fd).size, NULL, fd, NULL};
}

int oci_blob_of_file(struct arena *arena, const char *media_type, int fd, struct oci_blob *ret)
{
    struct hash hash;

    TRY(sha256_of_file(fd, "a layer", &hash));
    *ret = oci_blob_of_hashed(arena, media_type, fd, hash.hex);
    return 0;
}

json_t *oci_descriptor(const struct oci_blob *blob, const struct arch *arch)
{
    json_t *platform =
        arch ? json_pack("{ss ss}", "architecture", arch->alias, "os", "linux") : NULL;
    json_t *annotations =
        blob->title ? json_pack("{so}", "org.opencontainers.image.title", json_text(blob->title))
                    : NULL;

    return must_allocate(json_pack("{ss ss sI so* so*}", "mediaType", blob->media_type, "digest",
                                   blob->digest, "size", (json_int_t)blob->size, "platform",
                                   platform, "annotations", annotations));
}

struct oci_blob oci_descriptor_from_value(const struct value *element)
{
    struct oci_blob blob = {.media_type = value_text(element, "mediaType"), .fd = -1};

    blob.digest = value_text(element, "digest");
    blob.size = value_number(element, "size");
    if (!text_has_form(blob.digest, "sha256:[0-9a-f]{64}"))
        value_fail(element, "digest: expected sha256: and 64 hexadecimal digits");
    return blob;
}

void oci_image_close(struct oci_image *image)
{
    while (image->layer_count > 0)
        close_fd(&image->layers[--image->layer_count].fd);
}

json_t *oci_config(const struct arch *arch, json_t *runtime, const struct strings *plain_sha256s)
{
    json_t *ids = json_array(), *history = json_array();

    list_each (sha256, plain_sha256s) {
        json_array_append_new(ids, json_sprintf("sha256:%s", *sha256));
        json_array_append_new(
            history, json_pack("{ss ss}", "created", FIXED_TIME_TEXT, "created_by", "nvbuild"));
    }
    return must_allocate(json_pack("{ss ss ss so* s{ss so} so}", "created", FIXED_TIME_TEXT,
                                   "architecture", arch->alias, "os", "linux", "config", runtime,
                                   "rootfs", "type", "layers", "diff_ids", ids, "history",
                                   history));
}

json_t *oci_manifest(const struct oci_image *image, json_t *annotations)
{
    json_t *layers = json_array();

    for (size_t i = 0; i < image->layer_count; i++)
        json_array_append_new(layers, oci_descriptor(&image->layers[i], NULL));
    return must_allocate(json_pack("{si ss so so so}", "schemaVersion", 2, "mediaType",
                                   OCI_MANIFEST, "config", oci_descriptor(&image->config, NULL),
                                   "layers", layers, "annotations", annotations));
}

json_t *oci_index(json_t *descriptors)
{
    return must_allocate(json_pack("{si ss so}", "schemaVersion", 2, "mediaType", OCI_INDEX,
                                   "manifests", descriptors));
}

static int add_text(struct writer *writer, const char *path, const char *text)
{
    return writer_add(writer,
                      &(struct writer_entry){.path = path, .mode = S_IFREG | 0644, .text = text});
}

int oci_layout_start(struct arena *arena, struct writer *writer, json_t *descriptors, int fd,
                     const char *name)
{
    autojson json_t *index = oci_index(descriptors);

    TRY(writer_open(writer, "none", fd, name, 1));
    TRY(add_text(writer, "oci-layout", "{\"imageLayoutVersion\": \"1.0.0\"}\n"));
    return add_text(writer, "index.json", json_render(arena, index));
}

static json_t *tagged_descriptors(const struct oci_image *image)
{
    json_t *descriptors = json_array();

    list_each (tag, &image->tags) {
        json_t *descriptor = oci_descriptor(&image->manifest, image->arch);
        json_object_set_new(descriptor, "annotations", json_pack("{ss}", OCI_TAG_ANNOTATION, *tag));
        json_array_append_new(descriptors, descriptor);
    }
    return descriptors;
}

int oci_layout_add(struct arena *arena, struct writer *writer, const struct oci_blob *blob)
{
    return writer_add(
        writer, &(struct writer_entry){
                    .path = path_join(arena, "blobs", text_replace(arena, blob->digest, ":", "/")),
                    .mode = S_IFREG | 0644,
                    .text = blob->text,
                    .content = {blob->fd, 0, blob->size},
                });
}

int oci_layout_write(struct arena *arena, const struct oci_image *image, int fd, const char *name)
{
    static const char *const directories[] = {"blobs", "blobs/sha256"};
    autowriter struct writer writer = {0};

    TRY(oci_layout_start(arena, &writer, tagged_descriptors(image), fd, name));
    for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
        TRY(writer_add(&writer,
                       &(struct writer_entry){.path = directories[i], .mode = S_IFDIR | 0755}));
    TRY(oci_layout_add(arena, &writer, &image->manifest));
    TRY(oci_layout_add(arena, &writer, &image->config));
    for (size_t i = 0; i < image->layer_count; i++)
        TRY(oci_layout_add(arena, &writer, &image->layers[i]));
    return writer_finish(&writer);
}

/* Reading a layout, which other tools may have copied, unpacked or packed again. */

enum {
    MEMBER_LIMIT = 64
};

struct layout_source {
    struct arena *arena;
    const char *name;
    int fd; /* borrowed: the directory, or the tar */
};

bool oci_layout_detect(int fd)
{
    autoreader struct reader reader = {0};

    if (S_ISDIR(fd_mode(fd)))
        return faccessat(fd, "oci-layout", F_OK, 0) == 0;
    if (reader_open_fd(&reader, READER_TAR, "", fd, 0) < 0)
        return false;
    while (reader_next(&reader) > 0)
        if (*reader.path)
            return word_in(reader.path, "oci-layout index.json blobs") ||
                   starts_with(reader.path, "blobs/");
    return false;
}

#define fail_lacking(source, path)                                                                 \
    fail(STATUS_INPUT, "%s is damaged: it lacks %s", (source)->name, path)

/* It checks every name, and seeks past all content but the one that is wanted. */
static int unpack_member(const struct layout_source *source, const char *path)
{
    autoreader struct reader reader = {0};
    struct strings members = {0};
    autoclose int fd = -1;

    TRY(reader_open_fd(&reader, READER_TAR, source->name, source->fd, 0));
    while (TRY(reader_next(&reader))) {
        if (archive_entry_filetype(reader.entry) == AE_IFDIR)
            continue;
        /* Of two members with one name, other tools might take the other. */
        const bool repeated = strings_contain(&members, reader.path);
        if (repeated || members.count == MEMBER_LIMIT)
            return fail(STATUS_INPUT, "%s is not an image of nvbuild: it has %s", source->name,
                        repeated ? "a file twice" : "too many files");
        /* With a manifest.json, runtimes would load that in place of the index. */
        if (archive_entry_filetype(reader.entry) != AE_IFREG ||
            archive_entry_hardlink(reader.entry) ||
            !text_has_form(reader.path, "oci-layout|index\\.json|blobs/sha256/[0-9a-f]{64}"))
            return fail(STATUS_INPUT, "%s is not an image of nvbuild: it has %s", source->name,
                        reader.path);
        list_add(source->arena, &members, arena_strdup(source->arena, reader.path));
        if (!text_equal(reader.path, path))
            continue;
        fd = TRY(file_temporary());
        TRY(reader_copy(&reader, fd, "a temporary file"));
        lseek(fd, 0, SEEK_SET);
    }
    return fd >= 0 ? take_fd(&fd) : fail_lacking(source, path);
}

/* Returns a private copy, which cannot change once it is checked. */
static int open_member(const struct layout_source *source, const char *path)
{
    if (!S_ISDIR(fd_mode(source->fd)))
        return unpack_member(source, path);
    autoclose int fd = tree_open_file(source->fd, path, O_RDONLY);
    return fd >= 0 ? fd_snapshot(fd, path) : fail_lacking(source, path);
}

static int open_blob(const struct layout_source *source, const struct oci_blob *blob)
{
    const char *path =
        path_join(source->arena, "blobs", text_replace(source->arena, blob->digest, ":", "/"));
    autoclose int fd = TRY(open_member(source, path));
    struct oci_blob found;

    TRY(oci_blob_of_file(source->arena, "", fd, &found));
    if (!text_equal(found.digest, blob->digest) || found.size != blob->size)
        return fail(STATUS_INPUT, "%s is damaged: %s does not match its digest", source->name,
                    path);
    return take_fd(&fd);
}

/* Takes over the descriptor, which may be a failure. */
static int read_document(const struct layout_source *source, int opened, const char *label,
                         const char **ret_text, const struct value **ret)
{
    const char *name = arena_printf(source->arena, "%s: %s", source->name, label);
    autobuffer struct buffer text = {0};
    autoclose int fd = TRY(opened);

    TRY(fd_read_back(fd, name, DOCUMENT_SIZE_LIMIT, &text));
    *ret_text = arena_strdup(source->arena, buffer_text(&text));
    return value_parse_json(source->arena, name, buffer_text(&text), text.size, ret);
}

static int read_index(const struct layout_source *source, struct oci_image *image)
{
    const struct value *index;
    const char *text;

    TRY(read_document(source, open_member(source, "index.json"), "index.json", &text, &index));
    /* Runtimes match keys in any case, and act on some that a copy of ours never has. */
    value_allow(index, "schemaVersion mediaType manifests");
    value_each (entry, value_list(index, "manifests")) {
        value_allow(entry, "mediaType digest size platform annotations");
        value_allow(value_map(entry, "annotations"), OCI_TAG_ANNOTATION);
        value_allow(value_map(entry, "platform"), "architecture os");
        value_choice(entry, "mediaType", OCI_MANIFEST);
        const struct oci_blob blob = oci_descriptor_from_value(entry);
        const char *tag =
            value_optional(value_text, value_map(entry, "annotations"), OCI_TAG_ANNOTATION);
        const char *arch = value_optional(value_text, value_map(entry, "platform"), "architecture");
        if (image->manifest.digest && !text_equal(image->manifest.digest, blob.digest))
            value_fail(entry, "it holds several images; copy one out with skopeo");
        image->manifest = blob;
        image->arch = arch ? arch_find(arch) : NULL;
        strings_add(source->arena, &image->tags, tag);
    }
    if (!image->manifest.digest)
        value_fail(index, "it names no OCI image manifest");
    return value_status(index);
}

int oci_layout_read(struct arena *arena, int fd, const char *name, size_t last_layers,
                    struct oci_image *ret)
{
    const struct layout_source source = {arena, name, fd};
    const struct value *manifest, *config;

    *ret = (struct oci_image){0};
    TRY(read_index(&source, ret));
    TRY(read_document(&source, open_blob(&source, &ret->manifest), "the image manifest",
                      &ret->manifest.text, &manifest));
    ret->config = oci_descriptor_from_value(value_map(manifest, "config"));
    value_each (layer, value_list(manifest, "layers")) {
        if (ret->layer_count == OCI_LAYER_LIMIT)
            value_fail(manifest, "an image of nvbuild has at most %d layers", OCI_LAYER_LIMIT);
        else
            ret->layers[ret->layer_count++] = oci_descriptor_from_value(layer);
    }
    TRY(value_status(manifest));
    TRY(read_document(&source, open_blob(&source, &ret->config), "the image's configuration",
                      &ret->config.text, &config));
    for (size_t i = ret->layer_count - MIN(ret->layer_count, last_layers); i < ret->layer_count;
         i++)
        TRY(ret->layers[i].fd = open_blob(&source, &ret->layers[i]));
    return 0;
}
