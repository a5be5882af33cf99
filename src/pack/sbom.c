
#include "base/release.h"
#include "pack/pack.h"

/* Package URLs, with the qualifiers by which scanners find a package's advisories. */

/* Advisories for these go by their Go modules. */
static const struct {
    const char *programs, *versions, *module;
} go_modules[] = {
    {"kubeadm kubelet", "1.", "k8s.io/kubernetes"},
    {"containerd", "1.", "github.com/containerd/containerd"},
    {"containerd", "2.", "github.com/containerd/containerd/v2"},
    {"crictl", "1.", "sigs.k8s.io/cri-tools"},
};

/* What an input is called in its package URL and in an SBOM. */
static const char *purl_name(struct arena *arena, const struct lock_input *input)
{
    if (text_equal(input->role, INPUT_DRIVER) || component_find(input->role))
        return arena_printf(arena, "nvidia-%s", input->role);
    return input->package ?: input->blob.name;
}

/* "ID:VERSION" of the distribution whose package an input is; NULL if it is none's. */
static const char *purl_os(struct arena *arena, const struct lock *lock,
                           const struct lock_input *input)
{
    if (!input->package || (input->type != FILE_DEB && input->type != FILE_RPM) ||
        component_find(input->role))
        return NULL;
    if (input->origin.os)
        return input->origin.os;
    /* A local file, or an older lock. Only a runtime can be another system's. */
    const char *mirror =
        input->blob.locations.count > 0 ? input->blob.locations.items[0].mirror : "";
    return text_equal(input->role, INPUT_RUNTIME) && !starts_with(mirror, lock->os_id)
               ? NULL
               : arena_printf(arena, "%s:%s", lock->os_id, lock->os_version);
}

static const char *qualifier(struct arena *arena, const char *key, const char *value)
{
    return value ? arena_printf(arena, "&%s=%s", key, url_escape(arena, value)) : "";
}

static const char *package_purl(struct arena *arena, const struct lock_input *input, const char *os)
{
    const struct package_origin *origin = &input->origin;
    const char *version = input->version, *colon = strchr(version, ':'), *epoch = NULL;
    const char *upstream = origin->source;

    if (input->type == FILE_RPM && colon) {
        epoch = arena_strndup(arena, version, (size_t)(colon - version));
        version = colon + 1;
    }
    if (upstream && input->type == FILE_RPM)
        upstream =
            arena_printf(arena, "%s-%s.src.rpm", upstream, origin->source_version ?: version);
    else if (upstream && origin->source_version)
        upstream = arena_printf(arena, "%s@%s", upstream, origin->source_version);
    const char *qualifiers =
        arena_printf(arena, "%s%s%s%s", qualifier(arena, "arch", origin->arch),
                     qualifier(arena, "distro", text_replace(arena, os, ":", "-")),
                     qualifier(arena, "epoch", epoch), qualifier(arena, "upstream", upstream));
    return arena_printf(arena, "pkg:%s/%.*s/%s@%s?%s", file_type_names[input->type],
                        (int)strcspn(os, ":"), os, url_escape(arena, input->package),
                        url_escape(arena, version), qualifiers + 1);
}

static const char *purl_of(struct arena *arena, const struct lock *lock,
                           const struct lock_input *input)
{
    const char *name = purl_name(arena, input), *os = purl_os(arena, lock, input);
    const char *number = input->version + (*input->version == 'v');

    if (os)
        return package_purl(arena, input, os);
    for (size_t i = 0; i < ARRAY_SIZE(go_modules); i++)
        if (text_equal(input->role, INPUT_KUBERNETES) && word_in(name, go_modules[i].programs) &&
            starts_with(number, go_modules[i].versions))
            return arena_printf(arena, "pkg:golang/%s@v%s", go_modules[i].module,
                                url_escape(arena, number));
    return arena_printf(arena, "pkg:generic/%s@%s", url_escape(arena, name),
                        url_escape(arena, input->version));
}

#define SYSTEM_ID "SPDXRef-OperatingSystem-1" /* trivy knows the OS by this prefix */
#define ARTIFACT_ID "SPDXRef-artifact"

struct sbom {
    struct arena *arena;
    const struct lock *lock;
    json_t *packages, *relationships;
    const char *os;     /* of the distribution's packages that it contains, once there is one */
    bool lacks_origins; /* of such packages, as the lock is an older one */
};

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

static const char *next_id(const struct sbom *sbom)
{
    return arena_printf(sbom->arena, "SPDXRef-input-%zu", json_array_size(sbom->packages));
}

