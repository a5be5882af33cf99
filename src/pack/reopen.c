/* From a finished artifact back to a payload, to sign it again. */
#include "base/tree.h"
#include "crypto/signature.h"
#include "pack/pack.h"
#include "pack/packages.h"

static int write_bare_module(const struct pack_job *job, const struct mapping *stored,
                             struct payload_entry *entry)
{
    autoclose int fd = artifact_plain_module(entry->name, stored);
    automapping struct mapping plain = {0};
    struct module_signature found;

    TRY(fd);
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
        .name = job->manifest.format->package_file ? path_in_package(file->path) : file->path,
        .mode = file->target ? 0777 : file->mode,
        .kernel = file->kernel,
        .flavor = file->flavor,
        .source = file->target ? NULL : path_join(job->arena, "reopened", file->path),
        .target = file->target,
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
    if (job->manifest.format->package_file)
        TRY(package_check_ids(job->arena, &job->manifest, artifact->name));
    list_each (kernel, &job->manifest.kernels)
        TRY(sign_check_key(job->signer, kernel));
    list_each (file, &artifact->manifest.files)
        if (file->role != ROLE_METADATA &&
            (!job->manifest.format->package_file || path_in_package(file->path)))
            TRY(take_file(job, artifact, file));
    return 0;
}
