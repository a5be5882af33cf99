#include "pack/pack.h"

#include "base/release.h"

int sign_check_key(const struct signer *signer, const struct kernel_record *kernel)
{
    if (signer && !signer_is_rsa(signer) && !kernel->accepts_ecdsa)
        return fail(STATUS_TARGET,
                    "the kernel %s cannot check ECDSA signatures\n"
                    "Use an RSA key; `nvbuild keygen` makes one.",
                    kernel->release);
    return 0;
}

void pack_choose_compression(struct pack_job *job)
{
    if (list_any(format, &job->manifest.lock.formats, (*format)->lacks_kmod))
        return;
    list_each (kernel, &job->manifest.kernels)
        if (text_equal(kernel->compression, "none"))
            kernel->compression = "xz";
}

/* The signature covers the plain module, which is what the kernel checks. */
static int sign_module(const struct pack_job *job, struct payload_entry *module)
{
    const struct kernel_record *kernel = manifest_find_kernel(&job->manifest, module->kernel);
    const struct compression *compression = compression_find(kernel->compression);
    autoclose int plain_fd = TRY(tree_open_file(job->payload.root_fd, module->source, O_RDONLY));
    automapping struct mapping plain = {0};
    autobuffer struct buffer trailer = {0};
    autocompressor struct compressor *compressor = NULL;

    TRY(mapping_open_whole(&plain, plain_fd, module->name));
    if (job->signer)
        TRY(module_signature_make(job->signer, kernel->signature_hash, plain.data, plain.size,
                                  &trailer));
    module->name = arena_printf(job->arena, "%s%s", module->name, compression_suffix(compression));
    module->source = path_join(job->arena, "signed", module->source);
    autoclose int signed_fd = TRY(tree_create(job->payload.root_fd, module->source));
    TRY(compressor_open(compression, signed_fd, module->name, job->threads, &compressor));
    TRY(compressor_write(compressor, plain.data, plain.size));
    TRY(compressor_write(compressor, trailer.data, trailer.size));
    return compressor_finish(compressor);
}

int sign_modules(struct pack_job *job)
{
    double began = seconds_now();
    size_t count = 0;

    list_each (entry, &job->payload.entries) {
        if (entry->role != ROLE_MODULE)
            continue;
        log_progress("sign", "%s", entry->name);
        TRY(sign_module(job, entry));
        count++;
    }
    if (job->signer)
        log_line("sign", "%zu modules, as %s (%.1f s)", count,
                 certificate_subject(job->arena, job->signer->certificate), seconds_now() - began);
    else
        log_line("sign", "skipped; a kernel that enforces signatures will refuse these modules");
    return 0;
}

static int hash_entry(struct arena *arena, int root_fd, struct payload_entry *entry)
{
    struct hash hash;

    if (!entry->source || entry->sha256)
        return 0;
    autoclose int fd = TRY(tree_open_file(root_fd, entry->source, O_RDONLY));
    TRY(sha256_of_file(fd, entry->source, &hash));
    entry->sha256 = arena_strdup(arena, hash.hex);
    return 0;
}

int pack_hash_payload(struct pack_job *job)
{
    list_each (entry, &job->payload.entries)
        TRY(hash_entry(job->arena, job->payload.root_fd, entry));
    return 0;
}

int pack_check(const struct lock *lock)
{
    if (!builtin_agent(lock->arch))
        return fail(STATUS_OTHER,
                    "this nvbuild has no nvbuild-node for %s\nInstall %s-linux-gnu-gcc with its C "
                    "library, and run `make` again.",
                    lock->arch->name, lock->arch->name);
    list_each (format, &lock->formats)
        if ((*format)->check)
            TRY((*format)->check(lock));
    return 0;
}

struct sidecars pack_sidecars(const struct pack_job *job, const struct format *format)
{
    struct sidecars sidecars = {0};

