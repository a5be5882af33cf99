/* A registry as a catalog. Nothing here is verified, and no payload is downloaded. */
#include "engine/registry/registry.h"

#include "import/import.h"
#include "installer/sysroot.h"

bool is_reference(struct arena *arena, const char *text)
{
    struct oci_reference reference;
    const char *digest;

    /* A mistyped file name must not reach Docker Hub, so it has to name its registry. */
    return access(text, F_OK) < 0 &&
           text_matches(text, "^([a-z]+://)?(localhost|[^./][^/]*[.:][^/]*)/") &&
           oci_reference_parse_pinned(arena, text, &reference, &digest) == 0 &&
           (reference.tag || digest);
}

int registry_open(struct arena *arena, const struct push_options *options, const char *reference,
                  struct registry *ret, const char **ret_name)
{
    *ret = (struct registry){
        .arena = arena, .net = options->net, .plain_http = options->plain_http, .only_pulls = true};
    TRY(oci_reference_parse_pinned(arena, reference, &ret->reference, ret_name));
    if (!*ret_name)
        *ret_name = ret->reference.tag;
    return 0;
}

/* A file's configuration is its manifest, and an image has that in its last layer. */
static const struct value *manifest_holder(const struct value *image)
{
    const struct value *config = value_map(image, "config"), *layers = value_list(image, "layers");

    if (text_equal(value_optional(value_text, config, "mediaType"), MANIFEST_MEDIA_TYPE) ||
        layers->children.count == 0)
        return config;
    return layers->children.items[layers->children.count - 1];
}

static int read_manifest(struct registry *registry, const struct value *image, const char *name,
                         struct manifest *ret)
{
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    autoclose int fd = TRY(file_temporary());
    autobuffer struct buffer text = {0};
    struct oci_blob blob;

    TRY(oci_get_blob(registry, manifest_holder(image), fd, &blob));
    if (text_equal(blob.media_type, MANIFEST_MEDIA_TYPE)) {
        TRY(fd_read_back(fd, name, DOCUMENT_SIZE_LIMIT, &text));
        return manifest_parse(registry->arena, name, buffer_text(&text), text.size, ret);
    }
    TRY(artifact_open_file(registry->arena, fd, name, file_temporary(), ARTIFACT_METADATA,
                           &artifact));
    *ret = artifact.manifest;
    return 0;
}

int catalog_inspect(struct arena *arena, const struct pull_options *options, const char *reference,
                    struct manifest *ret, const char **ret_digest)
{
    struct pull pull = {.arch = options->arch ?: arch_host(), .name = reference};
    struct registry registry;
    struct found_image found;

    TRY(registry_open(arena, &options->registry, reference, &registry, &pull.tag));
    TRY(oci_find_image(&registry, &pull, &found));
    TRY(check_is_ours(found.manifest, reference));
    *ret_digest = found.digest;
    return read_manifest(&registry, found.manifest, reference, ret);
}

static int add_member(struct registry *registry, const char *tag, const struct tag_member *member,
                      struct stocked_builds *builds)
{
    struct arena *arena = registry->arena;
    struct stocked_build *known =
        list_find(build, builds, text_equal(build->digest, member->manifest.digest));
    const struct strings kind = text_split(arena, member->kind, " ");
    struct stocked_build build = {.digest = member->manifest.digest,
                                  .tags = strings_of(arena, tag),
                                  .arch = member->arch,
                                  .identity = member_identity(arena, member)};

    if (known)
        list_add(arena, &known->tags, tag);
    if (known || kind.count != 3 || !text_has_form(member->kind, "[ -~]*"))
        return 0;
    build.format = kind.items[0];
    build.driver = kind.items[1];
    build.os = kind.items[2];
    TRY(value_parse_json(arena, tag, member->manifest.text, strlen(member->manifest.text),
                         &build.image));
    value_each (layer, value_list(build.image, "layers"))
        build.size += MIN(value_number(layer, "size"), INT64_MAX / DOCUMENT_VALUE_LIMIT);
    list_add(arena, builds, build);
    return 0;
}

static int compare_builds(const void *left, const void *right)
{
    const struct stocked_build *a = left, *b = right;

    return version_compare(a->driver, b->driver)
               ?: version_compare(a->tags.items[0], b->tags.items[0])
                      ?: strcmp(a->arch->name, b->arch->name);
}

/* `only` is a tag, or NULL for all. */
static int read_builds(struct registry *registry, const char *only, struct stocked_builds *ret)
{
    struct strings tags = strings_of(registry->arena, only);

    *ret = (struct stocked_builds){0};
    if (!only)
        TRY(registry_list_tags(registry, &tags));
    strings_sort(&tags);
    list_each (tag, &tags) {
        struct tag_state state;
        /* Those that start so list evidence. */
        if (!only && (starts_with(*tag, "sha256-") || !text_has_form(*tag, "[A-Za-z0-9._-]+")))
            continue;
        log_progress("list", "%s", *tag);
        TRY(tag_read(registry, *tag, &state));
        list_each (member, &state.members)
            TRY(add_member(registry, *tag, member, ret));
    }
    list_sort(ret, compare_builds);
    return 0;
}

static bool is_asked_for(const struct stocked_build *build, const struct request *request)
{
    autoarena struct arena arena = {0};

    return (!request->arch || request->arch == build->arch) &&
           (!request->driver ||
            version_has_prefix(build->driver, text_before(&arena, request->driver, "-"))) &&
           (!request->os || text_equal(build->os, request->os) ||
            (!strchr(request->os, ':') && starts_with(build->os, request->os) &&
             build->os[strlen(request->os)] == ':')) &&
           (request->formats.count == 0 ||
            list_any(format, &request->formats, text_equal((*format)->name, build->format)));
}

