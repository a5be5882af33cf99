#include "engine/build/publish.h"
#include "engine/registry/registry.h"

struct pulled {
    struct oci_image image;
    int config_fd, layout_fd;
    struct upload upload;     /* its artifact, and what a promotion sends on */
    X509 *signer;             /* the artifact's own certificate, or NULL */
    struct evidence evidence; /* its members are NULL if there is none */
};

#define PULLED_INIT                                                                                \
    ((struct pulled){.config_fd = -1, .layout_fd = -1, .upload.artifact = ARTIFACT_INIT})

static void pulled_release(struct pulled *pulled)
{
    X509_free(pulled->signer);
    artifact_close(&pulled->upload.artifact);
    oci_image_close(&pulled->image);
    close_fd(&pulled->config_fd);
    close_fd(&pulled->layout_fd);
}

static const struct arch *arch_of(const struct value *image)
{
    const char *name = value_optional(value_word, value_map(image, "annotations"), ANNOTATION_ARCH);

    return name ? arch_find(name) : NULL;
}

int check_is_ours(const struct value *image, const char *name)
{
    const size_t layers = value_list(image, "layers")->children.count;

    if (!arch_of(image) || layers < 1 || layers > OCI_LAYER_LIMIT)
        return fail(STATUS_INPUT,
                    "%s is not an artifact that nvbuild pushed\nGive a reference as `nvbuild push` "
                    "printed it.",
                    name);
    return 0;
}

/* An image comes as the layout that a build writes, and any other artifact as its one layer. */
static int get_file(struct registry *registry, const struct found_image *found, const char *name,
                    struct pulled *pulled)
{
    const struct value *layers = value_list(found->manifest, "layers");
    struct oci_image *image = &pulled->image;

    TRY(check_is_ours(found->manifest, name));
    image->arch = arch_of(found->manifest);
    image->manifest = found->blob;
    pulled->config_fd = TRY(file_temporary());
    TRY(oci_get_blob(registry, value_map(found->manifest, "config"), pulled->config_fd,
                     &image->config));
    value_each (layer, layers) {
        autoclose int fd = TRY(file_temporary());
        TRY(oci_get_blob(registry, layer, fd, &image->layers[image->layer_count]));
        image->layers[image->layer_count++].fd = take_fd(&fd);
    }
    if (image->layer_count == 1 && !text_equal(image->layers[0].media_type, OCI_LAYER))
        return image->layers[0].fd;
    pulled->layout_fd = TRY(file_temporary());
    image->tags = strings_of(registry->arena, "pulled");
    TRY(oci_layout_write(registry->arena, image, pulled->layout_fd, name));
    return pulled->layout_fd;
}

/* By the key that signed the artifact, which verify has compared with the trusted one. */
static int check_evidence(struct registry *registry, const struct pull_options *options,
                          const char *digest, struct pulled *pulled)
{
    automapping struct mapping der = {0};

    TRY(artifact_map_metadata(&pulled->upload.artifact, CERTIFICATE_NAME, &der));
    pulled->signer = der.size > 0 ? certificate_parse(der.data, der.size) : NULL;
    const int found =
        pulled->signer ? evidence_check(registry, digest, pulled->signer, &pulled->evidence) : 0;
    if (found == 0 && options->requires_evidence)
        return fail(STATUS_INPUT,
                    "%s has no signature, provenance and SBOM from the key that signed it\n"
                    "Push it with --sign.",
                    options->registry.reference);
    return found;
}

static int add_evidence(struct outputs *outputs, const struct evidence *evidence, const char *name,
                        struct pull_result *result)
{
    struct strings paths = {0};

    TRY(publish_add_text(outputs, name, SBOM_SUFFIX, evidence->sbom, &paths));
    TRY(publish_add_text(outputs, name, ".provenance.json", evidence->provenance, &paths));
    result->sbom = paths.items[0];
    result->provenance = paths.items[1];
    return 0;
}