    if (format->add_sidecars)
        format->add_sidecars(job, &sidecars);
    return sidecars;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct placed_entry *)a)->path, ((const struct placed_entry *)b)->path);
}

const char *packing_metadata_path(const struct packing *packing, const char *name)
{
    return path_join(packing->arena,
                     packing->package.metadata_directory ?: packing->format->metadata_directory,
                     name);
}

static int add_metadata(struct packing *packing, const char *name, const void *data, size_t size)
{
    return packing_add_file(packing, ROLE_METADATA, packing_metadata_path(packing, name), data,
                            size);
}

static int add_certificate(struct packing *packing, const X509 *certificate)
{
    autobuffer struct buffer der = {0};

    certificate_to_der(certificate, &der);
    return add_metadata(packing, CERTIFICATE_NAME, der.data, der.size);
}

int packing_describe(const struct packing *packing, const struct placed_entry *placed,
                     struct manifest_files *files)
{
    const struct payload_entry *entry = &placed->entry;
    struct manifest_file file = {
        .path = placed->path,
        .role = entry->role,
        .kernel = entry->kernel,
        .flavor = entry->flavor,
        .target = entry->target,
        .mode = entry->mode,
    };

    if (entry->source) {
        autoclose int fd = TRY(tree_open_file(packing->root_fd, entry->source, O_RDONLY));
        struct payload_entry hashed = *entry;
        TRY(hash_entry(packing->arena, packing->root_fd, &hashed));
        file.sha256 = hashed.sha256;
        file.size = lseek(fd, 0, SEEK_END);
    }
    list_add(packing->arena, files, file);
    return 0;
}

static int add_manifest(struct packing *packing)
{
    const struct signer *signer = packing->job->signer;
    autobuffer struct buffer signature = {0};

    list_sort(&packing->entries, compare_paths);
    list_each (placed, &packing->entries)
        TRY(packing_describe(packing, placed, &packing->manifest.files));
    autojson json_t *json = manifest_to_json(&packing->manifest);
    const char *text = json_render(packing->arena, json);
    TRY(add_metadata(packing, MANIFEST_NAME, text, strlen(text)));
    if (!signer)
        return 0;
    TRY(signature_make(signer, MANIFEST_HASH, text, strlen(text), &signature));
    return add_metadata(packing, MANIFEST_SIGNATURE_NAME, signature.data, signature.size);
}

static void add_directories(struct packing *packing)
{
    struct strings directories = {0};

    list_each (placed, &packing->entries)
        for (const char *path = placed->path; strchr(path, '/');)
            strings_add_once(packing->arena, &directories,
                             path = path_parent(packing->arena, path));
    list_each (directory, &directories)
        list_add(packing->arena, &packing->entries,
                 (struct placed_entry){*directory, {.mode = 0755}});
    list_sort(&packing->entries, compare_paths);
}

/* A part's package says nothing of the other parts, so it stays the same when only those change. */
static void narrow(struct arena *arena, struct manifest *manifest)
{
    const struct manifest whole = *manifest;
    const struct part part = manifest->part;

    manifest->build_id = manifest->build_aspects = NULL;
    manifest->lock = lock_of_part(arena, &whole.lock, part.kind, part.kernel);
    formats_add_once(arena, &manifest->lock.formats, manifest->format);
    memset(&manifest->kernels, 0, sizeof(manifest->kernels));
    memset(&manifest->ids.modules, 0, sizeof(manifest->ids.modules));
    if (part.kind == PART_DRIVER)
        manifest->ids = (struct part_ids){.files = whole.ids.files};
    if (part.kind != PART_MODULES)
        return;
    manifest->ids = (struct part_ids){.source = whole.ids.source};
    list_add(arena, &manifest->ids.modules,
             (struct modules_id){part.kernel, part_ids_modules(&whole.ids, part.kernel)});
    list_add(arena, &manifest->kernels, *manifest_find_kernel(&whole, part.kernel));
}

