#include "installer/switch.h"

enum way {
    THROUGH_CURRENT,
    REAL,
    DIRECT, /* to a directory that is not the driver's */
};

struct usual_path {
    const struct manifest_file *file;
    const char *directory;
    enum way way;
};

DEFINE_LIST(usual_paths, struct usual_path);

static const struct usual_path *find_usual(const struct usual_paths *paths, const char *path)
{
    return list_find(usual, paths, text_equal(usual->file->path, path));
}

bool file_has_usual_path(const struct manifest_file *file)
{
    return !file->kernel &&
           !starts_with(file->path, NODE_DATA_DIRECTORY "/" NODE_KERNELS_NAME "/") &&
           !starts_with(file->path, METADATA_DIRECTORY "/" NODE_KERNELS_NAME "/") &&
           !starts_with(file->path, FILES_METADATA "/");
}

static void add_modules(struct arena *arena, const struct module_set *set, enum way way,
                        struct usual_paths *paths)
{
    list_each (file, &set->part->files)
        if (text_equal(file->kernel, set->kernel))
            list_add(arena, paths, (struct usual_path){file, set->part->directory, way});
}

static struct usual_paths paths_of(const struct situation *situation,
                                   const struct stored_driver *driver)
{
    struct arena *arena = situation->arena;
    struct usual_paths paths = {0};

    if (!driver)
        return paths;
    list_each (file, &driver->part->files) {
        struct usual_path usual = {file, driver->part->directory, THROUGH_CURRENT};
        if (file->role == ROLE_LIBRARY || file->role == ROLE_TOOL)
            usual.way = REAL;
        if (file->role == ROLE_AGENT && !driver->has_ids)
            usual = (struct usual_path){file, SPARE_AGENT_DIRECTORY, DIRECT};
        if (file_has_usual_path(file))
            list_add(arena, &paths, usual);
    }
    list_each (set, &driver->bound)
        add_modules(arena, *set, THROUGH_CURRENT, &paths);
    /* Kernels that this driver does not serve have the modules that they would boot with. */
    strings_each (kernel, store_kernels(arena, &situation->store, NULL)) {
        const struct module_set *set = policy_choose(situation, kernel).set;
        if (set && !driver_bound_set(driver, kernel))
            add_modules(arena, set, DIRECT, &paths);
    }
    return paths;
}

/* "../" for each step from a directory up to the root, wherever the root's links have put it. */
static const char *way_up(const struct sysroot *root, const char *directory)
{
    autoclose int fd = tree_open(root->fd, directory, O_PATH | O_DIRECTORY);
    const char *way = "";

    if (fd < 0)
        return arena_printf(root->arena, "../%s",
                            way_up(root, path_parent(root->arena, directory)));
    while (fd >= 0 && !file_is_same(fd, root->fd)) {
        way = arena_printf(root->arena, "../%s", way);
        close_fd(&fd);
        fd = tree_open(root->fd, path_join(root->arena, directory, way), O_PATH | O_DIRECTORY);
    }
    return way;
}

/* It is relative, so that it also leads right in a root that is mounted elsewhere. */
static struct root_file link_to(const struct sysroot *root, const char *path, const char *directory,
                                const char *name)
{
    return (struct root_file){.path = path,
                              .target = arena_printf(root->arena, "%s%s/%s",
                                                     way_up(root, path_parent(root->arena, path)),
                                                     directory, name)};
}

int put_usual_link(struct sysroot *root, const char *path, const char *directory)
{
    const struct root_file link = link_to(root, path, directory, path);

    return owned_put(root, &link, NULL);
}

/* A user may have written to a hard link, and a copy of the root may have lost the linking. */
static bool has_file_of(const struct sysroot *root, const char *path, const char *directory,
                        const struct manifest_file *file)
{
    const char *target = root_link(root, path);
    struct hash found;

    if (target || file->target)
        return text_equal(target, file->target);
    return sysroot_same_file(root, path, path_join(root->arena, directory, path)) ||
           (sysroot_hash(root, path, &found) > 0 && text_equal(found.hex, file->sha256));
}

