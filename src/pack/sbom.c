/* The SBOM: all that was shipped, applied or built with, and how each relates to the artifact. */
#include <ctype.h>
#include <sys/param.h>

#include "archive/writer.h"
#include "base/release.h"
#include "pack/pack.h"

#define ARTIFACT_ID "SPDXRef-artifact"

struct sbom {
    struct arena *arena;
    json_t *packages, *relationships;
};

static const char *purl_escape(struct arena *arena, const char *text)
{
    const char *escaped = "";

    for (; *text; text++)
        escaped = isalnum((unsigned char)*text) || strchr(".-_~", *text)
                      ? arena_printf(arena, "%s%c", escaped, *text)
                      : arena_printf(arena, "%s%%%02X", escaped, (unsigned char)*text);
    return escaped;
}

static void relate(const struct sbom *sbom, const char *from, const char *type, const char *to)
{
    json_array_append_new(sbom->relationships,
                          json_pack("{ss ss ss}", "spdxElementId", from, "relationshipType", type,
                                    "relatedSpdxElement", to));
}

static json_t *add_package(const struct sbom *sbom, const char *id, const char *name,
                           const char *version, const char *file, const char *sha256)
{
    json_t *package = must_allocate(
        json_pack("{ss so so ss sb}", "SPDXID", id, "name", json_text(name), "versionInfo",
                  json_text(version), "downloadLocation", "NOASSERTION", "filesAnalyzed", false));

    json_set_text(package, "packageFileName", file);
    if (sha256)
        json_object_set_new(package, "checksums",
                            json_pack("[{ss ss}]", "algorithm", "SHA256", "checksumValue", sha256));
    json_object_set_new(package, "externalRefs", json_array());
    json_array_append_new(sbom->packages, package);
    return package;
}

static void add_reference(json_t *package, const char *category, const char *type,
                          const char *locator)
{
    json_array_append_new(json_object_get(package, "externalRefs"),
                          json_pack("{ss ss ss}", "referenceCategory", category, "referenceType",
                                    type, "referenceLocator", locator));
}

/* A package's namespace is its distribution, which its mirror's name starts with. */
static const char *purl_of(struct arena *arena, const struct lock_input *input, const char *name)
{
    const char *mirror =
        input->blob.locations.count > 0 ? input->blob.locations.items[0].mirror : "";
    const char *kind = input->package && *mirror
                           ? arena_printf(arena, "%s/%.*s", file_type_names[input->type],
                                          (int)strcspn(mirror, "-"), mirror)
                           : "generic";

    return arena_printf(arena, "pkg:%s/%s@%s", kind, purl_escape(arena, name),
                        purl_escape(arena, input->version));
}

static void add_input(const struct sbom *sbom, const struct lock_input *input, const char *relation)
{
    struct arena *arena = sbom->arena;
    const struct component *component = component_find(input->role);
    bool is_nvidia = text_equal(input->role, INPUT_DRIVER) || component;
    const char *name = is_nvidia        ? arena_printf(arena, "nvidia-%s", input->role)
                       : input->package ? input->package
                                        : input->blob.name;
    const char *id = arena_printf(arena, "SPDXRef-input-%zu", json_array_size(sbom->packages));
    json_t *package =
        add_package(sbom, id, name, input->version, input->blob.name, input->blob.sha256);

    add_reference(package, "PACKAGE-MANAGER", "purl", purl_of(arena, input, name));
    if (is_nvidia)
        json_set_text(package, "supplier", "Organization: NVIDIA Corporation");
    if (text_equal(input->role, INPUT_DRIVER))
        add_reference(package, "SECURITY", "cpe23Type",
                      arena_printf(arena,
                                   "cpe:2.3:a:nvidia:gpu_display_driver:%s:*:*:*:*:linux:*:*",
                                   input->version));
    if (component && component->cpe)
        add_reference(package, "SECURITY", "cpe23Type",
                      arena_printf(arena, "cpe:2.3:a:nvidia:%s:%s:*:*:*:*:*:*:*", component->cpe,
                                   input->version));
    if (relation)
        relate(sbom, id, relation, ARTIFACT_ID);
    else
        relate(sbom, ARTIFACT_ID, "CONTAINS", id);
}

static void add_inputs(const struct sbom *sbom, const struct lock *lock,
                       const struct format *format)
{
    list_each (input, &lock->inputs) {
        bool in_runtime =
            format->needs_runtime && strings_contain(&lock->runtime.inputs, input->blob.name) &&
            !(format->unused_runtime && starts_with(input->blob.name, format->unused_runtime));
        const struct component *component = component_find(input->role);
        if (in_runtime || (component && component_fits(component, format->name)) ||
            word_in(input->role, INPUT_DRIVER " " INPUT_EXTRA_MODULE))
            add_input(sbom, input, NULL);
        else if (text_equal(input->role, INPUT_TOOLCHAIN))
            add_input(sbom, input, "BUILD_TOOL_OF");
        else if (word_in(input->role, INPUT_HEADERS " " INPUT_SYMVERS))
            add_input(sbom, input, "BUILD_DEPENDENCY_OF");
    }
}