struct manifest pack_manifest(const struct pack_job *job, const struct format *format,
                              struct part part)
{
    struct arena *arena = job->arena;
    const X509 *certificate = job->signer ? job->signer->certificate : NULL;
    struct manifest manifest = {
        .version = part.kind != PART_WHOLE || format->image_config ? MANIFEST_VERSION : 1,
        .format = format,
        .nvbuild_version = NVBUILD_VERSION,
        .packers =
            arena_printf(arena, "%s, %s", archive_version_string(), compression_versions(arena)),
        .build_id = job->manifest.build_id,
        .build_aspects = job->manifest.build_aspects,
        .ids = job->manifest.ids,
        .part = part,
        .lock = job->manifest.lock,
        .kernels = job->manifest.kernels};

    if (certificate) {
        manifest.signer_subject = certificate_subject(arena, certificate);
        manifest.signer_sha256 = arena_strdup(arena, certificate_fingerprint(certificate).hex);
    }
    if (part.kind == PART_DRIVER || part.kind == PART_AGENT || part.kind == PART_MODULES)
        narrow(arena, &manifest);
    return manifest;
}

static struct packing begin(const struct pack_job *job, const struct format *format,
                            struct part part)
{
    struct packing packing = {
        .arena = job->arena,
        .job = job,
        .format = format,
        .lock = &job->manifest.lock,
        .manifest = pack_manifest(job, format, part),
        .root_fd = job->payload.root_fd,
    };

    if (part.kind != PART_WHOLE)
        packing.package =
            native_package_of(job->arena, &packing.manifest,
                              job->signer ? certificate_start(job->signer->certificate) : 0);
    return packing;
}

static int seal_and_write(struct packing *packing, int fd, const char *name)
{
    const struct format *format = packing->format;

    if (format->image_config) {
        autojson json_t *config = must_allocate(json_loads(format->image_config, 0, NULL));
        packing->manifest.image_config_sha256 =
            arena_strdup(packing->arena, image_config_hash(config).hex);
    }
    if (format->hash_control) {
        struct hash hash;
        TRY(format->hash_control(packing, &hash));
        packing->manifest.control_sha256 = arena_strdup(packing->arena, hash.hex);
    }
    if (format->add_metadata)
        TRY(format->add_metadata(packing));
    if (packing->job->signer)
        TRY(add_certificate(packing, packing->job->signer->certificate));
    TRY(add_manifest(packing));
    add_directories(packing);
    return format->write(packing, fd, name);
}

static bool belongs_to(struct part part, const struct payload_entry *entry)
{
    if (part.kind == PART_META || part.kind == PART_RELEASE)
        return entry->role == ROLE_NODE_DATA && text_equal(entry->name, NODE_GPUS_NAME);
    return part.kind == PART_WHOLE || (part.kind == part_of_file(entry->role, entry->name) &&
                                       text_equal(entry->kernel, part.kernel));
}

/* The agent's index also names NVIDIA's files. */
static bool is_indexed(struct part part, const struct payload_entry *entry)
{
    return belongs_to(part, entry) || (part.kind == PART_AGENT && !entry->kernel);
}

/* The index names the usual paths, and a package's files lie in the store. */
static void move_to_package(struct packing *packing)
{
    /* The index, and all that was reopened, is named by its path. */
    list_keep(placed, &packing->entries,
              text_equal(placed->entry.name, placed->path) ||
                  belongs_to(packing->manifest.part, &placed->entry));
    list_each (placed, &packing->entries)
        placed->path = path_join(packing->arena, packing->package.directory, placed->path);
}

static int add_index(struct packing *packing)
{
    const struct part part = packing->manifest.part;
    const struct payload_entry index = {
        .role = ROLE_NODE_DATA,
        .name = part.kind == PART_MODULES
                    ? path_join(packing->arena, NODE_KERNELS_NAME, part.kernel)
                    : NODE_INDEX_NAME};
    const char *text = node_index_text(packing);

    return packing_add_file(packing, index.role,
                            packing->format->place(packing->arena, packing->lock, &index), text,
                            strlen(text));
}