bool path_is_foreign(const struct sysroot *root, const struct stored_parts *parts, const char *path)
{
    const char *target = root_link(root, path);
    struct hash found;

    if (target ? link_is_into_store(target) || root->cedes_links : !root_has(root, path))
        return false;
    if (strings_contain(&root->ceded, path))
        return false;
    for (int by_content = 0; by_content <= 1; by_content++) {
        list_each (part, parts) {
            const struct manifest_file *file = manifest_find_file(&(*part)->files, path);
            if (file &&
                (by_content ? has_file_of(root, path, (*part)->directory, file)
                            : !target && sysroot_same_file(
                                             root, path,
                                             path_join(root->arena, (*part)->directory, path))))
                return false;
        }
    }
    return sysroot_hash(root, path, &found) < 0 || !owned_has(root, path, &found);
}

/* Leaves out each path at which the user or another package has put a file. */
static int claim_paths(struct sysroot *root, const struct stored_parts *known,
                       struct usual_paths *paths)
{
    size_t count = 0;

    list_each (usual, paths) {
        const char *path = usual->file->path;
        if (path_is_foreign(root, known, path)) {
            log_warning("%s is not nvbuild's, so it stays in place of the driver's",
                        path_join(root->arena, root->path, path));
            continue;
        }
        owned_announce_directory(root, path_parent(root->arena, path));
        paths->items[count++] = *usual;
    }
    paths->count = count;
    return sysroot_save_record(root);
}

static int bind_sets(struct sysroot *root, const struct situation *situation,
                     struct stored_driver *driver)
{
    const struct store *store = &situation->store;
    struct stored_driver before = *driver;

    memset(&driver->bound, 0, sizeof(driver->bound));
    strings_each (kernel, store_kernels(root->arena, store, driver)) {
        struct module_set *set = store_set_for(store, driver, kernel),
                          *bound = driver_bound_set(&before, kernel);
        /* The loaded modules may yet need their siblings. */
        if (bound && driver == store->current && situation->is_busy &&
            text_equal(kernel, situation->kernels.running) && store_find(store, bound->part->name))
            set = bound;
        list_add(root->arena, &driver->bound, set);
        const struct root_file link =
            link_to(root, path_join(root->arena, driver->part->directory, set->place),
                    set->part->directory, set->place);
        if (set->part != driver->part)
            TRY(owned_put(root, &link, NULL));
    }
    list_each (set, &before.bound) {
        const char *path = path_join(root->arena, driver->part->directory, (*set)->place);
        if (driver_bound_set(driver, (*set)->kernel) || !root_link(root, path))
            continue;
        TRY(sysroot_remove(root, path, false));
        do
            path = path_parent(root->arena, path);
        while (!root->is_dry_run && sysroot_remove(root, path, true) > 0);
    }
    return 0;
}

/* Until the turn, a path that works goes on working, and a new one leads nowhere. */
static int prepare_path(struct sysroot *root, const struct usual_path *old,
                        const struct usual_path *new)
{
    const char *path = new->file->path;

    if (new->way == DIRECT)
        return put_usual_link(root, path, new->directory);
    if (old && new->way == REAL && has_file_of(root, path, new->directory, new->file) &&
        text_equal(old->file->sha256, new->file->sha256))
        return 0;
    if ((old && old->way != DIRECT) || !root_has(root, path))
        return put_usual_link(root, path, CURRENT_LINK);
    return 0;
}

/* The real files that the next driver lacks must go with the turn, or ldconfig would take them. */
static int prepare_leaving(const struct sysroot *root, const struct stored_parts *known,
                           const struct usual_paths *old, const struct usual_paths *new)
{
    list_each (usual, old) {
        const char *path = usual->file->path;
        const struct root_file link = link_to(root, path, CURRENT_LINK, path);
        if (usual->way == REAL && !find_usual(new, path) && root_has(root, path) &&
            !path_is_foreign(root, known, path))
            TRY(sysroot_put(root, &link, NULL));
    }
    return 0;
}

