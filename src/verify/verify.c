#include "verify/verify.h"

/* The artifact holds what its manifest lists, and nothing else. */

static void check_link(struct inspection *inspection, const struct manifest_file *file,
                       const struct artifact_entry *entry)
{
    if (!S_ISLNK(entry->mode) || !text_equal(entry->target, file->target)) {
        add_fault(inspection, "files", file->path, "it is not a link to %s", file->target);
        return;
    }
    for (int depth = 0; entry && entry->target && depth < LINK_DEPTH_LIMIT; depth++)
        entry = *entry->target == '/'
                    ? NULL
                    : artifact_find(inspection->artifact,
                                    path_follow(inspection->arena,
                                                path_parent(inspection->arena, entry->path),
                                                entry->target));
    if (!entry || !(S_ISREG(entry->mode) || S_ISDIR(entry->mode)))
        add_fault(inspection, "completeness", file->path,
                  "the link to %s leads to no file in the artifact", file->target);
}

/* Unpacking as an ordinary user, or under a umask, takes bits away; it never adds any. */
static bool mode_fits(const struct artifact *artifact, mode_t found, mode_t expected)
{
    found &= 07777;
    if (artifact->container != CONTAINER_DIRECTORY)
        return found == expected;
    return (found & ~expected) == 0 && (found & S_IRWXU) == (expected & S_IRWXU);
}

static int check_content(struct inspection *inspection, const struct manifest_file *file,
                         const struct artifact_entry *entry)
{
    const struct file_facts *facts = NULL;

    if (!TRY(artifact_examine(inspection->arena, inspection->artifact, file->path, &facts))) {
        add_fault(inspection, "files", file->path, "it is not a regular file");
        return 0;
    }
    if (!text_equal(facts->sha256.hex, file->sha256) || facts->size != file->size)
        add_fault(inspection, "files", file->path,
                  "it differs from the manifest: its SHA-256 is %s, not %s", facts->sha256.hex,
                  file->sha256);
    if (!mode_fits(inspection->artifact, entry->mode, file->mode))
        add_fault(inspection, "files", file->path, "its mode is %04o, not %04o",
                  entry->mode & 07777, file->mode);
    return 0;
}

static bool is_expected(const struct inspection *inspection, const struct artifact_entry *entry)
{
    const struct manifest *manifest = inspection->manifest;
    const char *directory = inspection->artifact->metadata_directory;
    const char *metadata = after_prefix(entry->path, path_join(inspection->arena, directory, ""));

    if (!S_ISDIR(entry->mode))
        return manifest_find_file(&manifest->files, entry->path) ||
               (metadata && S_ISREG(entry->mode) &&
                mode_fits(inspection->artifact, entry->mode, 0644) &&
                word_in(metadata, MANIFEST_NAME " " MANIFEST_SIGNATURE_NAME));
    return path_is_within(directory, entry->path) ||
           list_any(file, &manifest->files,
                    path_is_within(file->path, entry->path) &&
                        !text_equal(file->path, entry->path));
}

static void check_entry(struct inspection *inspection, const struct artifact_entry *entry)
{
    const struct artifact *artifact = inspection->artifact;

    if (!is_expected(inspection, entry))
        add_fault(inspection, "files", entry->path, "it is not in the manifest");
    if (artifact->container == CONTAINER_DIRECTORY)
        return;
    /* tar(1) would apply these to the node, and the last of two entries would win. */
    if (artifact_find(artifact, entry->path) != entry)
        add_fault(inspection, "files", entry->path, "it is in the archive twice");
    /* Each consumer gives such a directory a mode of its own; Talos's imager gives it 0700. */
    const char *parent = path_parent(inspection->arena, entry->path);
    const struct artifact_entry *directory = artifact_find(artifact, parent);
    if (strchr(entry->path, '/') &&
        (directory ? !S_ISDIR(directory->mode) : artifact->container != CONTAINER_RPM))
        add_fault(inspection, "files", entry->path, "its directory is not listed");
    if (S_ISDIR(entry->mode) && (entry->mode & 07777) != 0755)
        add_fault(inspection, "files", entry->path, "its mode is %04o, not 0755",
                  entry->mode & 07777);
}