int pack_write(const struct pack_job *job, const struct format *format, struct part part, int fd,
               const char *name)
{
    struct packing packing = begin(job, format, part);

    list_each (entry, &job->payload.entries) {
        const char *path = packing.format->place(job->arena, packing.lock, entry);
        if (path && is_indexed(part, entry) &&
            (!entry->component || component_fits(component_find(entry->component), format->name)))
            list_add(job->arena, &packing.entries, (struct placed_entry){path, *entry});
    }
    if (part.kind == PART_WHOLE || part.kind == PART_AGENT || part.kind == PART_MODULES)
        TRY(add_index(&packing));
    if (part.kind != PART_WHOLE)
        move_to_package(&packing);
    if (packing.format->add_files)
        TRY(packing.format->add_files(&packing));
    return seal_and_write(&packing, fd, name);
}

int pack_rewrite(const struct pack_job *job, int fd, const char *name)
{
    struct packing packing = begin(job, job->manifest.format, job->manifest.part);

    list_each (entry, &job->payload.entries)
        list_add(job->arena, &packing.entries, (struct placed_entry){entry->name, *entry});
    /* A package's name has its signer in it, and so have its paths and its own files. */
    if (packing.package.name)
        move_to_package(&packing);
    if (packing.package.name && packing.format->add_files)
        TRY(packing.format->add_files(&packing));
    return seal_and_write(&packing, fd, name);
}

/* From a finished artifact back to a payload, to sign it again. */

static int write_bare_module(const struct pack_job *job, const struct mapping *stored,
                             struct payload_entry *entry)
{
    autoclose int fd = TRY(artifact_plain_module(entry->name, stored));
    automapping struct mapping plain = {0};
    struct module_signature found;

    TRY(mapping_open_whole(&plain, fd, entry->name));
    if (!module_signature_find(plain.data, plain.size, &found))
        return fail(STATUS_INPUT, "the signature of %s is malformed", entry->name);
    /* Signing puts the compression's suffix back. */
    if (!ends_with(entry->name, ".ko"))
        entry->name = arena_strndup(job->arena, entry->name,
                                    (size_t)(strrchr(entry->name, '.') - entry->name));
    return tree_write(job->payload.root_fd, entry->source, plain.data, found.content_size);
}

static int take_file(struct pack_job *job, const struct artifact *artifact,
                     const struct manifest_file *file)
{
    automapping struct mapping content = {0};
    struct payload_entry entry = {
        .role = file->role,
        .name = job->manifest.part.kind == PART_WHOLE ? file->path : path_in_package(file->path),
        .mode = file->target ? 0777 : file->mode,
        .kernel = file->kernel,
        .flavor = file->flavor,
        .source = file->target ? NULL : path_join(job->arena, "reopened", file->path),
        .target = file->target,
        .sha256 = file->kernel ? NULL : file->sha256,
    };

    if (entry.source) {
        TRY(artifact_map(artifact, file->path, &content));
        TRY(file->kernel
                ? write_bare_module(job, &content, &entry)
                : tree_write(job->payload.root_fd, entry.source, content.data, content.size));
    }
    list_add(job->arena, &job->payload.entries, entry);
    return 0;
}

int pack_reopen(struct pack_job *job, const struct artifact *artifact)
{
    job->manifest = artifact->manifest;
    if (job->manifest.part.kind != PART_WHOLE)
        TRY(package_check_ids(&job->manifest, artifact->name));
    list_each (kernel, &job->manifest.kernels)
        TRY(sign_check_key(job->signer, kernel));
    list_each (file, &artifact->manifest.files)
        if (file->role != ROLE_METADATA &&
            (job->manifest.part.kind == PART_WHOLE || path_in_package(file->path)))
            TRY(take_file(job, artifact, file));
    return 0;
}
