/* What an install may replace: nothing but our own files, and only for the same signer. */
#include "base/tree.h"
#include "installer/checks.h"
#include "installer/migrate.h"
#include "installer/owned.h"

const char *plan_text_file(struct arena *arena, const struct plan *plan, const char *path)
{
    automapping struct mapping text = {0};

    return plan->source.map(plan->source.context, path, &text) > 0
               ? arena_strndup(arena, (const char *)text.data, text.size)
               : "";
}

static int measure(const struct plan_source *source, struct planned_file *planned)
{
    automapping struct mapping content = {0};

    if (planned->file.target) {
        planned->hash = link_hash(planned->file.target);
        return 0;
    }
    if (planned->is_image) {
        planned->file.size = extent_of_file(source->image_fd).size;
        return sha256_of_file(source->image_fd, "the artifact", &planned->hash);
    }
    if (planned->text) {
        planned->file.size = (int64_t)strlen(planned->text);
        planned->hash = text_hash(planned->text);
        return 0;
    }
    TRY(source->map(source->context, planned->from, &content));
    planned->file.size = (int64_t)content.size;
    return source->hash(source->context, planned->from, &planned->hash);
}

/* `systemctl enable` may spell the same unit's directory in another way. */
static bool is_users_link(const struct sysroot *root, const struct planned_file *planned)
{
    const char *target = sysroot_link(root, planned->file.path);

    return planned->file.target && !planned->from && target &&
           !strings_contain(&root->record.files, planned->file.path) &&
           text_equal(path_name(target), path_name(planned->file.target));
}

/* Returns 1 if the path has the wanted content already. */
static int check_owner(const struct sysroot *root, const char *path, const struct hash *wanted)
{
    struct hash found;
    int exists = sysroot_hash(root, path, &found);

    TRY(exists);
    if (!exists || text_equal(found.hex, wanted->hex) || owned_has(root, path, &found))
        return exists && text_equal(found.hex, wanted->hex);
    if (strings_contain(&root->record.files, path))
        return fail(STATUS_TARGET,
                    "%s has changed since nvbuild installed it\nMove it away, and install again.",
                    path_join(root->arena, root->path, path));
    return fail(STATUS_TARGET,
                "%s exists, and nvbuild did not install it\n"
                "Move it away, or remove the driver that it belongs to; nvidia-uninstall removes a "
                "runfile's.",
                path_join(root->arena, root->path, path));
}

/* Extensions for other versions of the OS stay, for an update or a rollback, with their keys. */
static void keep_other_extensions(const struct sysroot *root, struct plan *plan)
{
    const struct install_record *record = &root->record;
    const char *own = arena_printf(root->arena, "-%s%s-", plan->os_id, plan->os_version);
    bool any = false;

    list_each (path, &record->files) {
        if (starts_with(*path, EXTENSIONS_DIRECTORY "/") && !strstr(*path, own)) {
            list_add(root->arena, &plan->paths, *path);
            any = true;
        }
    }
    list_each (path, &record->files)
        if (any && starts_with(*path, VERITY_CERTIFICATES))
            strings_add_once(root->arena, &plan->paths, *path);
}

static int describe_driver(struct arena *arena, struct plan *plan)
{
    const char *index = plan_text_file(arena, plan, NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME);
    const char *version = node_index_parse(arena, index).version;
    struct hash manifest = {0};

    if (!version || !text_is_word(version))
        return fail(STATUS_INPUT, "the artifact's index does not name its driver");
    TRY(plan->source.hash(plan->source.context, MANIFEST_PATH, &manifest));
    plan->driver = stored_driver_make(arena, stored_name(arena, version, &manifest), index);
    return 0;
}

static bool is_foreign(const struct sysroot *root, const char *path, const struct hash *wanted)
{
    return check_owner(root, path, wanted) == -STATUS_TARGET;
}

static int move_to_store(struct sysroot *root, const struct store *store, struct plan *plan,
                         struct planned_file *planned)
{
    const char *path = planned->file.path;
    /* Any release of it serves, and NVIDIA's IMEX package brings one. */
    const int is_unpacked =
        text_equal(path, "usr/bin/nvidia-modprobe") && is_foreign(root, path, &planned->hash)
            ? 0
            : check_owner(root, path, &planned->hash);

    TRY(is_unpacked);
    /* Unpacking this very artifact by hand leaves the same content. */
    if (is_unpacked)
        owned_announce(root, path, planned->hash.hex);
    /* An edit through the usual path lands in the store, where it would no longer count. */
    const char *in_use =
        store->current ? path_join(root->arena, store->current->directory, path) : NULL;
    if (strings_contain(&root->record.files, in_use))
        TRY(check_owner(root, in_use, &planned->hash));
    list_add(root->arena, &plan->driver->paths, path);
    planned->file.path = path_join(root->arena, plan->driver->directory, path);
    return 0;
}

int plan_claim(struct sysroot *root, const struct store *store, struct plan *plan)
{
    size_t kept = 0;

    TRY(describe_driver(root->arena, plan));
    list_each (planned, &plan->files) {
        if (is_users_link(root, planned))
            continue;
        TRY(measure(&plan->source, planned));
        if (!plan->is_extension && planned->from)
            TRY(move_to_store(root, store, plan, planned));
        const int is_in_place = check_owner(root, planned->file.path, &planned->hash);
        TRY(is_in_place);
        planned->is_in_place = is_in_place;
        list_add(root->arena, &plan->paths, planned->file.path);
        plan->files.items[kept++] = *planned;
    }
    plan->files.count = kept;
    if (plan->is_extension)
        keep_other_extensions(root, plan);
    return 0;
}

int plan_check_signer(const struct sysroot *root, const struct plan *plan, struct strings signers)
{
    autoclose int fd =
        tree_open(root->fd, METADATA_DIRECTORY "/" CERTIFICATE_NAME, O_RDONLY | O_NONBLOCK);
    struct hash hash;

    if (fd >= 0) {
        TRY(sha256_of_file(fd, CERTIFICATE_NAME, &hash));
        list_add(root->arena, &signers, hash.hex);
    }
    if (signers.count == 0 || strings_contain(&signers, plan->signer))
        return 0;
    return fail(
        STATUS_INPUT,
        "the driver in %s is signed by the certificate %.16s, and the artifact %s%s\n"
        "If the node trusts that, as after a change of keys, pass --force to `nvbuild install`.",
        root->path, signers.items[0], plan->signer ? "by another, of " : "by none",
        plan->signer ? plan->signer_name : "");
}
