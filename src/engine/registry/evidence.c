#include "engine/registry/registry.h"

#include "engine/build/publish.h"

#define ANNOTATION_PREDICATE "dev.sigstore.bundle.predicateType"

/* Anybody who may push can add referrers, so only this many of a kind are read. */
enum {
    CANDIDATE_LIMIT = 16
};

/* The caller frees the annotations, also after a failure. */
static int make_referrer(const struct registry *registry, const struct signer *signer,
                         const struct oci_blob *subject, const char *type, json_t *predicate,
                         struct referrer *ret)
{
    const struct statement statement = {
        path_join(registry->arena, registry->reference.registry, registry->reference.repository),
        after_prefix(subject->digest, "sha256:"), type, predicate};

    ret->type = BUNDLE_MEDIA_TYPE;
    ret->annotations = must_allocate(json_pack(
        "{ss ss ss}", "dev.sigstore.bundle.content", "dsse-envelope", ANNOTATION_PREDICATE, type,
        ANNOTATION_SIGNER, certificate_fingerprint(signer->certificate).hex));
    return bundle_make(registry->arena, signer, &statement, &ret->text);
}

struct attachments {
    struct referrer signature, provenance, sbom;
};

static void attachments_release(struct attachments *attachments)
{
    json_decref(attachments->signature.annotations);
    json_decref(attachments->provenance.annotations);
    json_decref(attachments->sbom.annotations);
}

int evidence_attach(struct registry *registry, const struct signer *signer, const char *builder,
                    const struct artifact *artifact, const struct oci_blob *manifest)
{
    struct arena *arena = registry->arena;
    const struct manifest *own = &artifact->manifest;
    struct subject subject = {
        .lock = &own->lock,
        .driver = artifact,
        .identity = manifest_identity(own),
        .name =
            arena_printf(arena, "%s%s", publish_name(arena, &own->lock, true), own->format->suffix),
        .sha256 = after_prefix(manifest->digest, "sha256:"),
    };
    scoped(attachments_release) struct attachments made = {0};
    struct hash hash;

    if (artifact_is_file(artifact)) {
        TRY(sha256_of_file(artifact->file_fd, artifact->name, &hash));
        subject.sha256 = hash.hex;
    }
    autojson json_t *nothing = must_allocate(json_object());
    autojson json_t *sbom = sbom_make(arena, &subject);
    autojson json_t *provenance = provenance_make(arena, &subject, signer->certificate, builder);
    TRY(make_referrer(registry, signer, manifest, PREDICATE_SBOM, sbom, &made.sbom));
    TRY(make_referrer(registry, signer, manifest, PREDICATE_PROVENANCE, provenance,
                      &made.provenance));
    TRY(make_referrer(registry, signer, manifest, PREDICATE_SIGNATURE, nothing, &made.signature));
    /* Scanners look for the plain SBOM. The signature comes last, so it stands for all of them. */
    const struct referrer all[] = {{"application/spdx+json", json_render(arena, sbom), nothing},
                                   made.sbom,
                                   made.provenance,
                                   made.signature};
    return referrers_attach(registry, manifest, all, ARRAY_SIZE(all));
}

int evidence_sign(struct registry *registry, const struct signer *signer,
                  const struct oci_blob *index)
{
    scoped(attachments_release) struct attachments made = {0};
    autojson json_t *nothing = must_allocate(json_object());

    TRY(make_referrer(registry, signer, index, PREDICATE_SIGNATURE, nothing, &made.signature));
    return referrers_attach(registry, index, &made.signature, 1);
}

struct search {
    struct registry *registry;
    const char *digest;
    const X509 *certificate;
    const json_t *descriptors;
    const char *bundle; /* the one that holds */
    const char *fault;  /* of the last that claimed to and does not, or NULL */
};

static bool claims(const struct search *search, json_t *descriptor, const char *type)
{
    const char *said_type, *signer;

    return json_unpack(descriptor, "{s{ss ss}}", "annotations", ANNOTATION_PREDICATE, &said_type,
                       ANNOTATION_SIGNER, &signer) == 0 &&
           text_equal(said_type, type) &&
           (!search->certificate ||
            text_equal(signer, certificate_fingerprint(search->certificate).hex));
}