/* It leaves out one that is damaged, or that has its manifest only among its payload. */
static int complete(struct registry *registry, struct stocked_build *build)
{
    struct manifest manifest;

    if (value_number(manifest_holder(build->image), "size") > DOCUMENT_SIZE_LIMIT)
        return 0;
    const int result = read_manifest(registry, build->image, build->tags.items[0], &manifest);
    if (result == 0)
        build->manifest = arena_copy(registry->arena, manifest);
    else if (result == -STATUS_INPUT)
        log_warning("%s", error_summary(registry->arena));
    return result == -STATUS_INPUT ? 0 : result;
}

static bool serves(const struct stocked_build *build, const char *wanted)
{
    return build->manifest && list_any(kernel, &build->manifest->lock.kernels,
                                       kernel_matches(wanted, kernel->release, kernel->version));
}

int catalog_list(struct arena *arena, const struct push_options *options,
                 const struct request *request, struct stocked_builds *ret)
{
    struct registry registry;
    const char *only;

    TRY(registry_open(arena, options, options->reference, &registry, &only));
    TRY(read_builds(&registry, only, ret));
    list_keep(build, ret, is_asked_for(build, request));
    list_each (build, ret)
        TRY(complete(&registry, build));
    list_keep(build, ret,
              request->kernels.count == 0 ||
                  list_any(kernel, &request->kernels, serves(build, *kernel)));
    return 0;
}

/* Choosing for a root. */

static bool fits(const struct stocked_build *build, const struct request *request)
{
    const struct lock *lock = build->manifest ? &build->manifest->lock : NULL;
    autoarena struct arena arena = {0};

    return lock && text_equal(lock_edition(&arena, lock), edition_in(&arena, request->driver)) &&
           (!request->modules || request->modules == lock->modules) &&
           (!request->profile || request->profile == lock->profile) &&
           !list_any(kernel, &request->kernels, !manifest_find_kernel(build->manifest, *kernel));
}

/* A later build takes over all tags but that with the id. NULL if it has only that. */
static const char *moving_tag(struct arena *arena, const struct stocked_build *build)
{
    const char *own = artifact_build_tag(arena, build->manifest);

    return list_lookup(tag, &build->tags, !text_equal(*tag, own), *tag);
}

static int format_rank(const char *name)
{
    int rank = 0;

    while (all_formats[rank] && !text_equal(all_formats[rank]->name, name))
        rank++;
    return rank;
}

/* Of two that fit, and have one driver. Returns <0, 0 or >0. */
static int compare_fits(struct arena *arena, const struct stocked_build *a,
                        const struct stocked_build *b)
{
    return (moving_tag(arena, a) != NULL) - (moving_tag(arena, b) != NULL)
               ?: format_rank(b->format) - format_rank(a->format);
}

static bool is_other_variant(const struct manifest *a, const struct manifest *b)
{
    return !text_equal(a->ids.variant ?: a->build_id, b->ids.variant ?: b->build_id) ||
           !text_equal(a->signer_sha256, b->signer_sha256);
}

static int read_root(struct arena *arena, const char *path, struct request *request)
{
    const bool names_kernels = request->kernels.count > 0;

    TRY(request_from_root(arena, path, path, request));
    autoclose int fd = TRY(tree_open_root(path));
    if (!names_kernels)
        request->kernels = strings_of(
            arena, kernels_of(&(struct sysroot){.arena = arena, .path = path, .fd = fd}).next);
    if (request->formats.count > 0)
        return 0;
    for (const struct format *const *format = all_formats; *format; format++)
        if ((*format)->plan_install)
            list_add(arena, &request->formats, *format);
    return 0;
}

int catalog_choose(struct registry *registry, const char *only, const struct pull_options *options,
                   const X509 *trusted, struct pull *ret)
{
    struct arena *arena = registry->arena;
    const char *name = options->registry.reference;
    struct request request = options->request;
    const struct stocked_build *best = NULL;
    struct stocked_builds builds;

    TRY(read_root(arena, options->root, &request));
    TRY(read_builds(registry, only, &builds));
    list_keep(
        build, &builds,
        is_asked_for(build, &request) &&
            (!trusted || text_equal(build->identity.signer, certificate_fingerprint(trusted).hex)));
    for (size_t i = builds.count; i-- > 0;) {
        struct stocked_build *build = &builds.items[i];
        if (best && !text_equal(build->driver, best->driver))
            break;
        TRY(complete(registry, build));
        if (fits(build, &request) && (!best || compare_fits(arena, build, best) > 0))
            best = build;
    }
    if (!best)
        return fail(STATUS_TARGET,
                    "%s has no build%s that fits %s on %s, with the kernel %s\n"
                    "`nvbuild list artifacts %s` shows what it has.",
                    name, trusted ? " by this signer" : "", request.os, request.arch->name,
                    strings_join_words(arena, &request.kernels, "and"), name);
    const char *tag = moving_tag(arena, best) ?: best->tags.items[0];
    const struct stocked_build *rival =
        list_find(build, &builds,
                  fits(build, &request) && compare_fits(arena, build, best) == 0 &&
                      is_other_variant(build->manifest, best->manifest));
    if (rival)
        return fail(STATUS_USAGE,
                    "two builds of driver %s fit this root: %s and %s\n"
                    "Choose with --modules, --profile or --cert, or name the tag.",
                    best->driver, tag, moving_tag(arena, rival) ?: rival->tags.items[0]);
    log_line("pull", "%s is the newest build that fits", tag);
    *ret = (struct pull){best->digest, best->arch, name};
    return 0;
}