/* Scanners take every package with a package URL for a shipped one, so these get none. */
static void add_build_input(const struct sbom *sbom, const struct lock_input *input,
                            const char *relation)
{
    const char *id = next_id(sbom);
    json_t *package = add_package(sbom, id, purl_name(sbom->arena, input), input->version,
                                  input->blob.name, input->blob.sha256);

    json_set_text(package, "comment",
                  arena_printf(sbom->arena, "Only used to build, and not shipped: %s",
                               purl_of(sbom->arena, sbom->lock, input)));
    relate(sbom, id, relation, ARTIFACT_ID);
}

static void add_cpe(const struct sbom *sbom, json_t *package, const char *product,
                    const char *version, const char *system)
{
    add_reference(package, "SECURITY", "cpe23Type",
                  arena_printf(sbom->arena, "cpe:2.3:a:nvidia:%s:%s:*:*:*:*:%s:*:*", product,
                               version, system));
}

static void add_shipped(struct sbom *sbom, const struct lock_input *input)
{
    struct arena *arena = sbom->arena;
    const struct component *component = component_find(input->role);
    const struct package_origin *origin = &input->origin;
    const char *id = next_id(sbom), *os = purl_os(arena, sbom->lock, input);
    json_t *package = add_package(sbom, id, purl_name(arena, input), input->version,
                                  input->blob.name, input->blob.sha256);

    add_reference(package, "PACKAGE-MANAGER", "purl", purl_of(arena, sbom->lock, input));
    if (text_equal(input->role, INPUT_DRIVER) || component)
        json_set_text(package, "supplier", "Organization: NVIDIA Corporation");
    if (text_equal(input->role, INPUT_DRIVER))
        add_cpe(sbom, package, "gpu_display_driver", input->version, "linux");
    if (component && component->cpe)
        add_cpe(sbom, package, component->cpe, input->version, "*");
    relate(sbom, ARTIFACT_ID, "CONTAINS", id);
    if (!os)
        return;
    sbom->os = os;
    sbom->lacks_origins |= !origin->os && input->blob.locations.count > 0;
    /* In these words, trivy reads the source package. */
    json_set_text(package, "sourceInfo",
                  arena_printf(arena, "built package from: %s %s", origin->source ?: input->package,
                               origin->source_version ?: input->version));
    relate(sbom, SYSTEM_ID, "CONTAINS", id);
}

/* The one whose packages it contains; else the one that it is for. */
static void add_system(const struct sbom *sbom)
{
    const struct lock *lock = sbom->lock;
    const char *colon = sbom->os ? strchr(sbom->os, ':') : NULL;
    json_t *package = add_package(
        sbom, SYSTEM_ID,
        colon ? arena_strndup(sbom->arena, sbom->os, (size_t)(colon - sbom->os)) : lock->os_id,
        colon ? colon + 1 : lock->os_version, NULL, NULL);

    json_set_text(package, "primaryPackagePurpose", "OPERATING-SYSTEM");
    relate(sbom, ARTIFACT_ID, sbom->os ? "CONTAINS" : "DEPENDS_ON", SYSTEM_ID);
}

static void add_inputs(struct sbom *sbom, const struct lock *lock, const struct format *format)
{
    list_each (input, &lock->inputs) {
        bool in_runtime =
            format->needs_runtime && strings_contain(&lock->runtime.inputs, input->blob.name) &&
            !(format->unused_runtime && starts_with(input->blob.name, format->unused_runtime));
        const struct component *component = component_find(input->role);
        if (in_runtime || (component && component_fits(component, format->name)) ||
            word_in(input->role, INPUT_DRIVER " " INPUT_EXTRA_MODULE))
            add_shipped(sbom, input);
        else if (text_equal(input->role, INPUT_TOOLCHAIN))
            add_build_input(sbom, input, "BUILD_TOOL_OF");
        else if (word_in(input->role, INPUT_HEADERS " " INPUT_SYMVERS))
            add_build_input(sbom, input, "BUILD_DEPENDENCY_OF");
    }
}

static void add_change(const struct sbom *sbom, const char *name, const char *version,
                       const char *text)
{
    const char *id =
        arena_printf(sbom->arena, "SPDXRef-patch-%zu", json_array_size(sbom->packages));
    const struct hash hash = sha256_of(text ?: "", text ? strlen(text) : 0);

    add_package(sbom, id, name, version, NULL, text ? hash.hex : NULL);
    relate(sbom, id, "PATCH_APPLIED", ARTIFACT_ID);
}

/* The user's patches, and those of nvbuild's own fixes that a kernel needed. */
static void add_changes(const struct sbom *sbom, const struct manifest *manifest)
{
    list_each (patch, &manifest->lock.patches)
        add_change(sbom, patch->name, "local", patch->text);
    strings_each (fix, manifest_fixes(sbom->arena, manifest))
        add_change(sbom, arena_printf(sbom->arena, "nvbuild-fix-%s", fix), "built-in", NULL);
}

