/* What an install may replace: nothing but our own files. */
#include "installer/checks.h"
#include "installer/owned.h"
#include "installer/switch.h"

static int measure(const struct plan *plan, struct planned_file *planned)
{
    const struct source *source = &plan->delivery.source;
    automapping struct mapping content = {0};

    if (planned->file.target) {
        planned->hash = link_hash(planned->file.target);
    } else if (planned->is_image) {
        planned->file.size = extent_of_file(plan->image_fd).size;
        return sha256_of_file(plan->image_fd, "the artifact", &planned->hash);
    } else if (planned->text) {
        planned->file.size = (int64_t)strlen(planned->text);
        planned->hash = text_hash(planned->text);
    } else if (planned->content) {
        planned->file.size = (int64_t)planned->content->size;
        planned->hash = sha256_of(planned->content->data, planned->content->size);
    } else {
        TRY(source->map(source->context, planned->from, &content));
        planned->file.size = (int64_t)content.size;
        planned->hash = sha256_of(content.data, content.size);
    }
    return 0;
}

/* `systemctl enable` may spell the same unit's directory in another way. */
static bool is_users_link(const struct sysroot *root, const struct store *store,
                          const struct planned_file *planned)
{
    const char *target = sysroot_link(root, planned->file.path);

    return planned->file.target && target && (root->record.exists || !store->current) &&
           !strings_contain(&root->record.files, planned->file.path) &&
           text_equal(path_name(target), path_name(planned->file.target));
}

static int fail_taken(const struct sysroot *root, const char *path, bool was_ours)
{
    if (was_ours)
        return fail(STATUS_TARGET,
                    "%s has changed since nvbuild installed it\nMove it away, and install again.",
                    path_join(root->arena, root->path, path));
    return fail(STATUS_TARGET,
                "%s exists, and nvbuild did not install it\n"
                "Move it away, or remove the driver that it belongs to; nvidia-uninstall removes a "
                "runfile's.",
                path_join(root->arena, root->path, path));
}

static int claim_usual_paths(const struct sysroot *root, const struct store *store,
                             const struct inventory *inventory)
{
    const struct stored_part *current = store->current ? store->current->part : NULL;

    list_each (file, &inventory->files.list) {
        const struct inventory_file *in_use =
            current ? inventory_find(&current->files, file->path) : NULL;
        const char *stored =
            current ? path_join(root->arena, current->directory, file->path) : NULL;
        /* Any release of it serves, and NVIDIA's IMEX package brings one. */
        if (!text_equal(file->path, "usr/bin/nvidia-modprobe") &&
            path_is_foreign(root, &store->parts, file->path))
            return fail_taken(root, file->path,
                              in_use || strings_contain(&root->record.files, file->path));
        /* An edit through the usual path lands in the store, where it would no longer count. */
        if (in_use && role_is_text(file->role) && !text_equal(current->directory, ".") &&
            sysroot_has(root, stored) && !part_has_intact(root, current, in_use))
            return fail_taken(root, stored, true);
    }
    return 0;
}

int plan_claim(struct sysroot *root, const struct store *store, struct plan *plan)
{
    size_t kept = 0;

    list_each (planned, &plan->files) {
        const char *path = planned->file.path;
        struct hash found;
        if (is_users_link(root, store, planned))
            continue;
        TRY(measure(plan, planned));
        const int exists = sysroot_hash(root, path, &found);
        TRY(exists);
        planned->is_in_place = exists && text_equal(found.hex, planned->hash.hex);
        if (!planned->is_in_place && path_is_foreign(root, &store->parts, path))
            return fail_taken(root, path, strings_contain(&root->record.files, path));
        plan->files.items[kept++] = *planned;
    }
    plan->files.count = kept;
    return plan->is_extension ? 0 : claim_usual_paths(root, store, &plan->delivery.inventory);
}
