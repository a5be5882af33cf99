#include "oci/registry.h"

static const char *fallback_tag(struct arena *arena, const char *digest)
{
    return text_replace(arena, digest, ":", "-");
}

int referrers_list(struct registry *registry, const char *digest, json_t **ret)
{
    struct oci_blob index = {.text = "{}"};
    const struct value *unused;
    const int has_api = TRY(registry_get_referrers(registry, digest, &index.text));

    if (!has_api)
        TRY(registry_get_manifest(registry, fallback_tag(registry->arena, digest), &index,
                                  &unused));
    autojson json_t *json = json_loads(index.text, 0, NULL);
    json_t *list = json_object_get(json, "manifests");
    *ret = json_is_array(list) ? json_incref(list) : must_allocate(json_array());
    return has_api;
}

static int put_referrer(struct registry *registry, const struct oci_blob *subject,
                        const struct referrer *referrer, json_t *descriptors)
{
    struct arena *arena = registry->arena;
    const struct oci_image image = {
        .config = oci_blob_of_text(arena, "application/vnd.oci.empty.v1+json", "{}"),
        .layers = {oci_blob_of_text(arena, referrer->type, referrer->text)},
        .layer_count = 1};
    autojson json_t *json = oci_manifest(&image, json_incref(referrer->annotations));

    json_set_text(json, "artifactType", referrer->type);
    json_object_set_new(json, "subject", oci_descriptor(subject, NULL));
    const struct oci_blob manifest = oci_blob_of_json(arena, OCI_MANIFEST, json);
    json_t *descriptor = oci_descriptor(&manifest, NULL);
    json_set_text(descriptor, "artifactType", referrer->type);
    json_object_set(descriptor, "annotations", referrer->annotations);
    json_array_append_new(descriptors, descriptor);
    TRY(registry_put_blob(registry, &image.config));
    TRY(registry_put_blob(registry, image.layers));
    return registry_put_manifest(registry, manifest.digest, &manifest);
}

static bool is_listed(const json_t *list, const json_t *descriptor)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_equal(json_object_get(json_array_get(list, i), "digest"),
                       json_object_get(descriptor, "digest")))
            return true;
    return false;
}

/* Where the registry does not keep the list itself. */
static int add_to_list(struct registry *registry, const char *digest, const json_t *added)
{
    autojson json_t *list = NULL;

    if (json_array_size(added) == 0 || TRY(referrers_list(registry, digest, &list)))
        return 0;
    for (size_t i = 0; i < json_array_size(added); i++)
        if (!is_listed(list, json_array_get(added, i)))
            json_array_append(list, json_array_get(added, i));
    autojson json_t *json = oci_index(json_incref(list));
    const struct oci_blob index = oci_blob_of_json(registry->arena, OCI_INDEX, json);
    return registry_put_manifest(registry, fallback_tag(registry->arena, digest), &index);
}

int referrers_attach(struct registry *registry, const struct oci_blob *subject,
                     const struct referrer *referrers, size_t count)
{
    autojson json_t *added = must_allocate(json_array());

    for (size_t i = 0; i < count; i++)
        TRY(put_referrer(registry, subject, &referrers[i], added));
    return add_to_list(registry, subject->digest, added);
}

static int get_referrer(struct registry *registry, const json_t *descriptor,
                        struct oci_blob *ret_blob, const struct value **ret)
{
    const char *digest = json_string_value(json_object_get(descriptor, "digest"));

    if (!digest || !text_has_form(digest, "sha256:[0-9a-f]{64}"))
        return 0;
    return TRY(registry_get_manifest(registry, digest, ret_blob, ret)) &&
           text_equal(ret_blob->digest, digest);
}

static int copy_blob(struct registry *from, struct registry *to, const struct value *descriptor)
{
    autoclose int fd = TRY(file_temporary());
    struct oci_blob blob;

    TRY(oci_get_blob(from, descriptor, fd, &blob));
    return registry_put_blob(to, &blob);
}

int referrers_copy(struct registry *from, struct registry *to, const char *digest)
{
    autojson json_t *added = must_allocate(json_array());
    autojson json_t *offered = NULL;
    autojson json_t *present = NULL;

    TRY(referrers_list(from, digest, &offered));
    TRY(referrers_list(to, digest, &present));
    for (size_t i = 0; i < json_array_size(offered); i++) {
        json_t *descriptor = json_array_get(offered, i);
        const struct value *manifest = NULL;
        struct oci_blob blob;
        if (is_listed(present, descriptor) ||
            !TRY(get_referrer(from, descriptor, &blob, &manifest)) ||
            !value_get(manifest, "config"))
            continue;
        TRY(copy_blob(from, to, value_map(manifest, "config")));
        value_each (layer, value_list(manifest, "layers"))
            TRY(copy_blob(from, to, layer));
        TRY(registry_put_manifest(to, blob.digest, &blob));
        json_array_append(added, descriptor);
    }
    return add_to_list(to, digest, added);
}

int referrer_read(struct registry *registry, const json_t *descriptor, const char **ret)
{
    autobuffer struct buffer text = {0};
    const struct value *manifest = NULL;
    struct oci_blob blob;

    if (!TRY(get_referrer(registry, descriptor, &blob, &manifest)))
        return 0;
    const struct value *layers = value_list(manifest, "layers");
    if (layers->children.count != 1 ||
        value_number(layers->children.items[0], "size") > DOCUMENT_SIZE_LIMIT)
        return 0;
    autoclose int fd = TRY(file_temporary());
    TRY(oci_get_blob(registry, layers->children.items[0], fd, &blob));
    TRY(fd_read_back(fd, blob.digest, DOCUMENT_SIZE_LIMIT, &text));
    *ret = arena_strdup(registry->arena, buffer_text(&text));
    return 1;
}