/* Every agent has the first. */
static const struct {
    const char *id, *name, *label;
} agent_libraries[] = {{"SPDXRef-agent-libc", "glibc", AGENT_LIBC_LABEL},
                       {"SPDXRef-agent-jansson", "jansson", AGENT_JANSSON_LABEL},
                       {"SPDXRef-agent-nettle", "nettle", AGENT_NETTLE_LABEL},
                       {"SPDXRef-agent-gmp", "gmp", AGENT_GMP_LABEL},
                       {"SPDXRef-agent-lzma", "xz", AGENT_LZMA_LABEL}};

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
    json_t *package = add_package(sbom, id, name, version ?: "NOASSERTION", NULL, sha256);

    if (version)
        add_reference(package, "PACKAGE-MANAGER", "purl",
                      arena_printf(sbom->arena, "pkg:generic/%s@%s", name, version));
}

/* `suffix` tells its ids from those of another driver's agent. */
static void add_agent(const struct sbom *sbom, const struct artifact *driver, const char *suffix)
{
    const char *id = arena_printf(sbom->arena, "SPDXRef-agent%s", suffix);

    list_each (file, &driver->manifest.files) {
        automapping struct mapping program = {0};
        if (file->role != ROLE_AGENT || artifact_map(driver, file->path, &program) <= 0)
            continue;
        add_part(sbom, id, "nvbuild-node", version_in(sbom->arena, &program, AGENT_VERSION_LABEL),
                 file->sha256);
        relate(sbom, ARTIFACT_ID, "CONTAINS", id);
        for (size_t i = 0; i < ARRAY_SIZE(agent_libraries); i++) {
            const char *version = version_in(sbom->arena, &program, agent_libraries[i].label);
            if (!version && i > 0)
                continue;
            const char *library = arena_printf(sbom->arena, "%s%s", agent_libraries[i].id, suffix);
            add_part(sbom, library, agent_libraries[i].name, version, NULL);
            relate(sbom, id, "STATIC_LINK", library);
        }
        return;
    }
}

/* Everything that the system is made of. */
static void add_image_inputs(struct sbom *sbom, const struct subject *subject)
{
    const struct lock *lock = subject->lock;
    const struct lock_image *image = &lock->image;

    list_each (input, &lock->inputs) {
        if (text_equal(input->role, INPUT_KUBERNETES) ||
            strings_contain(&image->packages, input->blob.name))
            add_shipped(sbom, input);
        else if (text_equal(input->role, INPUT_IMAGE))
            add_build_input(sbom, input, "BUILD_TOOL_OF");
    }
    list_each (input, &subject->base_packages)
        add_shipped(sbom, input);
    if (image->base_sha256) {
        add_package(sbom, "SPDXRef-base", image->base_name, "NOASSERTION", image->base_name,
                    image->base_sha256);
        relate(sbom, ARTIFACT_ID, "DESCENDANT_OF", "SPDXRef-base");
    }
}

json_t *sbom_make(struct arena *arena, const struct subject *subject)
{
    const struct lock *lock = subject->lock;
    const struct artifact *driver = subject->driver;
    const struct format *format = driver->manifest.format;
    const char *name = subject->name, *sha256 = subject->sha256;
    struct sbom sbom = {arena, lock, json_array(), json_array(), NULL, false};
    autojson json_t *identity = identity_to_json(&subject->identity);
    autofree char *comment = must_allocate(json_dumps(identity, JSON_COMPACT));
    const bool is_disk = lock->image.request_sha256 != NULL;
    json_t *artifact = add_package(&sbom, ARTIFACT_ID, name, lock->driver_version, name, sha256);

    const char *purpose = format->image_config ? "CONTAINER" : "ARCHIVE";
    json_set_text(artifact, "primaryPackagePurpose", is_disk ? "OPERATING-SYSTEM" : purpose);
    json_set_text(
        artifact, "sourceInfo",
        arena_printf(arena, "built by nvbuild from the lock sha256:%s", lock_sha256(lock).hex));
    json_set_text(artifact, "comment", comment);
    relate(&sbom, "SPDXRef-DOCUMENT", "DESCRIBES", ARTIFACT_ID);
    add_inputs(&sbom, lock, format);
    if (is_disk)
        add_image_inputs(&sbom, subject);
    add_changes(&sbom, &driver->manifest);
    add_agent(&sbom, driver, "");
    list_each (other, &subject->more_drivers) {
        add_inputs(&sbom, &other->manifest.lock, format);
        add_changes(&sbom, &other->manifest);
        add_agent(&sbom, other,
                  arena_printf(arena, "-%td", other - subject->more_drivers.items + 2));
    }
    add_system(&sbom);
    if (sbom.lacks_origins)
        log_warning("this lock does not name its packages' sources, so a scan of the SBOM misses "
                    "advisories; resolve it again");
    return must_allocate(
        json_pack("{ss ss ss ss so s{ss s[s]} so so}", "spdxVersion", "SPDX-2.3", "dataLicense",
                  "CC0-1.0", "SPDXID", "SPDXRef-DOCUMENT", "name", name, "documentNamespace",
                  json_sprintf("https://spdx.org/spdxdocs/nvbuild-%s", sha256), "creationInfo",
                  "created", FIXED_TIME_TEXT, "creators", "Tool: nvbuild-" NVBUILD_VERSION,
                  "packages", sbom.packages, "relationships", sbom.relationships));
}

