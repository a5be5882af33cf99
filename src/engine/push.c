#include "engine/push.h"

#include "base/log.h"
#include "verify/verify.h"

#define MANIFEST_MEDIA_TYPE "application/vnd.nvbuild.manifest.v1+json"

struct upload {
    struct artifact artifact;
    struct oci_image image;
    struct strings tags;
};

struct uploads {
    LIST(struct upload *) list;
};

static void uploads_release(struct uploads *uploads)
{
    list_each (upload, &uploads->list)
        artifact_close(&(*upload)->artifact);
}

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
                         &ret->layer));
    ret->layer.title = path_name(artifact->name);
    autojson json_t *manifest = oci_manifest(ret, artifact_annotations(arena, &artifact->manifest));
    ret->manifest = oci_blob_of_json(arena, OCI_MANIFEST, manifest);
    return 0;
}

static int open_upload(struct arena *arena, const char *path, X509 *trusted,
                       struct uploads *uploads)
{
    struct upload *upload = arena_alloc(arena, sizeof(*upload));

    upload->artifact = ARTIFACT_INIT;
    list_add(arena, &uploads->list, upload);
    TRY(verify_open(arena, path, trusted, &upload->artifact));
    upload->tags = artifact_tags(arena, &upload->artifact.manifest);
    upload->image = upload->artifact.image;
    return upload->artifact.container == CONTAINER_OCI
               ? 0
               : wrap_file(arena, &upload->artifact, &upload->image);
}

static int push_tag(struct registry *registry, const struct uploads *uploads, const char *tag,
                    struct push_report *report)
{
    struct arena *arena = registry->arena;
    const struct oci_reference *to = &registry->reference;
    const char *name = arena_printf(report->arena, "%s/%s:%s", to->registry, to->repository, tag);
    struct oci_images images = {0};
    struct push_result result;

    list_each (upload, &uploads->list)
        if (to->tag || strings_contain(&(*upload)->tags, tag))
            list_add(arena, &images.list, &(*upload)->image);
    TRY(oci_push(registry, &images, tag, &result));
    log_line("push", "%s, for %s; %lld blobs uploaded, %lld were there", name,
             strings_join(arena, &result.architectures, " and "), (long long)result.uploaded_blobs,
             (long long)result.skipped_blobs);
    result.digest = arena_strdup(report->arena, result.digest);
    result.architectures =
        text_split(report->arena, strings_join(arena, &result.architectures, " "), " ");
    list_add(report->arena, &report->tags, (struct pushed_tag){name, result});
    return 0;
}

int push_run(struct arena *arena, const struct push_options *options, const struct strings *paths,
             struct push_report *report)
{
    struct registry registry = {
        .arena = arena, .net = options->net, .plain_http = options->plain_http};
    scoped(uploads_release) struct uploads uploads = {0};
    autocertificate X509 *trusted = NULL;
    struct strings tags = {0};

    TRY(oci_reference_parse(arena, options->reference, &registry.reference));
    if (options->certificate)
        TRY(certificate_load(options->certificate, &trusted));
    list_each (path, paths)
        TRY(open_upload(arena, *path, trusted, &uploads));
    list_each (upload, &uploads.list)
        list_each (tag, &(*upload)->tags)
            strings_add_once(arena, &tags, registry.reference.tag ? registry.reference.tag : *tag);
    report->has_begun = true;
    list_each (tag, &tags)
        TRY(push_tag(&registry, &uploads, *tag, report));
    return 0;
}