static int finish_path(struct sysroot *root, const struct usual_path *usual)
{
    const struct manifest_file *file = usual->file;
    const struct root_file real = {file->path, file->target, file->mode, file->size};
    const char *stored = path_join(root->arena, usual->directory, file->path);

    if (usual->way != REAL)
        return put_usual_link(root, file->path,
                              usual->way == DIRECT ? usual->directory : CURRENT_LINK);
    if (file->target)
        return owned_put(root, &real, NULL);
    /* What a damaged driver has lost, a reading reports. */
    if (has_file_of(root, file->path, usual->directory, file) ||
        (!root->is_dry_run && !root_has(root, stored)))
        return 0;
    strings_add_once(root->arena, &root->report.written, file->path);
    return root->is_dry_run ? 0 : sysroot_put_shared(root, &real, root->fd, stored);
}

static int remove_paths(struct sysroot *root, const struct stored_parts *known,
                        const struct usual_paths *old, const struct usual_paths *kept,
                        bool only_gates)
{
    struct strings seen = {0}, stale = {0};

    list_each (part, known) {
        list_each (file, &(*part)->files) {
            if (find_usual(kept, file->path) || strings_contain(&seen, file->path) ||
                (only_gates && !path_is_gate(file->path)))
                continue;
            list_add(root->arena, &seen, file->path);
            if (!path_is_foreign(root, known, file->path))
                list_add(root->arena, &stale, file->path);
            else if (find_usual(old, file->path) && !only_gates)
                log_warning("%s has changed since nvbuild installed it, so it stays",
                            path_join(root->arena, root->path, file->path));
        }
    }
    return owned_remove_checked(root, &stale);
}

int store_turn(const struct sysroot *root, struct store *store, struct stored_driver *driver)
{
    const char *target = path_join(root->arena, path_name(STORE_DIRECTORY), driver->part->name);

    TRY(sysroot_put(root, &(struct root_file){.path = CURRENT_LINK, .target = target}, NULL));
    store->current = driver;
    return 0;
}

static int switch_off(struct sysroot *root, struct store *store, const struct stored_parts *known,
                      const struct usual_paths *old)
{
    const struct usual_paths none = {0};

    TRY(remove_paths(root, known, old, &none, true));
    /* As links they go at once. On a full disk that may fail, and they go a moment later. */
    prepare_leaving(root, known, old, &none);
    TRY(sysroot_remove(root, CURRENT_LINK, false));
    store->current = NULL;
    return remove_paths(root, known, old, &none, false);
}

static int turn_to(struct sysroot *root, struct situation *situation,
                   const struct stored_parts *known, const struct usual_paths *old,
                   const struct usual_paths *new, struct stored_driver *driver)
{
    list_each (usual, new)
        TRY(prepare_path(root, find_usual(old, usual->file->path), usual));
    TRY(prepare_leaving(root, known, old, new));
    /* Whatever is loaded now did not come from this driver, even if it has its version. */
    if (!root->is_dry_run && !loaded_read(root->arena, root->path).modules_id)
        TRY(loaded_note(root->arena, root->path, (struct loaded_build){.modules_id = "unknown"}));
    return store_turn(root, &situation->store, driver);
}

int store_switch(struct sysroot *root, struct situation *situation,
                 const struct stored_parts *known, struct stored_driver *driver)
{
    struct store *store = &situation->store;
    const struct usual_paths old = paths_of(situation, store->current);

    if (!driver)
        return switch_off(root, store, known, &old);
    list_each (stored, &store->drivers)
        TRY(bind_sets(root, situation, *stored));
    const struct usual_paths wanted = paths_of(situation, driver);
    struct usual_paths new = paths_of(situation, driver);
    TRY(claim_paths(root, known, &new));
    if (driver != store->current)
        TRY(turn_to(root, situation, known, &old, &new, driver));
    /* A link to a library follows that library. */
    for (int links = 0; links <= 1; links++)
        list_each (usual, &new)
            if ((usual->file->target != NULL) == links)
                TRY(finish_path(root, usual));
    return remove_paths(root, known, &old, &wanted, false);
}
