#include "installer/import.h"

#include "installer/switch.h"

bool role_is_text(enum role role)
{
    return role == ROLE_CONFIG || role == ROLE_DATA || role == ROLE_UNIT;
}

bool part_has_intact(const struct sysroot *root, const struct stored_part *part,
                     const struct manifest_file *file)
{
    const char *path = path_join(root->arena, part->directory, file->path);
    struct hash found;

    if (file->target)
        return text_equal(root_link(root, path), file->target);
    return sysroot_hash(root, path, &found) > 0 && text_equal(found.hex, file->sha256);
}

const char *whole_part_name(struct arena *arena, const struct inventory *inventory)
{
    const struct manifest_file *manifest = manifest_find_file(&inventory->files, MANIFEST_PATH);

    return arena_printf(arena, "%s-%.8s", inventory->version, manifest->sha256);
}

struct stored_part *import_find(const struct store *store, const struct inventory *inventory,
                                const char *kernel)
{
    const char *id = kernel ? part_ids_modules(&inventory->ids, kernel) : inventory->ids.driver;

    list_each (set, &store->sets)
        if (text_equal((*set)->id, id) &&
            text_equal((*set)->part->inventory.signer, inventory->signer))
            return (*set)->part;
    return list_lookup(driver, &store->drivers,
                       text_equal((*driver)->id, id) &&
                           text_equal((*driver)->part->inventory.signer, inventory->signer),
                       (*driver)->part);
}

static void add_file(struct import *import, struct manifest_file file,
                     const struct delivery *delivery, const char *from)
{
    list_add(import->root->arena, &import->files,
             (struct import_file){.file = file, .source = &delivery->source, .from = from});
}

/* Of the files from `first` on, keeps those that the part has lost. An edited text stays. */
static void keep_repairs(struct import *import, size_t first, struct stored_part *part)
{
    const struct sysroot *root = import->root;
    struct stored_driver *driver = store_driver_of(import->store, part);
    size_t count = first;

    for (size_t i = first; i < import->files.count; i++) {
        const struct manifest_file *file = &import->files.items[i].file,
                                   *own = manifest_find_file(&part->files, file->path);
        if (own && text_equal(own->sha256, file->sha256) && !part_has_intact(root, part, own) &&
            !(role_is_text(own->role) &&
              root_has(root, path_join(root->arena, part->directory, own->path))))
            import->files.items[count++] = import->files.items[i];
    }
    import->files.count = count;
    if (driver)
        driver->is_whole = true;
    list_each (set, &import->store->sets)
        (*set)->is_whole |= (*set)->part == part;
}

/* Makes a part of the files from `first` on, unless the store has it. */
static struct stored_part *close_part(struct import *import, size_t first, struct stored_part *part,
                                      const char *name, const struct delivery *delivery)
{
    struct arena *arena = import->root->arena;
    struct manifest_files files = {0};

    if (!part)
        part = store_find(import->store, name);
    if (part) {
        keep_repairs(import, first, part);
    } else {
        for (size_t i = first; i < import->files.count; i++)
            list_add(arena, &files, import->files.items[i].file);
        part =
            store_add(arena, import->store, name, &delivery->inventory, files, &delivery->source);
        list_add(arena, &import->new_parts, part);
    }
    for (size_t i = first; i < import->files.count; i++)
        import->files.items[i].part = part;
    store_set_order(arena, import->store, part, false);
    /* An operator who installs a tarball wants it, whatever became of an earlier package. */
    if (delivery->package || part->is_released) {
        part->package = delivery->package;
        part->is_released = false;
        list_add(arena, &import->marked, part);
    }
    return part;
}

struct stored_driver *import_driver(struct import *import, const struct delivery *delivery,
                                    const struct delivery *files)
{
    struct arena *arena = import->root->arena;
    const struct inventory *inventory = &delivery->inventory;
    const char *id = inventory->ids.driver;
    const size_t first = import->files.count;

    if (files) {
        list_each (listed, &files->inventory.files) {
            struct manifest_file file = *listed;
            if (file.role == ROLE_METADATA)
                file.path = path_join(arena, FILES_METADATA, path_name(file.path));
            add_file(import, file, files, listed->path);
        }
    }
    list_each (file, &inventory->files)
        if (!file->kernel || !id)
            add_file(import, *file, delivery, file->path);
    const char *name = id ? arena_printf(arena, "%s-%s", inventory->version,
                                         short_id(arena, id, inventory->signer))
                          : whole_part_name(arena, inventory);
    return store_driver_of(
        import->store,
        close_part(import, first, import_find(import->store, inventory, NULL), name, delivery));
}