static void add_change(const struct sbom *sbom, const char *name, const char *version,
                       const char *text)
{
    const char *id =
        arena_printf(sbom->arena, "SPDXRef-patch-%zu", json_array_size(sbom->packages));
    const struct hash hash = sha256_of(text ? text : "", text ? strlen(text) : 0);

    add_package(sbom, id, name, version, NULL, text ? hash.hex : NULL);
    relate(sbom, id, "PATCH_APPLIED", ARTIFACT_ID);
}

/* The user's patches, and those of nvbuild's own fixes that a kernel needed. */
static void add_changes(const struct sbom *sbom, const struct manifest *manifest)
{
    struct strings fixes = {0};

    list_each (patch, &manifest->lock.patches)
        add_change(sbom, patch->name, "local", patch->text);
    list_each (kernel, &manifest->kernels)
        list_each (build, &kernel->builds)
            list_each (fix, &build->fixes)
                strings_add_once(sbom->arena, &fixes, *fix);
    list_each (fix, &fixes)
        add_change(sbom, arena_printf(sbom->arena, "nvbuild-fix-%s", *fix), "built-in", NULL);
}

/* From the program itself: after `nvbuild sign`, it may be another release's. */
static const char *version_in(struct arena *arena, const struct mapping *program, const char *label)
{
    const char *found =
        program->size > 0 ? memmem(program->data, program->size, label, strlen(label)) : NULL;

    if (!found)
        return NULL;
    found += strlen(label);
    char *version = arena_strndup(
        arena, found, MIN(program->size - (size_t)(found - (const char *)program->data), 32));
    version[strspn(version, "0123456789.")] = '\0';
    return *version ? version : NULL;
}

static void add_part(const struct sbom *sbom, const char *id, const char *name, const char *version,
                     const char *sha256)
{
    json_t *package = add_package(sbom, id, name, version ? version : "NOASSERTION", NULL, sha256);

    if (version)
        add_reference(package, "PACKAGE-MANAGER", "purl",
                      arena_printf(sbom->arena, "pkg:generic/%s@%s", name, version));
}

static void add_agent(const struct sbom *sbom, const struct artifact *driver)
{
    list_each (file, &driver->manifest.files) {
        automapping struct mapping program = {0};
        if (file->role != ROLE_AGENT || artifact_map(driver, file->path, &program) <= 0)
            continue;
        add_part(sbom, "SPDXRef-agent", "nvbuild-node",
                 version_in(sbom->arena, &program, AGENT_VERSION_LABEL), file->sha256);
        add_part(sbom, "SPDXRef-agent-libc", "glibc",
                 version_in(sbom->arena, &program, AGENT_LIBC_LABEL), NULL);
        relate(sbom, ARTIFACT_ID, "CONTAINS", "SPDXRef-agent");
        relate(sbom, "SPDXRef-agent", "STATIC_LINK", "SPDXRef-agent-libc");
        return;
    }
}

/* Everything that the system is made of. */
static void add_image_inputs(const struct sbom *sbom, const struct lock *lock)
{
    const struct lock_image *image = &lock->image;

    list_each (input, &lock->inputs) {
        if (text_equal(input->role, INPUT_KUBERNETES) ||
            strings_contain(&image->packages, input->blob.name))
            add_input(sbom, input, NULL);
        else if (text_equal(input->role, INPUT_IMAGE))
            add_input(sbom, input, "BUILD_TOOL_OF");
    }
    if (image->base_sha256) {
        add_package(sbom, "SPDXRef-base", image->base_name, "NOASSERTION", image->base_name,
                    image->base_sha256);
        relate(sbom, ARTIFACT_ID, "DESCENDANT_OF", "SPDXRef-base");
    }
}

const char *pack_sbom(struct arena *arena, const struct lock *lock, const struct artifact *driver,
                      const char *name, const char *sha256)
{
    const struct format *format = driver->manifest.format;
    const struct sbom sbom = {arena, json_array(), json_array()};
    const bool is_disk = lock->image.request_sha256 != NULL;
    json_t *artifact = add_package(&sbom, ARTIFACT_ID, name, lock->driver_version, name, sha256);

    json_set_text(artifact, "primaryPackagePurpose",
                  is_disk                              ? "OPERATING-SYSTEM"
                  : format->container == CONTAINER_OCI ? "CONTAINER"
                                                       : "ARCHIVE");
    json_set_text(
        artifact, "sourceInfo",
        arena_printf(arena, "built by nvbuild from the lock sha256:%s", lock_sha256(lock).hex));
    relate(&sbom, "SPDXRef-DOCUMENT", "DESCRIBES", ARTIFACT_ID);
    add_inputs(&sbom, lock, format);
    if (is_disk)
        add_image_inputs(&sbom, lock);
    add_changes(&sbom, &driver->manifest);
    add_agent(&sbom, driver);
    autojson json_t *document = must_allocate(
        json_pack("{ss ss ss ss so s{ss s[s]} so so}", "spdxVersion", "SPDX-2.3", "dataLicense",
                  "CC0-1.0", "SPDXID", "SPDXRef-DOCUMENT", "name", name, "documentNamespace",
                  json_sprintf("https://spdx.org/spdxdocs/nvbuild-%s", sha256), "creationInfo",
                  "created", FIXED_TIME_TEXT, "creators", "Tool: nvbuild-" NVBUILD_VERSION,
                  "packages", sbom.packages, "relationships", sbom.relationships));
    return json_render(arena, document);
}
