#include "engine/build/publish.h"
#include "engine/registry/registry.h"

struct pulled {
    struct oci_image image;
    int config_fd, layout_fd;
    struct artifact artifact;
    struct evidence evidence; /* its members are NULL if there is none */
};

static void pulled_release(struct pulled *pulled)
{
    artifact_close(&pulled->artifact);
    oci_image_close(&pulled->image);
    close_fd(&pulled->config_fd);
    close_fd(&pulled->layout_fd);
}

/* An image comes as the layout that a build writes, and any other artifact as its one layer. */
static int get_file(struct registry *registry, const struct found_image *found, const char *name,
                    struct pulled *pulled)
{
    const struct value *layers = value_list(found->manifest, "layers");
    const char *arch =
        value_optional(value_word, value_map(found->manifest, "annotations"), ANNOTATION_ARCH);
    struct oci_image *image = &pulled->image;

    image->arch = arch ? arch_find(arch) : NULL;
    if (!image->arch || layers->children.count < 1 || layers->children.count > OCI_LAYER_LIMIT)
        return fail(STATUS_INPUT,
                    "%s is not an artifact that nvbuild pushed\nGive a reference as `nvbuild push` "
                    "printed it.",
                    name);
    value_each (layer, layers) {
        autoclose int fd = TRY(file_temporary());
        TRY(oci_get_blob(registry, layer, fd, &image->layers[image->layer_count]));
        image->layers[image->layer_count++].fd = take_fd(&fd);
    }
    if (image->layer_count == 1 && !text_equal(image->layers[0].media_type, OCI_LAYER))
        return image->layers[0].fd;
    pulled->config_fd = TRY(file_temporary());
    pulled->layout_fd = TRY(file_temporary());
    TRY(oci_get_blob(registry, value_map(found->manifest, "config"), pulled->config_fd,
                     &image->config));
    image->manifest = found->blob;
    image->tags = strings_of(registry->arena, "pulled");
    TRY(oci_layout_write(registry->arena, image, pulled->layout_fd, name));
    return pulled->layout_fd;
}

/* By the key that signed the artifact, which verify has compared with the trusted one. */
static int check_evidence(struct registry *registry, const struct pull_options *options,
                          const char *digest, struct pulled *pulled)
{
    automapping struct mapping der = {0};

    TRY(artifact_map_metadata(&pulled->artifact, CERTIFICATE_NAME, &der));
    autocertificate X509 *certificate = der.size > 0 ? certificate_parse(der.data, der.size) : NULL;
    const int found =
        certificate ? evidence_check(registry, digest, certificate, &pulled->evidence) : 0;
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
    const struct manifest *manifest = &pulled->artifact.manifest;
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

int pull_run(struct arena *arena, const struct pull_options *options, struct pull_result *ret)
{
    const char *name = options->registry.reference, *digest;
    struct registry registry = {.arena = arena,
                                .net = options->registry.net,
                                .plain_http = options->registry.plain_http,
                                .only_pulls = true};
    scoped(pulled_release) struct pulled pulled = {
        .config_fd = -1, .layout_fd = -1, .artifact = ARTIFACT_INIT};
    autocertificate X509 *trusted = NULL;
    autooutputs struct outputs outputs = {0};
    struct found_image found;
    struct verdict verdict;

    TRY(oci_reference_parse_pinned(arena, name, &registry.reference, &digest));
    const struct pull pull = {digest ? digest : registry.reference.tag,
                              options->arch ?: arch_host(), name};
    if (!pull.tag)
        return fail(STATUS_USAGE,
                    "%s has neither a tag nor a digest\nGive it as `nvbuild push` printed it.",
                    name);
    if (options->requires_evidence && !options->registry.certificate)
        return fail(STATUS_USAGE, "--require-evidence needs the --cert to check it with");
    TRY(certificate_load(options->registry.certificate, &trusted));
    TRY(outputs_open(arena, options->output, &outputs));
    TRY(oci_find_image(&registry, &pull, &found));
    const int fd = TRY(get_file(&registry, &found, name, &pulled));
    TRY(artifact_open_file(arena, fd, name, file_temporary(), ARTIFACT_FACTS, &pulled.artifact));
    TRY(verify_artifact(arena, &pulled.artifact, trusted, &verdict));
    TRY(verdict_report(&verdict, name));
    const struct arch *arch = pulled.artifact.manifest.lock.arch;
    if (options->arch && options->arch != arch)
        return fail(STATUS_TARGET,
                    "%s is for %s, and --arch says %s\nDrop --arch, or pull another tag.", name,
                    arch->name, options->arch->name);
    TRY(check_evidence(&registry, options, found.blob.digest, &pulled));
    TRY(write_output(&outputs, &pulled, ret));
    ret->digest = found.digest;
    return 0;
}