struct identity sbom_identity(struct arena *arena, const char *text)
{
    autojson json_t *document = json_loads(text, 0, NULL);
    const char *comment = "";

    json_unpack(document, "{s[{ss}]}", "packages", "comment", &comment);
    autojson json_t *identity = json_loads(comment, 0, NULL);
    return identity_from_json(arena, identity);
}

/* SLSA provenance 1.0: what was asked for and what went in, as the lock has it. */

static json_t *dependency(const char *name, const char *uri, const char *sha256, const char *role)
{
    return json_pack("{so so* s{ss} s{ss}}", "name", json_text(name), "uri",
                     uri ? json_text(uri) : NULL, "digest", "sha256", sha256, "annotations", "role",
                     role);
}

static json_t *dependencies(struct arena *arena, const struct lock *lock)
{
    const struct blobs read = lock_blobs(arena, lock, false);
    json_t *list = json_array();

    list_each (blob, &read) {
        const struct lock_input *input = inputs_find(&lock->inputs, (*blob)->name);
        json_array_append_new(list, dependency(input->blob.name, purl_of(arena, lock, input),
                                               input->blob.sha256, input->role));
    }
    list_each (patch, &lock->patches)
        json_array_append_new(list,
                              dependency(patch->name, NULL, text_hash(patch->text).hex, "patch"));
    if (lock->image.base_sha256)
        json_array_append_new(
            list, dependency(lock->image.base_name, NULL, lock->image.base_sha256, "base"));
    return list;
}

json_t *provenance_make(struct arena *arena, const struct subject *subject, const X509 *certificate,
                        const char *builder)
{
    const struct lock *lock = subject->lock;
    autojson json_t *stored = lock_to_json(lock);
    autobuffer struct buffer der = {0};

    json_t *kernels = json_map(kernel, &lock->kernels, json_text(kernel->release));
    certificate_to_der(certificate, &der);
    json_t *asked =
        json_pack("{so ss ss so sO}", "os", json_sprintf("%s:%s", lock->os_id, lock->os_version),
                  "arch", lock->arch->name, "driver", lock->driver_version, "kernels", kernels,
                  "options", json_object_get(stored, "options"));
    json_t *inputs = dependencies(arena, lock);
    list_each (other, &subject->more_drivers)
        json_array_append_new(inputs,
                              dependency(lock_build_name(arena, &other->manifest.lock), NULL,
                                         lock_sha256(&other->manifest.lock).hex, "lock"));
    json_t *derived =
        json_pack("{ss* ss ss}", "build_id", subject->identity.build_id, "lock_sha256",
                  lock_sha256(lock).hex, "certificate", base64_encode(arena, der.data, der.size));
    return must_allocate(json_pack(
        "{s{ss so so so} s{s{so s{so}}}}", "buildDefinition", "buildType", "urn:nvbuild:build:1",
        "externalParameters", asked, "internalParameters", derived, "resolvedDependencies", inputs,
        "runDetails", "builder", "id", json_text(builder ?: "urn:nvbuild:builder:unnamed"),
        "version", "nvbuild", json_text(subject->driver->manifest.nvbuild_version)));
}

static const char *parameter(json_t *provenance, const char *kind, const char *name)
{
    const char *text = NULL;

    json_unpack(provenance, "{s{s{ss}}}", "buildDefinition", kind, name, &text);
    return text;
}

X509 *provenance_certificate(json_t *provenance)
{
    const char *text = parameter(provenance, "internalParameters", "certificate");
    autobuffer struct buffer der = {0};

    return text && base64_decode(text, &der) ? certificate_parse(buffer_text(&der), der.size)
                                             : NULL;
}

const char *provenance_driver(struct arena *arena, json_t *provenance)
{
    const char *text = parameter(provenance, "externalParameters", "driver");

    return text ? arena_strdup(arena, text) : NULL;
}
