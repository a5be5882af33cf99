#include "installer/migrate.h"

#include "base/tree.h"
#include "installer/owned.h"

#define INDEX_PATH NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME

const char *stored_name(struct arena *arena, const char *version, const struct hash *manifest)
{
    return arena_printf(arena, "%s-%.8s", version, manifest->hex);
}

int migration_find(const struct sysroot *root, struct store *store)
{
    const char *index = sysroot_text(root, INDEX_PATH);
    const char *version = node_index_parse(root->arena, index).version;
    struct hash manifest;

    if (store->current || !version || !text_is_word(version) || sysroot_link(root, INDEX_PATH) ||
        !strings_contain(&root->record.files, INDEX_PATH))
        return 0;
    TRY(sysroot_hash(root, MANIFEST_PATH, &manifest));
    struct stored_driver *driver =
        stored_driver_make(root->arena, stored_name(root->arena, version, &manifest), index);
    driver->directory = ".";
    list_each (path, &root->record.files)
        if (!starts_with(*path, HOST_UNITS) && !starts_with(*path, STORE_DIRECTORY "/") &&
            sysroot_has(root, *path))
            list_add(root->arena, &driver->paths, *path);
    store_append(root->arena, store, driver);
    store->current = driver;
    return 0;
}

/* A hard link takes no space. A file on another file system, as /etc may be, must be copied. */
static int duplicate(const struct sysroot *root, const char *from, const char *to)
{
    struct root_file file = {.path = to, .target = sysroot_link(root, from)};
    autoclose int from_fd = tree_open(root->fd, path_parent(root->arena, from), O_PATH);
    autoclose int to_fd = tree_make_room(root->fd, to);
    automapping struct mapping content = {0};
    struct stat info;

    TRY(to_fd);
    if (linkat(from_fd, path_name(from), to_fd, path_name(to), 0) == 0)
        return fsync(to_fd) < 0 && errno != EINVAL ? fail(STATUS_OTHER, "cannot write %s: %m", to)
                                                   : 0;
    if (file.target)
        return sysroot_put(root, &file, NULL);
    autoclose int fd = tree_open(root->fd, from, O_RDONLY | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &info) < 0)
        return fail(STATUS_OTHER, "cannot read %s: %m", from);
    TRY(mapping_open_whole(&content, fd, from));
    file.mode = info.st_mode & 07777;
    file.size = info.st_size;
    return sysroot_put(root, &file, content.data);
}

int migration_run(struct sysroot *root, struct store *store)
{
    struct stored_driver *driver = store->current;

    if (!driver || !text_equal(driver->directory, "."))
        return 0;
    driver->directory = path_join(root->arena, STORE_DIRECTORY, driver->name);
    list_each (path, &driver->paths) {
        struct hash hash;
        TRY(sysroot_hash(root, *path, &hash));
        owned_announce(root, path_join(root->arena, driver->directory, *path), hash.hex);
        owned_announce(root, *path, STORE_LINK_HASH);
    }
    TRY(sysroot_save_record(root));
    list_each (path, &driver->paths)
        if (!root->is_dry_run)
            TRY(duplicate(root, *path, path_join(root->arena, driver->directory, *path)));
    TRY(store_save(root, store));
    return store_turn(root, store, driver);
}
