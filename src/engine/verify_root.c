#include "engine/artifacts.h"

#include "installer/switch.h"

struct audit {
    struct arena *arena;
    struct sysroot root;
    struct store store;
    X509 *trusted;
    struct root_verdict *result;
};

static void add_root_fault(const struct audit *audit, const char *path, const char *message)
{
    list_add(audit->arena, &audit->result->verdict.faults, (struct fault){"files", path, message});
}

static const char *below(struct arena *arena, const char *directory, const char *path)
{
    return text_equal(directory, ".") ? path : path_join(arena, directory, path);
}

static int check_artifact(const struct audit *audit, const struct artifact *artifact,
                          const char *top)
{
    const struct manifest *manifest = &artifact->manifest;
    struct root_verdict *result = audit->result;
    struct verdict verdict;

    TRY(verify_artifact(audit->arena, artifact, audit->trusted, &verdict));
    list_each (fault, &verdict.faults)
        list_add(
            audit->arena, &result->verdict.faults,
            (struct fault){fault->check, below(audit->arena, top, fault->path), fault->message});
    strings_merge(audit->arena, &result->verdict.not_checked, &verdict.not_checked);
    result->verdict.modules += verdict.modules;
    result->verdict.symbols += verdict.symbols;
    result->files += manifest->files.count;
    result->is_signed &= manifest->signer_sha256 != NULL;
    result->signer_subject = manifest->signer_subject;
    strings_add_once(audit->arena, &result->drivers, manifest->lock.driver_version);
    return 0;
}

/* Programs find the driver in use at the usual paths. An earlier release's agent is not used. */
static void check_usual_path(const struct audit *audit, const struct stored_part *part,
                             const struct manifest_file *file)
{
    const struct sysroot *root = &audit->root;
    const char *stored = path_join(audit->arena, part->directory, file->path);
    struct hash found;

    if (!root_has(root, stored) || sysroot_same_file(root, file->path, stored) ||
        (file->role == ROLE_AGENT && !audit->store.current->has_ids))
        return;
    if (file->target
            ? text_equal(root_link(root, file->path), file->target)
            : sysroot_hash(root, file->path, &found) > 0 && text_equal(found.hex, file->sha256))
        return;
    add_root_fault(audit, file->path, "it does not lead to the file of the driver in use");
}

static void check_usual_paths(const struct audit *audit, const struct stored_driver *driver)
{
    list_each (file, &driver->part->files)
        if (file_has_usual_path(file))
            check_usual_path(audit, driver->part, file);
    list_each (set, &driver->bound)
        list_each (file, &(*set)->part->files)
            if (text_equal(file->kernel, (*set)->kernel))
                check_usual_path(audit, (*set)->part, file);
}

/* The manifest's paths start at `top`. */
static int check_manifest(const struct audit *audit, const char *top,
                          const char *metadata_directory, const struct manifest_files *held)
{
    const char *name =
        below(audit->arena, top, path_join(audit->arena, metadata_directory, MANIFEST_NAME));
    autoclose int top_fd = tree_open(audit->root.fd, top, O_RDONLY | O_DIRECTORY);
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    const int result =
        artifact_open_installed(audit->arena, top_fd, metadata_directory, held, name, &artifact);

    if (result == -STATUS_INPUT) {
        add_root_fault(audit, name, arena_strdup(audit->arena, error_text()));
        return 0;
    }
    TRY(result);
    return check_artifact(audit, &artifact, top);
}

static int check_extension(const struct audit *audit, const char *path)
{
    autoclose int fd = tree_open(audit->root.fd, path, O_RDONLY | O_NONBLOCK);
    autoartifact struct artifact artifact = ARTIFACT_INIT;

    TRY(artifact_open_file(audit->arena, fd, path, file_temporary(), ARTIFACT_FACTS, &artifact));
    return check_artifact(audit, &artifact, path);
}

/* What `install` has put beside the artifact's own files. */
static int check_recorded(const struct audit *audit, const char *path)
{
    struct hash found;
    const int exists = TRY(sysroot_hash(&audit->root, path, &found));

    /* To disable the unit is the user's right. */
    if (!exists && !text_equal(path, ENABLING_LINK))
        add_root_fault(audit, path, "it is missing");
    else if (exists && !owned_has(&audit->root, path, &found))
        add_root_fault(audit, path, "it has changed since nvbuild installed it");
    else if (starts_with(path, EXTENSIONS_DIRECTORY "/"))
        return check_extension(audit, path);
    return 0;
}

static int check_all(struct audit *audit)
{
    TRY(store_read(&audit->root, &audit->store));
    const bool is_unstored = !audit->store.current && root_has(&audit->root, MANIFEST_PATH) &&
                             !root_link(&audit->root, MANIFEST_PATH);

    list_each (part, &audit->store.parts)
        list_each (metadata, &(*part)->metadata)
            TRY(check_manifest(audit, (*part)->directory, *metadata, &(*part)->files));
    if (is_unstored)
        return check_manifest(audit, ".", METADATA_DIRECTORY, NULL);
    if (audit->store.current)
        check_usual_paths(audit, audit->store.current);
    else if (audit->store.parts.count > 0 || root_link(&audit->root, MANIFEST_PATH))
        add_root_fault(audit, CURRENT_LINK, "it leads to no installed driver");
    list_each (path, &audit->root.record.files) {
        const char *target = root_link(&audit->root, *path);
        if (!starts_with(*path, STORE_DIRECTORY "/") && !(target && link_is_into_store(target)))
            TRY(check_recorded(audit, *path));
    }
    return 0;
}

int verify_root(struct arena *arena, const char *path, X509 *trusted, struct root_verdict *ret)
{
    struct audit audit = {.arena = arena, .trusted = trusted, .result = ret};

    *ret = (struct root_verdict){.is_signed = true};
    int result = sysroot_open(arena, path, &audit.root);
    if (result == 0)
        result = check_all(&audit);
    sysroot_close(&audit.root);
    if (result == 0 && ret->drivers.count == 0 && ret->verdict.faults.count == 0)
        return fail(
            STATUS_TARGET,
            "no driver of nvbuild is installed in %s\nCheck --root, or run `nvbuild install`.",
            path);
    return result;
}