void import_modules(struct import *import, const struct delivery *delivery, const char *kernel)
{
    struct arena *arena = import->root->arena;
    const struct inventory *inventory = &delivery->inventory;
    const char *id = part_ids_modules(&inventory->ids, kernel);
    const size_t first = import->files.count;

    if (!id)
        return;
    list_each (file, &inventory->files)
        if (file->kernel ? text_equal(file->kernel, kernel) : goes_with_modules(file))
            add_file(import, *file, delivery, file->path);
    close_part(
        import, first, import_find(import->store, inventory, kernel),
        arena_printf(arena, SET_NAME_START "%s-%s", kernel, short_id(arena, id, inventory->signer)),
        delivery);
}

/* The path of an equal file in another part; NULL if there is none. A text may be edited later. */
static const char *find_equal(const struct import *import, const struct import_file *wanted)
{
    const struct manifest_file *file = &wanted->file;

    if (file->target || role_is_text(file->role))
        return NULL;
    list_each (part, &import->store->parts) {
        const struct manifest_file *other = manifest_find_file(&(*part)->files, file->path);
        if (*part != wanted->part && other && text_equal(other->sha256, file->sha256) &&
            other->mode == file->mode && part_has_intact(import->root, *part, other))
            return path_join(import->root->arena, (*part)->directory, file->path);
    }
    return NULL;
}

int64_t import_size(const struct import *import, int64_t block)
{
    int64_t size = 0;

    list_each (one, &import->files)
        if (one->source->fd < 0 && !find_equal(import, one))
            size += one->file.size + 2 * block;
    return size;
}

static int write_file(const struct import *import, const struct import_file *one)
{
    struct sysroot *root = import->root;
    const struct root_file file = {path_join(root->arena, one->part->directory, one->file.path),
                                   one->file.target, one->file.mode, one->file.size};
    automapping struct mapping content = {0};

    strings_add_once(root->arena, &root->report.written, file.path);
    if (root->is_dry_run)
        return 0;
    log_progress("install", "%s", one->file.path);
    if (file.target)
        return sysroot_put(root, &file, NULL);
    /* In a repair, the usual path may be a hard link to the damaged file. */
    if (text_equal(one->part->name, sysroot_current_name(root)) &&
        !root_link(root, one->file.path) && sysroot_same_file(root, one->file.path, file.path))
        TRY(put_usual_link(root, one->file.path, one->part->directory));
    const char *equal = find_equal(import, one);
    if (equal)
        return sysroot_put_shared(root, &file, root->fd, equal);
    if (one->source->fd >= 0)
        return sysroot_put_shared(root, &file, one->source->fd, one->from);
    TRY(one->source->map(one->source->context, one->from, &content));
    if ((int64_t)content.size != file.size)
        return fail(STATUS_INPUT, "%s is not of the size that its manifest gives", one->from);
    return sysroot_put(root, &file, content.data);
}

static int write_parts(const struct import *import)
{
    const struct sysroot *root = import->root;

    list_each (part, &import->marked) {
        const char *path = path_join(root->arena, (*part)->directory, PACKAGE_MARK);
        TRY((*part)->package ? sysroot_write_text(
                                   root, path, arena_printf(root->arena, "%s\n", (*part)->package))
                             : sysroot_remove(root, path, false));
    }
    list_each (one, &import->files)
        TRY(write_file(import, one));
    return 0;
}

int import_run(const struct import *import)
{
    struct sysroot *root = import->root;

    owned_announce_directory(root, STORE_DIRECTORY);
    TRY(sysroot_save_record(root));
    const int result = write_parts(import);
    if (result >= 0)
        return 0;
    const char *failure = arena_strdup(root->arena, error_text());
    list_each (part, &import->new_parts)
        if (!text_equal((*part)->name, sysroot_current_name(root)))
            sysroot_remove_part(root, (*part)->directory);
    owned_remove(root, &(struct strings){0});
    return fail(-result, "%s", failure);
}
