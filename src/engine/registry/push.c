#include "engine/registry/registry.h"

/* An artifact on its way to a registry. */

/* A file that is no image goes as an OCI artifact: one layer, with its manifest as the config. */
static int wrap_file(struct arena *arena, const struct artifact *artifact, struct oci_image *ret)
{
    automapping struct mapping text = {0};

    if (!artifact->manifest.format->media_type)
        return fail(STATUS_USAGE,
                    "%s is a package, and no registry serves those to apt or dnf\n"
                    "Add it to a repository with `nvbuild publish`.",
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

/* Verifies a private copy. The caller closes the artifact, also after a failure. */
static int upload_open(struct arena *arena, const char *path, X509 *trusted, struct upload *upload)
{
    *upload = (struct upload){.artifact = ARTIFACT_INIT};
    TRY(verify_open(arena, path, trusted, &upload->artifact));
    lock_warn_of_sharing(&upload->artifact.manifest.lock);
    upload->image = upload->artifact.image;
    return upload->image.layer_count > 0 ? 0 : wrap_file(arena, &upload->artifact, &upload->image);
}

/* Puts it there by its digest, with its evidence if there is a signer. Adds to the tag's counts. */
static int upload_send(struct registry *registry, struct registry *origin,
                       const struct signer *signer, const struct push_options *options,
                       struct upload *upload, struct pushed_tag *tag)
{
    const struct oci_image *image = &upload->image;

    for (size_t i = 0; i <= image->layer_count; i++) {
        const struct oci_blob *blob = i < image->layer_count ? &image->layers[i] : &image->config;
        const int uploaded = TRY(upload->is_sent ? 0 : registry_put_blob(registry, blob));
        tag->uploaded_blobs += uploaded;
        tag->skipped_blobs += !uploaded;
    }
    if (upload->is_sent)
        return 0;
    upload->is_sent = true;
    TRY(registry_put_manifest(registry, image->manifest.digest, &image->manifest));
    if (origin)
        return referrers_copy(origin, registry, image->manifest.digest);
    if (!signer)
        return 0;
    const int is_signed =
        options->force ? 0
                       : evidence_is_signed(registry, image->manifest.digest, signer->certificate);
    return is_signed != 0 ? is_signed
                          : evidence_attach(registry, signer, options->builder, &upload->artifact,
                                            &image->manifest);
}

enum tag_purpose {
    TAG_WANTED,
    TAG_BRANCH, /* it follows a branch's releases, where the registry lets tags move */
    TAG_ADDED,  /* beside a tag that the user named; it takes no other build's place */
    TAG_BUILD,  /* with the build's id, so that it stays when all others have moved on */
};

struct tag_plan {
    const char *tag;
    enum tag_purpose purpose;
    LIST(struct upload *) uploads;
    struct pushed_tag result; /* with no digest, the tag was left out */
};

struct push {
    struct arena *arena;
    const struct push_options *options;
    struct registry registry;
    X509 *trusted;
    struct signer own_signer;
    const struct signer *signer; /* NULL unless it signs */
    struct registry *origin;     /* that the uploads are copied from, or NULL */
    struct uploads uploads;
    LIST(struct tag_plan) plans;
};

static void push_release(struct push *push)
{
    list_each (upload, &push->uploads)
        artifact_close(&(*upload)->artifact);
    signer_release(&push->own_signer);
    X509_free(push->trusted);
}

static int open_one(struct push *push, const char *path)
{
    struct upload *upload = arena_alloc(push->arena, sizeof(*upload));

    list_add(push->arena, &push->uploads, upload);
    TRY(upload_open(push->arena, path, push->trusted, upload));
    const char *signer = upload->artifact.manifest.signer_sha256;
    upload->voucher = push->signer ? push->signer->certificate : NULL;
    if (push->signer && !text_equal(signer, certificate_fingerprint(push->signer->certificate).hex))
        return fail(STATUS_INPUT,
                    "--sign takes the key that signed the modules, and %s is %s\n"
                    "Name that key with --key, or run `nvbuild sign` first.",
                    path, signer ? "signed by another" : "unsigned");
    return 0;
}

static void plan_tag(struct push *push, const char *tag, enum tag_purpose purpose, bool is_extra,
                     struct upload *upload)
{
    const struct oci_reference *to = &push->registry.reference;
    struct tag_plan *plan = list_find(other, &push->plans, text_equal(other->tag, tag));

    if (!plan) {
        const char *name = arena_printf(push->arena, "%s/%s:%s", to->registry, to->repository, tag);
        list_add(push->arena, &push->plans,
                 (struct tag_plan){tag, purpose, .result = {name, .is_extra = is_extra}});
        plan = &push->plans.items[push->plans.count - 1];
    }
    if (!list_any(other, &plan->uploads, *other == upload))
        list_add(push->arena, &plan->uploads, upload);
}

static void plan_tags(struct push *push)
{
    const char *named = push->registry.reference.tag;

    list_each (upload, &push->uploads) {
        const struct manifest *manifest = &(*upload)->artifact.manifest;
        const struct strings exact = artifact_version_tags(push->arena, manifest);
        strings_each (tag, artifact_tags(push->arena, manifest))
            plan_tag(push, named ?: tag,
                     named || strings_contain(&exact, tag) ? TAG_WANTED : TAG_BRANCH, false,
                     *upload);
    }
    list_each (upload, &push->uploads)
        strings_each (tag, artifact_version_tags(push->arena, &(*upload)->artifact.manifest))
            plan_tag(push, tag, named ? TAG_ADDED : TAG_WANTED, true, *upload);
    list_each (upload, &push->uploads) {
        const char *own = artifact_build_tag(push->arena, &(*upload)->artifact.manifest);
        if (own)
            plan_tag(push, own, TAG_BUILD, true, *upload);
    }
}

/* Anybody who may push can copy annotations, so with --sign they count only under a signature. */
static int is_equal_build(struct push *push, const struct tag_member *member,
                          const struct upload *upload)
{
    const struct identity own = manifest_identity(&upload->artifact.manifest),
                          other = member_identity(push->arena, member);
    struct tag_state alone = {0};

    tag_add(push->arena, &alone, &upload->image.manifest);
    if (!own.build_id || !text_equal(own.build_id, other.build_id) ||
        !text_equal(own.signer, other.signer) ||
        !text_equal(alone.members.items[0].kind, member->kind))
        return 0;
    return upload->voucher
               ? evidence_is_signed(&push->registry, member->manifest.digest, upload->voucher)
               : 1;
}

/* What the tag is to name: each upload or its equal, and the other architectures of its kind. */
static int merge(struct push *push, const struct tag_plan *plan, const struct tag_state *before,
                 struct tag_state *ret)
{
    *ret = (struct tag_state){0};
    list_each (upload, &plan->uploads) {
        const struct tag_member *present = tag_find(before, (*upload)->image.arch);
        const int stays =
            TRY(present && !push->options->force ? is_equal_build(push, present, *upload) : 0);
        if (!tag_add(push->arena, ret, stays ? &present->manifest : &(*upload)->image.manifest))
            return fail(STATUS_USAGE,
                        "these artifacts cannot share the tag %s\nA tag takes one for each "
                        "architecture, all of one format, driver and OS.",
                        plan->tag);
    }
    list_each (member, &before->members)
        tag_add(push->arena, ret, &member->manifest);
    return 0;
}

static bool has_manifest(const struct tag_state *state, const char *digest)
{
    return list_any(member, &state->members, text_equal(member->manifest.digest, digest));
}

static int refuse_other_signer(struct push *push, const struct tag_plan *plan,
                               const struct tag_state *before, const struct tag_state *after)
{
    list_each (member, &before->members) {
        const struct identity identity = member_identity(push->arena, member);
        const char *signer = identity.signer;
        if (has_manifest(after, member->manifest.digest))
            continue;
        if (!identity.build_id)
            return fail(
                STATUS_INPUT,
                "%s does not say who signed it, as nvbuild 0.1.0 or another tool pushed it\n"
                "To replace it, pass --force. No tag has moved.",
                plan->result.reference);
        list_each (upload, &plan->uploads) {
            const char *own = (*upload)->artifact.manifest.signer_sha256;
            if (!signer || text_equal(own, signer))
                continue;
            if (!own)
                return fail(STATUS_INPUT,
                            "%s has signed modules, and this would replace it with unsigned ones\n"
                            "Run `nvbuild sign` first, or pass --force. No tag has moved.",
                            plan->result.reference);
            return fail(STATUS_INPUT,
                        "%s is signed by the certificate %.16s, and this build by another, %.16s\n"
                        "Check --key. To change keys, pass --force. No tag has moved.",
                        plan->result.reference, signer, own);
        }
    }
    if (list_any(upload, &plan->uploads, !(*upload)->voucher) &&
        TRY(evidence_is_signed(&push->registry, before->digest, NULL)))
        return fail(STATUS_INPUT,
                    "%s was pushed with --sign, and this would leave it with no signature\n"
                    "%s --sign, or pass --force. No tag has moved.",
                    plan->result.reference, push->origin ? "Push the source with" : "Pass");
    return 0;
}

/* The driver that the tag has, if that is newer than the one to be pushed. */
static const char *newer_version(const struct push *push, const struct tag_plan *plan,
                                 const struct tag_state *before)
{
    const char *own = plan->uploads.items[0]->artifact.manifest.lock.driver_version;

    list_each (member, &before->members) {
        const char *version = member_version(push->arena, member);
        if (version && version_compare(version, own) > 0)
            return version;
    }
    return NULL;
}

/* Returns 1 if the tag is to be written, or 0 to leave it out. */
static int check_tag(struct push *push, const struct tag_plan *plan, struct tag_state *ret_after)
{
    struct tag_state before;

    TRY(tag_read(&push->registry, plan->tag, &before));
    TRY(merge(push, plan, &before, ret_after));
    if (!before.digest || push->options->force ||
        text_equal(tag_top(push->arena, ret_after).digest, before.digest))
        return 1;
    const bool replaces =
        before.members.count == 0 ||
        list_any(member, &before.members, !has_manifest(ret_after, member->manifest.digest));
    if (plan->purpose == TAG_ADDED && replaces) {
        log_note("%s names another build, and stays; push without a tag to move it",
                 plan->result.reference);
        return 0;
    }
    const char *newer = plan->purpose == TAG_BRANCH ? newer_version(push, plan, &before) : NULL;
    if (newer) {
        log_note("%s names the newer driver %s, and stays; --force moves it back",
                 plan->result.reference, newer);
        return 0;
    }
    TRY(refuse_other_signer(push, plan, &before, ret_after));
    return 1;
}

/* A signature on an index vouches for all its members, so each must have one already. */
static int sign_index(struct push *push, const struct tag_plan *plan, const struct tag_state *state,
                      const struct oci_blob *index)
{
    const X509 *certificate = push->signer->certificate;
    int is_signed = evidence_is_signed(&push->registry, index->digest, certificate);

    if (is_signed != 0)
        return is_signed;
    list_each (member, &state->members) {
        is_signed = TRY(evidence_is_signed(&push->registry, member->manifest.digest, certificate));
        if (!is_signed) {
            log_warning("%s has no signature until its image for %s is pushed with this key too",
                        plan->result.reference, member->arch->name);
            return 0;
        }
    }
    TRY(registry_put_manifest(&push->registry, index->digest, index));
    return evidence_sign(&push->registry, push->signer, index);
}

/* An index that the origin has too brings its signature, and any other would need the key. */
static int copy_index_evidence(struct push *push, const struct tag_plan *plan,
                               const struct oci_blob *index)
{
    const X509 *voucher = plan->uploads.items[0]->voucher;

    TRY(registry_put_manifest(&push->registry, index->digest, index));
    TRY(referrers_copy(push->origin, &push->registry, index->digest));
    if (voucher && !TRY(evidence_is_signed(&push->registry, index->digest, voucher)))
        log_warning("each image of %s keeps its evidence, but their index is new, and unsigned",
                    plan->result.reference);
    return 0;
}

static int send_uploads(struct push *push, struct tag_plan *plan, const struct tag_state *after)
{
    list_each (upload, &plan->uploads)
        if (has_manifest(after, (*upload)->image.manifest.digest))
            TRY(upload_send(&push->registry, push->origin, push->signer, push->options, *upload,
                            &plan->result));
    return 0;
}

static int write_tag(struct push *push, struct tag_plan *plan)
{
    struct pushed_tag *result = &plan->result;
    struct tag_state before, after;

    /* Again after the uploads, so that little time passes between reading and writing it. */
    TRY(tag_read(&push->registry, plan->tag, &before));
    TRY(merge(push, plan, &before, &after));
    const struct oci_blob top = tag_top(push->arena, &after);
    if (push->signer && after.members.count > 1)
        TRY(sign_index(push, plan, &after, &top));
    if (push->origin && after.members.count > 1)
        TRY(copy_index_evidence(push, plan, &top));
    result->is_unchanged = text_equal(top.digest, before.digest);
    const int status =
        result->is_unchanged ? 0 : registry_put_manifest(&push->registry, plan->tag, &top);
    if (status == -STATUS_OTHER && before.digest && plan->purpose != TAG_WANTED) {
        log_warning("%s stays at %s: %s", result->reference, before.digest,
                    error_summary(push->arena));
        return 0;
    }
    TRY(status);
    result->digest = top.digest;
    result->replaced = result->is_unchanged ? NULL : before.digest;
    list_each (member, &after.members)
        list_add(push->arena, &result->architectures, member->arch->name);
    if (result->is_unchanged)
        log_line("push", "%s has this build already", result->reference);
    else
        log_line("push", "%s, for %s; %lld blobs uploaded, %lld were there%s%s", result->reference,
                 strings_join(push->arena, &result->architectures, " and "),
                 (long long)result->uploaded_blobs, (long long)result->skipped_blobs,
                 result->replaced ? "; replaced " : "", result->replaced ?: "");
    return 0;
}

/* Every refusal comes before the first upload, and every upload before the first tag moves. */
static int write_tags(struct push *push)
{
    struct tag_state *states = arena_alloc(push->arena, push->plans.count * sizeof(*states));

    for (size_t i = 0; i < push->plans.count; i++)
        if (!TRY(check_tag(push, &push->plans.items[i], &states[i])))
            push->plans.items[i].uploads.count = 0;
    for (size_t i = 0; i < push->plans.count; i++)
        TRY(send_uploads(push, &push->plans.items[i], &states[i]));
    /* The branch's tag never leads to a build that has no tag of its own. */
    for (int wanted = 1; wanted >= 0; wanted--)
        list_each (plan, &push->plans)
            if (plan->uploads.count > 0 && (plan->purpose == TAG_WANTED) == wanted)
                TRY(write_tag(push, plan));
    return 0;
}

static void report_tags(const struct push *push, struct push_report *report)
{
    struct arena *arena = report->arena;

    list_each (plan, &push->plans) {
        struct pushed_tag tag = plan->result;
        if (!tag.digest || plan->purpose == TAG_BUILD)
            continue;
        tag.reference = arena_strdup(arena, tag.reference);
        tag.digest = arena_strdup(arena, tag.digest);
        tag.replaced = tag.replaced ? arena_strdup(arena, tag.replaced) : NULL;
        tag.architectures = text_split(arena, strings_join(arena, &tag.architectures, " "), " ");
        list_add(arena, &report->tags, tag);
    }
}

static int push_uploads(struct push *push, struct push_report *report)
{
    plan_tags(push);
    report->has_begun = true;
    const int status = push->uploads.count > 0 ? write_tags(push) : 0;
    report_tags(push, report);
    return status;
}

int push_copies(struct arena *arena, const struct push_options *options, struct registry *origin,
                const struct uploads *uploads, struct push_report *report)
{
    struct push push = {
        .arena = arena,
        .options = options,
        .registry = {.arena = arena, .net = options->net, .plain_http = options->plain_http},
        .origin = origin,
        .uploads = *uploads};

    TRY(oci_reference_parse(arena, options->reference, &push.registry.reference));
    return push_uploads(&push, report);
}

int push_run(struct arena *arena, const struct push_options *options, const struct signer *signer,
             const struct strings *paths, struct push_report *report)
{
    scoped(push_release) struct push push = {
        .arena = arena,
        .options = options,
        .registry = {.arena = arena, .net = options->net, .plain_http = options->plain_http},
        .signer = options->signs ? signer : NULL,
    };

    TRY(oci_reference_parse(arena, options->reference, &push.registry.reference));
    TRY(certificate_load(options->certificate, &push.trusted));
    if (options->signs && !signer) {
        TRY(signing_load(arena, &options->signing, NULL, &push.own_signer));
        push.signer = &push.own_signer;
    }
    list_each (path, paths)
        TRY(open_one(&push, *path));
    return push_uploads(&push, report);
}
