#include "pack/pack.h"

#include <archive.h>

#include "archive/compress.h"
#include "base/release.h"
#include "base/tree.h"
#include "crypto/signature.h"
#include "pack/packing.h"

int pack_check(struct arena *arena, const struct lock *lock)
{
    if (!node_agent(lock->arch))
        return fail(STATUS_OTHER,
                    "this nvbuild has no nvbuild-node for %s\nInstall %s-linux-gnu-gcc with its C "
                    "library, and run `make` again.",
                    lock->arch->name, lock->arch->name);
    list_each (format, &lock->formats)
        if ((*format)->check)
            TRY((*format)->check(arena, lock));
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

static int add_metadata(struct packing *packing, const char *name, const void *data, size_t size)
{
    const char *directory = packing->format->package_file ? packing->package.metadata_directory
                                                          : packing->format->metadata_directory;

    return packing_add_file(packing, ROLE_METADATA, path_join(packing->arena, directory, name),
                            data, size);
}

static int add_certificate(struct packing *packing, const X509 *certificate)
{
    struct arena *arena = packing->arena;
    autobuffer struct buffer der = {0};

    certificate_to_der(certificate, &der);
    packing->manifest.signer_subject = certificate_subject(arena, certificate);
    packing->manifest.signer_sha256 = arena_strdup(arena, certificate_fingerprint(certificate).hex);
    return add_metadata(packing, CERTIFICATE_NAME, der.data, der.size);
}

static int list_file(struct packing *packing, const struct placed_entry *placed)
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
        autoclose int fd = tree_open_file(packing->root_fd, entry->source, O_RDONLY);
        struct hash hash;
        TRY(fd);
        TRY(sha256_of_file(fd, entry->source, &hash));
        file.sha256 = arena_strdup(packing->arena, hash.hex);
        file.size = lseek(fd, 0, SEEK_END);
    }
    list_add(packing->arena, &packing->manifest.files, file);
    return 0;
}

static int add_manifest(struct packing *packing)
{
    const struct signer *signer = packing->job->signer;
    autobuffer struct buffer signature = {0};

    list_sort(&packing->entries, compare_paths);
    list_each (placed, &packing->entries)
        TRY(list_file(packing, placed));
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

static struct packing begin(const struct pack_job *job, const struct format *format,
                            struct part part)
{
    struct packing packing = {
        .arena = job->arena,
        .job = job,
        .format = format,
        .lock = &job->manifest.lock,
        .manifest = {.format = format,
                     .nvbuild_version = NVBUILD_VERSION,
                     .build_id = job->manifest.build_id,
                     .build_aspects = job->manifest.build_aspects,
                     .part = part,
                     .lock = job->manifest.lock,
                     .kernels = job->manifest.kernels},
        .root_fd = job->payload.root_fd,
    };

    packing.manifest.packers = arena_printf(job->arena, "%s, %s", archive_version_string(),
                                            compression_versions(job->arena));
    if (format->package_file)
        packing.package = native_package_of(job->arena, packing.lock, part);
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
    return part.kind == PART_WHOLE || (part.kind == PART_DRIVER && !entry->kernel) ||
           (part.kind == PART_MODULES && text_equal(entry->kernel, part.kernel));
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
        if (path && belongs_to(part, entry) &&
            (!entry->component || component_fits(component_find(entry->component), format->name)))
            list_add(job->arena, &packing.entries, (struct placed_entry){path, *entry});
    }
    if (part.kind != PART_META)
        TRY(add_index(&packing));
    /* The index names the usual paths, and a package's files lie in the store. */
    list_each (placed, &packing.entries)
        if (format->package_file)
            placed->path = path_join(job->arena, packing.package.directory, placed->path);
    if (packing.format->add_files)
        TRY(packing.format->add_files(&packing));
    return seal_and_write(&packing, fd, name);
}

int pack_rewrite(const struct pack_job *job, int fd, const char *name)
{
    struct packing packing = begin(job, job->manifest.format, job->manifest.part);

    list_each (entry, &job->payload.entries)
        list_add(job->arena, &packing.entries, (struct placed_entry){entry->name, *entry});
    return seal_and_write(&packing, fd, name);
}