int check_files(struct inspection *inspection)
{
    list_each (file, &inspection->manifest->files) {
        const struct artifact_entry *entry = artifact_find(inspection->artifact, file->path);
        if (!entry)
            add_fault(inspection, "files", file->path, "it is missing");
        else if (file->target)
            check_link(inspection, file, entry);
        else
            TRY(check_content(inspection, file, entry));
    }
    list_each (entry, &inspection->artifact->entries)
        check_entry(inspection, entry);
    return 0;
}

/* That an artifact is packed as its format says, and as the program that takes it demands. */

/* By the lock as the manifest stores it, which a later nvbuild may not write alike. */
static json_t *expected_annotations(const struct inspection *inspection)
{
    json_t *annotations = artifact_annotations(inspection->arena, inspection->manifest);
    automapping struct mapping text = {0};

    artifact_map_metadata(inspection->artifact, MANIFEST_NAME, &text);
    autojson json_t *stored = json_loadb((const char *)text.data, text.size, 0, NULL);
    const json_t *lock = json_object_get(stored, "lock");
    const char *rendered = lock ? json_render(inspection->arena, lock) : "";
    json_set_text(annotations, ANNOTATION_LOCK, text_hash(rendered).hex);
    return annotations;
}

/* Both documents are made again from what is signed, so nothing can have been added to them. */
static bool has_own_documents(const struct inspection *inspection, json_t *config)
{
    struct oci_image image = inspection->artifact->image;
    autojson json_t *manifest = json_loads(image.manifest.text, 0, NULL);

    image.config.media_type = OCI_CONFIG;
    for (size_t i = 0; i < image.layer_count; i++)
        image.layers[i].media_type = OCI_LAYER;
    autojson json_t *own_manifest = oci_manifest(&image, expected_annotations(inspection));
    autojson json_t *own_config =
        oci_config(inspection->manifest->lock.arch, json_incref(json_object_get(config, "config")),
                   &inspection->artifact->layer_sha256s);
    return json_equal(manifest, own_manifest) && json_equal(config, own_config);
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
    else if (!has_own_documents(inspection, config))
        add_fault(inspection, "format", inspection->artifact->name,
                  "its OCI manifest or configuration is not the one that nvbuild wrote");
}

static void check_format(struct inspection *inspection)
{
    const struct artifact *artifact = inspection->artifact;
    const struct format *format = inspection->manifest->format;

    if ((!inspection->manifest->control_sha256 &&
         !text_equal(format->metadata_directory, artifact->metadata_directory)) ||
        (artifact->container != CONTAINER_DIRECTORY && artifact->container != format->container))
        add_fault(inspection, "format", artifact->name, "it is not packed as its format, %s, is",
                  format->name);
    list_each (flaw, &artifact->flaws)
        add_fault(inspection, "files", flaw->path, "%s, unlike what nvbuild writes", flaw->text);
    if (*artifact->control_sha256.hex &&
        !text_equal(artifact->control_sha256.hex, inspection->manifest->control_sha256))
        add_fault(inspection, "format", artifact->name,
                  "its relations or scripts are not those that the manifest vouches for");
    if (artifact->image.layer_count > 0)
        check_image(inspection);
    if (format->verify)
        format->verify(inspection);
}

void add_fault(struct inspection *inspection, const char *check, const char *path,
               const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    list_add(inspection->arena, &inspection->verdict.faults,
             (struct fault){check, path, arena_strdup(inspection->arena, message)});
}

