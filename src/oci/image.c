#include "oci/image.h"

#include <sys/stat.h>

#include "archive/writer.h"
#include "base/pattern.h"

struct oci_blob oci_blob_of_text(struct arena *arena, const char *media_type, const char *text)
{
    const char *digest = arena_printf(arena, "sha256:%s", sha256_of(text, strlen(text)).hex);

    return (struct oci_blob){media_type, digest, (int64_t)strlen(text), text, -1, NULL};
}

struct oci_blob oci_blob_of_json(struct arena *arena, const char *media_type, const json_t *value)
{
    return oci_blob_of_text(arena, media_type, json_render(arena, value));
}

int oci_blob_of_file(struct arena *arena, const char *media_type, int fd, struct oci_blob *ret)
{
    struct hash hash;

    TRY(sha256_of_file(fd, "a layer", &hash));
    *ret = (struct oci_blob){
        media_type, arena_printf(arena, "sha256:%s", hash.hex), extent_of_file(fd).size, NULL, fd,
        NULL};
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

static const char *index_text(struct arena *arena, const struct oci_image *image)
{
    json_t *descriptors = json_array();

    list_each (tag, &image->tags) {
        json_t *descriptor = oci_descriptor(&image->manifest, image->arch);
        json_object_set_new(descriptor, "annotations", json_pack("{ss}", OCI_TAG_ANNOTATION, *tag));
        json_array_append_new(descriptors, descriptor);
    }
    autojson json_t *index = oci_index(descriptors);
    return json_render(arena, index);
}

static int add_blob(struct arena *arena, struct writer *writer, const struct oci_blob *blob)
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

    TRY(writer_open(&writer, "none", fd, name, 1));
    TRY(add_text(&writer, "oci-layout", "{\"imageLayoutVersion\": \"1.0.0\"}\n"));
    TRY(add_text(&writer, "index.json", index_text(arena, image)));
    for (size_t i = 0; i < ARRAY_SIZE(directories); i++)
        TRY(writer_add(&writer,
                       &(struct writer_entry){.path = directories[i], .mode = S_IFDIR | 0755}));
    TRY(add_blob(arena, &writer, &image->manifest));
    TRY(add_blob(arena, &writer, &image->config));
    for (size_t i = 0; i < image->layer_count; i++)
        TRY(add_blob(arena, &writer, &image->layers[i]));
    return writer_finish(&writer);
}
