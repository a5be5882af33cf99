#include "oci/registry.h"

#include "archive/writer.h"

static int get_manifest(struct registry *registry, const struct pull *pull, const char *tag,
                        struct oci_blob *ret_blob, const struct value **ret)
{
    if (!TRY(registry_get_manifest(registry, tag, ret_blob, ret)))
        return fail(STATUS_TARGET, "%s has no image %s\nCheck its name and tag.",
                    registry->reference.registry, pull->name);
    if (starts_with(tag, "sha256:") && !text_equal(tag, ret_blob->digest))
        return fail(STATUS_INPUT, "%s sent another manifest than %s", registry->reference.registry,
                    tag);
    if (value_get(*ret, "mediaType"))
        ret_blob->media_type = value_text(*ret, "mediaType");
    return value_status(*ret);
}

static int choose_platform(struct registry *registry, const struct pull *pull,
                           struct oci_blob *blob, const struct value **manifest)
{
    value_each (entry, value_list(*manifest, "manifests")) {
        const struct value *platform = value_map(entry, "platform");
        if (!text_equal(value_optional(value_text, platform, "os"), "linux") ||
            !text_equal(value_optional(value_text, platform, "architecture"), pull->arch->alias))
            continue;
        const char *digest = oci_descriptor_from_value(entry).digest;
        TRY(value_status(entry));
        return get_manifest(registry, pull, digest, blob, manifest);
    }
    return fail(STATUS_TARGET, "%s has no image for linux/%s", pull->name, pull->arch->alias);
}

int oci_find_image(struct registry *registry, const struct pull *pull, struct found_image *ret)
{
    TRY(get_manifest(registry, pull, pull->tag, &ret->blob, &ret->manifest));
    ret->digest = ret->blob.digest;
    return value_get(ret->manifest, "manifests")
               ? choose_platform(registry, pull, &ret->blob, &ret->manifest)
               : 0;
}

int oci_get_blob(struct registry *registry, const struct value *descriptor, int fd,
                 struct oci_blob *ret)
{
    const struct oci_blob blob = oci_descriptor_from_value(descriptor);

    TRY(value_status(descriptor));
    TRY(registry_get_blob(registry, &blob, fd));
    TRY(oci_blob_of_file(registry->arena, blob.media_type, fd, ret));
    return text_equal(ret->digest, blob.digest)
               ? 0
               : fail(STATUS_INPUT, "%s sent other content than %s", registry->reference.registry,
                      blob.digest);
}

static int copy_blob(struct registry *registry, const struct value *descriptor,
                     struct strings *copied, struct writer *writer)
{
    autoclose int fd = TRY(file_temporary());
    struct oci_blob blob;

    if (strings_contain(copied, value_text(descriptor, "digest")))
        return 0;
    TRY(oci_get_blob(registry, descriptor, fd, &blob));
    list_add(registry->arena, copied, blob.digest);
    return oci_layout_add(registry->arena, writer, &blob);
}

int oci_pull(struct registry *registry, const struct pull *pull, int fd, const char **ret_digest)
{
    struct arena *arena = registry->arena;
    autowriter struct writer writer = {0};
    struct strings copied = {0};
    struct found_image found;

    TRY(oci_find_image(registry, pull, &found));
    *ret_digest = found.digest;
    const struct value *manifest = found.manifest;
    const struct oci_blob blob = found.blob;
    json_t *descriptor = oci_descriptor(&blob, NULL);
    json_object_set_new(descriptor, "annotations",
                        json_pack("{ss}", "io.containerd.image.name", pull->name));
    TRY(oci_layout_start(arena, &writer, json_pack("[o]", descriptor), fd, pull->name));
    TRY(oci_layout_add(arena, &writer, &blob));
    TRY(copy_blob(registry, value_map(manifest, "config"), &copied, &writer));
    value_each (layer, value_list(manifest, "layers"))
        TRY(copy_blob(registry, layer, &copied, &writer));
    return writer_finish(&writer);
}