/* Returns 1 if it found one that holds. */
static int find_bundle(struct search *search, const char *type)
{
    size_t tried = 0;

    for (size_t i = 0; i < json_array_size(search->descriptors) && tried < CANDIDATE_LIMIT; i++) {
        json_t *descriptor = json_array_get(search->descriptors, i);
        if (!claims(search, descriptor, type))
            continue;
        if (!search->certificate)
            return 1;
        tried++;
        const int found = referrer_read(search->registry, descriptor, &search->bundle);
        if (found < 0 && found != -STATUS_INPUT)
            return found;
        search->fault = found > 0 ? bundle_check(search->bundle, search->certificate, type,
                                                 after_prefix(search->digest, "sha256:"))
                                  : "the registry lists it, and does not have it whole";
        if (!search->fault)
            return 1;
    }
    return 0;
}

int evidence_is_signed(struct registry *registry, const char *digest, const X509 *certificate)
{
    autojson json_t *descriptors = NULL;

    TRY(referrers_list(registry, digest, &descriptors));
    return find_bundle(&(struct search){registry, digest, certificate, descriptors, NULL, NULL},
                       PREDICATE_SIGNATURE);
}

int evidence_check(struct registry *registry, const char *digest, const X509 *certificate,
                   struct evidence *ret)
{
    const char *unused, *lacking = NULL;
    const struct {
        const char *title, *type, **text;
    } parts[] = {{"signature", PREDICATE_SIGNATURE, &unused},
                 {"provenance", PREDICATE_PROVENANCE, &ret->provenance},
                 {"SBOM", PREDICATE_SBOM, &ret->sbom}};
    autojson json_t *descriptors = NULL;
    bool has_any = false;

    TRY(referrers_list(registry, digest, &descriptors));
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        struct search search = {registry, digest, certificate, descriptors, NULL, NULL};
        const int found = TRY(find_bundle(&search, parts[i].type));
        autojson json_t *predicate = found ? bundle_predicate(search.bundle) : NULL;
        has_any |= found || search.fault;
        if (predicate)
            *parts[i].text = json_render(registry->arena, predicate);
        else if (!lacking)
            lacking = arena_printf(registry->arena, "the %s of %s does not hold: %s",
                                   parts[i].title, digest, search.fault ?: "it is missing");
    }
    if (has_any && lacking)
        return fail(STATUS_INPUT, "%s\nNothing was written. Push it again with --sign --force.",
                    lacking);
    return has_any;
}

int evidence_check_disk(struct arena *arena, const char *path, const X509 *trusted,
                        struct verdict *verdict, const char **ret_signer, const char **ret_driver)
{
    const char *bundle_path = arena_printf(arena, "%s" BUNDLE_SUFFIX, path), *fault;
    autobuffer struct buffer bundle = {0};
    autoclose int fd = TRY(file_open(path));
    struct hash hash;

    if (access(bundle_path, F_OK) < 0)
        return fail(STATUS_INPUT,
                    "%s is a disk image, and has no signature beside it\nA signed build writes %s. "
                    "`nvbuild test` checks an image by booting it.",
                    path, path_name(bundle_path));
    TRY(file_read(bundle_path, DOCUMENT_SIZE_LIMIT, &bundle));
    TRY(sha256_of_file(fd, path, &hash));
    autojson json_t *provenance = bundle_predicate(buffer_text(&bundle));
    autocertificate X509 *own = provenance_certificate(provenance);
    const X509 *certificate = trusted ?: own;
    fault = certificate
                ? bundle_check(buffer_text(&bundle), certificate, PREDICATE_PROVENANCE, hash.hex)
                : "it is not one that nvbuild wrote, or is damaged";
    if (fault)
        list_add(arena, &verdict->faults,
                 (struct fault){.check = "signature", .path = bundle_path, .message = fault});
    *ret_signer = certificate ? certificate_subject(arena, certificate) : NULL;
    *ret_driver = provenance_driver(arena, provenance);
    return 0;
}