/* Its name and its tags come from what was verified, and not from the registry. */
static int write_output(struct outputs *outputs, struct pulled *pulled, struct pull_result *result)
{
    struct arena *arena = outputs->arena;
    const struct manifest *manifest = &pulled->upload.artifact.manifest;
    const char *name = publish_name(arena, &manifest->lock, manifest->signer_sha256 != NULL);
    struct output *output;

    TRY(outputs_add(outputs, arena_printf(arena, "%s%s", name, manifest->format->suffix),
                    manifest->format->name, &output));
    pulled->image.tags = artifact_tags(arena, manifest);
    TRY(pulled->layout_fd >= 0
            ? oci_layout_write(arena, &pulled->image, output->file.fd, output->path)
            : extent_copy(extent_of_file(pulled->image.layers[0].fd), output->path,
                          output->file.fd));
    *result = (struct pull_result){.format = output->format,
                                   .path = output->path,
                                   .is_signed = manifest->signer_sha256 != NULL};
    if (pulled->evidence.sbom)
        TRY(add_evidence(outputs, &pulled->evidence, path_name(output->path), result));
    autoclose int earlier_fd = open(output->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct hash earlier = {0};
    if (earlier_fd >= 0)
        sha256_of_file(earlier_fd, output->path, &earlier);
    TRY(outputs_publish(outputs));
    result->is_new = !text_equal(earlier.hex, output->sha256.hex);
    result->sha256 = output->sha256.hex;
    result->size = output->size;
    return 0;
}

static int get_verified(struct registry *registry, const struct pull_options *options,
                        X509 *trusted, const struct found_image *found, struct pulled *pulled)
{
    struct arena *arena = registry->arena;
    struct artifact *artifact = &pulled->upload.artifact;
    const char *name = options->registry.reference;
    struct verdict verdict;

    const int fd = TRY(get_file(registry, found, name, pulled));
    TRY(artifact_open_file(arena, fd, name, file_temporary(), ARTIFACT_FACTS, artifact));
    TRY(verify_artifact(arena, artifact, trusted, &verdict));
    TRY(verdict_report(&verdict, name));
    const struct arch *arch = artifact->manifest.lock.arch;
    if (options->arch && options->arch != arch)
        return fail(STATUS_TARGET,
                    "%s is for %s, and --arch says %s\nDrop --arch, or pull another tag.", name,
                    arch->name, options->arch->name);
    return check_evidence(registry, options, found->blob.digest, pulled);
}

static int prepare(struct arena *arena, const struct pull_options *options,
                   struct registry *registry, struct pull *pull, X509 **trusted)
{
    *pull =
        (struct pull){.arch = options->arch ?: arch_host(), .name = options->registry.reference};
    TRY(registry_open(arena, &options->registry, pull->name, registry, &pull->tag));
    if (!pull->tag && !options->root)
        return fail(STATUS_USAGE,
                    "%s has neither a tag nor a digest\nGive it as `nvbuild push` printed it.",
                    pull->name);
    if (options->requires_evidence && !options->registry.certificate)
        return fail(STATUS_USAGE, "--require-evidence needs the --cert to check it with");
    return certificate_load(options->registry.certificate, trusted);
}

int pull_run(struct arena *arena, const struct pull_options *options, struct pull_result *ret)
{
    scoped(pulled_release) struct pulled pulled = PULLED_INIT;
    autocertificate X509 *trusted = NULL;
    autooutputs struct outputs outputs = {0};
    struct found_image found;
    struct registry registry;
    struct pull pull;

    TRY(prepare(arena, options, &registry, &pull, &trusted));
    TRY(outputs_open(arena, options->output, &outputs));
    if (options->root)
        TRY(catalog_choose(&registry, pull.tag, options, trusted, &pull));
    TRY(oci_find_image(&registry, &pull, &found));
    TRY(get_verified(&registry, options, trusted, &found, &pulled));
    TRY(write_output(&outputs, &pulled, ret));
    ret->digest = found.digest;
    return 0;
}

DEFINE_LIST(pulled_list, struct pulled *);

static void pulled_list_release(struct pulled_list *list)
{
    list_each (pulled, list)
        pulled_release(*pulled);
}

/* A catalog believes what the registry says of a file, so that must be what was verified. */
static int check_description(struct arena *arena, const struct pulled *pulled)
{
    const struct artifact *artifact = &pulled->upload.artifact;
    autojson json_t *image = json_loads(pulled->image.manifest.text, 0, NULL);
    autojson json_t *own = artifact_annotations(arena, &artifact->manifest);
    json_t *said = json_object_get(image, "annotations");
    automapping struct mapping text = {0};

    if (pulled->layout_fd >= 0)
        return 0;
    TRY(artifact_map_metadata(artifact, MANIFEST_NAME, &text));
    /* A later release may write the same lock in another way. */
    json_object_del(own, ANNOTATION_LOCK);
    json_object_del(said, ANNOTATION_LOCK);
    if (json_equal(own, said) &&
        ends_with(pulled->image.config.digest, sha256_of(text.data, text.size).hex))
        return 0;
    return fail(
        STATUS_INPUT,
        "what the registry says of %s is not what that file holds\nPush it again with --force.",
        artifact->name);
}

int promote_run(struct arena *arena, const struct pull_options *options, const char *target,
                struct push_report *report)
{
    scoped(pulled_list_release) struct pulled_list all = {0};
    autocertificate X509 *trusted = NULL;
    struct push_options push = options->registry;
    struct uploads uploads = {0};
    struct registry registry;
    struct found_image found;
    struct tag_state state;
    struct pull pull;

    push.reference = target;
    TRY(oci_reference_parse(arena, target, &(struct oci_reference){0}));
    TRY(prepare(arena, options, &registry, &pull, &trusted));
    TRY(tag_read(&registry, pull.tag, &state));
    if (state.members.count == 0 ||
        (starts_with(pull.tag, "sha256:") && !text_equal(pull.tag, state.digest))) {
        TRY(oci_find_image(&registry, &pull, &found));
        return fail(STATUS_INPUT, "%s is not an artifact that nvbuild pushed", pull.name);
    }
    list_each (member, &state.members) {
        struct pulled *pulled = arena_copy(arena, PULLED_INIT);
        list_add(arena, &all, pulled);
        pull.tag = member->manifest.digest;
        TRY(oci_find_image(&registry, &pull, &found));
        if (TRY(get_verified(&registry, options, trusted, &found, pulled)))
            pulled->upload.voucher = pulled->signer;
        TRY(check_description(arena, pulled));
        log_line("verify", "%s for %s%s", pull.name, member->arch->name,
                 pulled->upload.voucher ? "; its signature, provenance and SBOM hold"
                                        : ", which has no evidence");
        pulled->upload.image = pulled->image;
        list_add(arena, &uploads, &pulled->upload);
    }
    return push_copies(arena, &push, &registry, &uploads, report);
}