void check_architecture(struct inspection *inspection, const char *path,
                        const struct elf_facts *elf)
{
    const struct arch *arch = inspection->manifest->lock.arch;

    if (elf->machine != arch->elf_machine || !elf->is_64_bit)
        add_fault(inspection, "architecture", path, "it is not built for %s (ELF machine %u)",
                  arch->name, elf->machine);
}

const struct manifest_file *find_by_name(const struct inspection *inspection, enum role role,
                                         const char *name)
{
    const char *ending = arena_printf(inspection->arena, "/%s", name);

    return list_find(file, &inspection->manifest->files,
                     file->role == role && ends_with(file->path, ending) &&
                         artifact_find(inspection->artifact, file->path));
}

static const char *metadata_path(const struct inspection *inspection, const char *name)
{
    return path_join(inspection->arena, inspection->artifact->metadata_directory, name);
}

static int read_own_certificate(struct inspection *inspection, X509 **ret)
{
    const char *expected = inspection->manifest->signer_sha256;
    automapping struct mapping der = {0};
    int found = TRY(artifact_map_metadata(inspection->artifact, CERTIFICATE_NAME, &der));

    *ret = found ? certificate_parse(der.data, der.size) : NULL;
    if (!text_equal(*ret ? certificate_fingerprint(*ret).hex : NULL, expected))
        add_fault(inspection, "signature", metadata_path(inspection, CERTIFICATE_NAME),
                  "it is not the certificate that the manifest names");
    return 0;
}

static int check_manifest_signature(struct inspection *inspection)
{
    automapping struct mapping manifest = {0};
    automapping struct mapping signature = {0};

    TRY(artifact_map_metadata(inspection->artifact, MANIFEST_NAME, &manifest));
    int found =
        TRY(artifact_map_metadata(inspection->artifact, MANIFEST_SIGNATURE_NAME, &signature));
    const char *fault = NULL;
    if (inspection->certificate)
        fault = found ? signature_check(inspection->certificate, MANIFEST_HASH, manifest.data,
                                        manifest.size, signature.data, signature.size)
                      : "it is not signed";
    else if (found)
        fault = "it has a signature, and no certificate to check that with";
    if (fault)
        add_fault(inspection, "signature", metadata_path(inspection, MANIFEST_NAME), "%s", fault);
    return 0;
}

int verify_artifact(struct arena *arena, const struct artifact *artifact, X509 *trusted,
                    struct verdict *ret)
{
    struct inspection inspection = {.arena = arena,
                                    .artifact = artifact,
                                    .manifest = &artifact->manifest,
                                    .certificate = trusted};
    autocertificate X509 *own = NULL;

    TRY(read_own_certificate(&inspection, &own));
    if (!trusted)
        inspection.certificate = own;
    TRY(check_manifest_signature(&inspection));
    TRY(check_files(&inspection));
    TRY(check_modules(&inspection));
    TRY(check_userland(&inspection));
    check_format(&inspection);
    *ret = inspection.verdict;
    return 0;
}

int verdict_report(const struct verdict *verdict, const char *name)
{
    size_t count = verdict->faults.count;

    list_each (gap, &verdict->not_checked)
        log_warning("not checked: %s\nThe kernel checks that when it loads the modules, as "
                    "`nvbuild test` makes it do.",
                    *gap);
    list_each (fault, &verdict->faults)
        log_line("fault:", "%s: %s", fault->path, fault->message);
    if (count > 0)
        return fail(STATUS_INPUT,
                    "%s has %zu fault%s\nDo not install it. Check --cert, or get the file again "
                    "from its build.",
                    name, count, count == 1 ? "" : "s");
    return 0;
}

int verify_open(struct arena *arena, const char *path, X509 *trusted, struct artifact *artifact)
{
    struct verdict verdict;

    TRY(artifact_open(arena, path, ARTIFACT_CONTENT, artifact));
    TRY(verify_artifact(arena, artifact, trusted, &verdict));
    return verdict_report(&verdict, path);
}
