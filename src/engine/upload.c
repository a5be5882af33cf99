#include "engine/upload.h"

#include "engine/evidence.h"
#include "verify/verify.h"

#define MANIFEST_MEDIA_TYPE "application/vnd.nvbuild.manifest.v1+json"

/* A file that is no image goes as an OCI artifact: one layer, with its manifest as the config. */
static int wrap_file(struct arena *arena, const struct artifact *artifact, struct oci_image *ret)
{
    automapping struct mapping text = {0};

    if (!artifact->manifest.format->media_type)
        return fail(STATUS_USAGE,
                    "%s is a package, and no registry serves those to apt or dnf\n"
                    "Put it into a repository, as the manual's page on packages shows.",
                    artifact->name);
    if (!artifact_is_file(artifact))
        return fail(STATUS_USAGE, "%s is an unpacked copy\nPush the artifact's own file.",
                    artifact->name);
    TRY(artifact_map_metadata(artifact, MANIFEST_NAME, &text));
    ret->arch = artifact->manifest.lock.arch;
    ret->config = oci_blob_of_text(arena, MANIFEST_MEDIA_TYPE,
                                   arena_strndup(arena, (const char *)text.data, text.size));
    TRY(oci_blob_of_file(arena, artifact->manifest.format->media_type, artifact->file_fd,
                         ret->layers));
    ret->layer_count = 1;
    ret->layers[0].title = path_name(artifact->name);
    autojson json_t *manifest = oci_manifest(ret, artifact_annotations(arena, &artifact->manifest));
    ret->manifest = oci_blob_of_json(arena, OCI_MANIFEST, manifest);
    return 0;
}

int upload_open(struct arena *arena, const char *path, X509 *trusted, struct upload *upload)
{
    *upload = (struct upload){.artifact = ARTIFACT_INIT};
    TRY(verify_open(arena, path, trusted, &upload->artifact));
    upload->image = upload->artifact.image;
    return upload->artifact.container == CONTAINER_OCI
               ? 0
               : wrap_file(arena, &upload->artifact, &upload->image);
}

int upload_send(struct registry *registry, const struct signer *signer,
                const struct push_options *options, struct upload *upload, struct pushed_tag *tag)
{
    const struct oci_image *image = &upload->image;

    for (size_t i = 0; i <= image->layer_count; i++) {
        const struct oci_blob *blob = i < image->layer_count ? &image->layers[i] : &image->config;
        const int uploaded = upload->is_sent ? 0 : registry_put_blob(registry, blob);
        TRY(uploaded);
        tag->uploaded_blobs += uploaded;
        tag->skipped_blobs += !uploaded;
    }
    if (upload->is_sent)
        return 0;
    upload->is_sent = true;
    TRY(registry_put_manifest(registry, image->manifest.digest, &image->manifest));
    if (!signer)
        return 0;
    const int is_signed =
        options->force ? 0
                       : evidence_is_signed(registry, image->manifest.digest, signer->certificate);
    return is_signed != 0 ? is_signed
                          : evidence_attach(registry, signer, options->builder, &upload->artifact,
                                            &image->manifest);
}
