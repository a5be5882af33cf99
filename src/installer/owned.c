#include "installer/sysroot.h"

/* A line of the record's hashes is "HASH PATH". */
static const char *path_of(const char *line)
{
    const char *space = strchr(line, ' ');

    return space ? space + 1 : "";
}

bool owned_has(const struct sysroot *root, const char *path, const struct hash *found)
{
    bool has_hash = false;

    list_each (line, &root->record.hashes) {
        if (!text_equal(path_of(*line), path))
            continue;
        if (*found->hex && starts_with(*line, found->hex))
            return true;
        has_hash = true;
    }
    return !has_hash && strings_contain(&root->record.files, path);
}

void owned_announce_directory(struct sysroot *root, const char *path)
{
    for (; !root_has(root, path); path = path_parent(root->arena, path))
        strings_add_once(root->arena, &root->record.directories, path);
}

void owned_announce(struct sysroot *root, const char *path, const char *hash)
{
    struct install_record *record = &root->record;
    struct arena *arena = root->arena;
    struct hash found;

    /* An older record gave it no hash, and the new one alone would disown what is there. */
    if (owned_has(root, path, &(struct hash){0}) && sysroot_hash(root, path, &found) > 0 &&
        *found.hex)
        strings_printf(arena, &record->hashes, "%s %s", found.hex, path);
    strings_add_once(arena, &record->hashes, arena_printf(arena, "%s %s", hash, path));
    strings_add_once(arena, &record->files, path);
    owned_announce_directory(root, path_parent(arena, path));
}

void owned_confirm(struct sysroot *root, const char *path, const char *hash)
{
    list_keep(line, &root->record.hashes,
              !text_equal(path_of(*line), path) || (hash && starts_with(*line, hash)));
}

void owned_forget(struct sysroot *root, const struct strings *paths)
{
    list_each (path, paths)
        owned_confirm(root, *path, NULL);
    root->record.files = owned_except(root, paths);
}

int owned_put(struct sysroot *root, const struct root_file *file, const void *data)
{
    const int written = sysroot_put(root, file, data);

    if (written > 0)
        strings_add_once(root->arena, &root->report.written, file->path);
    return written;
}

bool path_is_gate(const char *path)
{
    return strstr(path, ".service.d/");
}

static int remove_file(struct sysroot *root, const char *path)
{
    const int removed = sysroot_remove(root, path, false);
    if (removed > 0)
        strings_add_once(root->arena, &root->report.removed, path);
    return removed;
}

static void remove_empty_directories(struct sysroot *root)
{
    struct strings *directories = &root->record.directories, remaining = {0};

    strings_sort(directories);
    for (size_t i = directories->count; i-- > 0;)
        if (!sysroot_remove(root, directories->items[i], true) &&
            root_has(root, directories->items[i]))
            list_add(root->arena, &remaining, directories->items[i]);
    *directories = remaining;
}

int owned_remove_checked(struct sysroot *root, const struct strings *paths)
{
    const size_t before = root->report.removed.count;

    list_each (path, paths)
        if (path_is_gate(*path))
            TRY(remove_file(root, *path));
    /* A running systemd must forget the gates before the agent goes, or kubelet could not start. */
    if (root->report.removed.count > before)
        TRY(sysroot_reload_units(root));
    list_each (path, paths)
        if (!path_is_gate(*path))
            TRY(remove_file(root, *path));
    owned_forget(root, paths);
    return 0;
}

int owned_remove(struct sysroot *root, const struct strings *paths)
{
    struct strings unchanged = {0};

    list_each (path, paths) {
        struct hash found;
        const int exists = TRY(sysroot_hash(root, *path, &found));
        if (!exists || owned_has(root, *path, &found))
            list_add(root->arena, &unchanged, *path);
        else
            log_warning("%s has changed since nvbuild installed it, so it stays",
                        path_join(root->arena, root->path, *path));
    }
    TRY(owned_remove_checked(root, &unchanged));
    owned_forget(root, paths);
    remove_empty_directories(root);
    return 0;
}

struct strings owned_except(const struct sysroot *root, const struct strings *kept)
{
    return strings_select(root->arena, path, &root->record.files, !strings_contain(kept, *path),
                          *path);
}
