/* What the program that takes each format demands of it. */
#include "artifact/payload.h"
#include "artifact/talos.h"
#include "crypto/signature.h"
#include "verify/checks.h"

static void check_verity(struct inspection *inspection)
{
    const struct artifact *artifact = inspection->artifact;
    const struct verity_seal *seal = &artifact->verity;
    X509 *certificate = inspection->certificate;
    const char *fault = NULL;

    if (!seal->root_hash && inspection->manifest->lock.verity &&
        inspection->manifest->signer_sha256)
        fault = "its lock asks for verity, and it has none";
    else if (!seal->root_hash)
        return;
    else if (seal->arch != inspection->manifest->lock.arch)
        fault = "its partitions are of another architecture's types";
    else if (!certificate ||
             !text_equal(seal->certificate_sha256, certificate_fingerprint(certificate).hex))
        fault = "its verity root hash is signed by another key";
    else
        fault = signature_check(certificate, VERITY_HASH, seal->root_hash, strlen(seal->root_hash),
                                seal->signature, seal->signature_size);
    if (fault)
        add_fault(inspection, "signature", artifact->name, "%s", fault);
}

static void check_sysext(struct inspection *inspection)
{
    size_t releases = 0;

    list_each (file, &inspection->manifest->files) {
        releases += starts_with(file->path, EXTENSION_RELEASE_FOLDER "/extension-release.");
        if (!starts_with(file->path, "usr/") || text_equal(file->path, "usr/lib/os-release"))
            add_fault(inspection, "format", file->path, "a system extension cannot have this path");
        if (starts_with(path_name(file->path), "modules."))
            add_fault(inspection, "format", file->path, "it would hide the host's module index");
    }
    if (releases != 1)
        add_fault(inspection, "format", EXTENSION_RELEASE_FOLDER, "it must hold one file");
    if (inspection->artifact->container == CONTAINER_SQUASHFS)
        check_verity(inspection);
}

static void check_talos(struct inspection *inspection)
{
    const struct manifest *manifest = inspection->manifest;

    if (!manifest_find_file(manifest, "manifest.yaml"))
        add_fault(inspection, "format", "manifest.yaml", "it is missing");
    list_each (file, &manifest->files) {
        const char *path = after_prefix(file->path, TALOS_ROOT);
        if (path ? !talos_allows(&manifest->lock, path) : !text_equal(file->path, "manifest.yaml"))
            add_fault(inspection, "format", file->path, "Talos %s does not allow this path",
                      talos_version(inspection->arena, &manifest->lock));
        /* Talos's imager would create it with mode 0700. */
        const char *parent = path_parent(inspection->arena, file->path);
        if (path && !artifact_find(inspection->artifact, parent))
            add_fault(inspection, "format", parent, "the folder is not listed");
    }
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
}

void check_format(struct inspection *inspection)
{
    const struct artifact *artifact = inspection->artifact;
    const struct shape *shape = shape_of(inspection->manifest->format);

    if (!text_equal(shape->metadata_folder, artifact->metadata_folder) ||
        (artifact->container != CONTAINER_FOLDER && artifact->container != shape->container))
        add_fault(inspection, "format", artifact->name, "it is not packed as its format, %s, is",
                  shape->format);
    if (artifact->container == CONTAINER_OCI)
        check_image(inspection);
    if (text_equal(shape->format, "sysext"))
        check_sysext(inspection);
    if (text_equal(shape->format, "talos"))
        check_talos(inspection);
}
