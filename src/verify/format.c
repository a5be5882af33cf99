/* That an artifact is packed as its format says, and as the program that takes it demands. */
#include "oci/tag.h"
#include "verify/checks.h"

/* By the lock as the manifest stores it, which a later nvbuild may not write alike. */
static json_t *expected_annotations(const struct inspection *inspection)
{
    json_t *annotations = artifact_annotations(inspection->arena, inspection->manifest);
    automapping struct mapping text = {0};

    artifact_map_metadata(inspection->artifact, MANIFEST_NAME, &text);
    autojson json_t *stored = json_loadb((const char *)text.data, text.size, 0, NULL);
    const json_t *lock = json_object_get(stored, "lock");
    const char *rendered = lock ? json_render(inspection->arena, lock) : "";
    json_set_text(annotations, ANNOTATION_LOCK, sha256_of(rendered, strlen(rendered)).hex);
    return annotations;
}

/* Both documents are made again from what is signed, so nothing can have been added to them. */
static bool has_own_documents(const struct inspection *inspection, json_t *config)
{
    struct oci_image image = inspection->artifact->image;
    autojson json_t *manifest = json_loads(image.manifest.text, 0, NULL);

    image.config.media_type = OCI_CONFIG;
    for (size_t i = 0; i < image.layer_count; i++)
        image.layers[i].media_type = OCI_LAYER;
    autojson json_t *own_manifest = oci_manifest(&image, expected_annotations(inspection));
    autojson json_t *own_config =
        oci_config(inspection->manifest->lock.arch, json_incref(json_object_get(config, "config")),
                   &inspection->artifact->layer_sha256s);
    return json_equal(manifest, own_manifest) && json_equal(config, own_config);
}

static void check_image(struct inspection *inspection)
{
    const struct oci_image *image = &inspection->artifact->image;
    const struct manifest *manifest = inspection->manifest;
    autojson json_t *config = json_loads(image->config.text, 0, NULL);
    const char *arch = json_string_value(json_object_get(config, "architecture"));

    if (!text_equal(image_config_hash(json_object_get(config, "config")).hex,
                    manifest->image_config_sha256))
        add_fault(inspection, "format", inspection->artifact->name,
                  "its entrypoint or environment is not the one that the manifest vouches for");
    if (!text_equal(arch, manifest->lock.arch->alias) ||
        (image->arch && image->arch != manifest->lock.arch))
        add_fault(inspection, "architecture", inspection->artifact->name,
                  "its platform is not linux/%s", manifest->lock.arch->alias);
    else if (!has_own_documents(inspection, config))
        add_fault(inspection, "format", inspection->artifact->name,
                  "its OCI manifest or configuration is not the one that nvbuild wrote");
}

void check_format(struct inspection *inspection)
{
    const struct artifact *artifact = inspection->artifact;
    const struct format *format = inspection->manifest->format;

    if ((!format->package_file &&
         !text_equal(format->metadata_directory, artifact->metadata_directory)) ||
        (artifact->container != CONTAINER_DIRECTORY && artifact->container != format->container))
        add_fault(inspection, "format", artifact->name, "it is not packed as its format, %s, is",
                  format->name);
    list_each (flaw, &artifact->flaws)
        add_fault(inspection, "files", flaw->path, "%s, unlike what nvbuild writes", flaw->text);
    if (*artifact->control_sha256.hex &&
        !text_equal(artifact->control_sha256.hex, inspection->manifest->control_sha256))
        add_fault(inspection, "format", artifact->name,
                  "its relations or scripts are not those that the manifest vouches for");
    if (artifact->container == CONTAINER_OCI)
        check_image(inspection);
    if (format->verify)
        format->verify(inspection);
}
