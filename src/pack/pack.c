#include "pack/pack.h"

#include <archive.h>

#include "archive/compress.h"
#include "base/release.h"
#include "base/tree.h"
#include "crypto/signature.h"
#include "pack/format.h"

static const struct format *const formats[] = {&tar_format};

struct packing {
    const struct pack_job *job;
    const struct format *format;
    struct placed_tree tree;
    struct manifest manifest;
};

/* Locks are checked against FORMAT_CHOICES, so the name is one of ours. */
static const struct format *find_format(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
        if (text_equal(formats[i]->name, name))
            return formats[i];
    abort();
}

const char *pack_suffix(const char *format)
{
    return find_format(format)->suffix;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct placed_entry *)a)->path, ((const struct placed_entry *)b)->path);
}

static void place(struct packing *packing, const struct payload_entry *entry)
{
    struct arena *arena = packing->job->arena;
    const char *path = packing->format->place(arena, &packing->manifest.lock, entry);

    list_add(arena, &packing->tree.entries, (struct placed_entry){path, *entry});
}

static int add_generated(struct packing *packing, const char *role, const char *name,
                         const void *data, size_t size)
{
    const struct payload_entry entry = {
        .role = role,
        .name = name,
        .mode = 0644,
        .source = path_join(packing->job->arena, "metadata", name),
    };

    place(packing, &entry);
    return tree_write(packing->tree.root_fd, entry.source, data, size);
}

static int add_certificate(struct packing *packing, const X509 *certificate)
{
    struct arena *arena = packing->job->arena;
    autobuffer struct buffer der = {0};

    certificate_to_der(certificate, &der);
    packing->manifest.signer_subject = certificate_subject(arena, certificate);
    packing->manifest.signer_sha256 = arena_strdup(arena, certificate_fingerprint(certificate).hex);
    return add_generated(packing, ROLE_METADATA, CERTIFICATE_NAME, der.data, der.size);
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
        autoclose int fd = tree_open_file(packing->tree.root_fd, entry->source, O_RDONLY);
        struct hash hash;
        TRY(fd);
        TRY(sha256_of_file(fd, entry->source, &hash));
        file.sha256 = arena_strdup(packing->job->arena, hash.hex);
        file.size = lseek(fd, 0, SEEK_END);
    }
    list_add(packing->job->arena, &packing->manifest.files, file);
    return 0;
}

static int add_manifest(struct packing *packing)
{
    const struct signer *signer = packing->job->signer;
    autobuffer struct buffer signature = {0};

    list_sort(&packing->tree.entries, compare_paths);
    list_each (placed, &packing->tree.entries)
        TRY(list_file(packing, placed));
    autojson json_t *json = manifest_to_json(&packing->manifest);
    const char *text = json_render(packing->job->arena, json);
    TRY(add_generated(packing, ROLE_METADATA, MANIFEST_NAME, text, strlen(text)));
    if (!signer)
        return 0;
    TRY(signature_make(signer, MANIFEST_HASH, text, strlen(text), &signature));
    return add_generated(packing, ROLE_METADATA, MANIFEST_SIGNATURE_NAME, signature.data,
                         signature.size);
}

static void add_folders(struct arena *arena, struct placed_tree *tree)
{
    struct strings folders = {0};

    list_each (placed, &tree->entries)
        for (const char *path = placed->path; strchr(path, '/');)
            strings_add_once(arena, &folders, path = path_parent(arena, path));
    list_each (folder, &folders)
        list_add(arena, &tree->entries, (struct placed_entry){*folder, {.mode = 0755}});
    list_sort(&tree->entries, compare_paths);
}

int pack_write(const struct pack_job *job, const char *format, int fd, const char *name)
{
    struct packing packing = {
        job, find_format(format), {.root_fd = job->payload.root_fd}, job->manifest};

    packing.manifest.format = format;
    packing.manifest.nvbuild_version = NVBUILD_VERSION;
    packing.manifest.packers = arena_printf(job->arena, "%s, %s", archive_version_string(),
                                            compression_versions(job->arena));
    list_each (entry, &job->payload.entries)
        place(&packing, entry);
    const char *index = node_index_text(job->arena, &packing.manifest.lock, &packing.tree);
    TRY(add_generated(&packing, ROLE_NODE_DATA, NODE_INDEX_NAME, index, strlen(index)));
    if (job->signer)
        TRY(add_certificate(&packing, job->signer->certificate));
    TRY(add_manifest(&packing));
    add_folders(job->arena, &packing.tree);
    return packing.format->write(&packing.tree, job->threads, fd, name);
}
