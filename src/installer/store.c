#include "installer/store.h"

#define LIST_FORMAT "nvbuild-store "

enum {
    LIST_VERSION = 2
};

const char *stored_index_text(struct arena *arena, const struct source *source)
{
    static const char directory[] = NODE_DATA_DIRECTORY "/" NODE_KERNELS_NAME;
    const char *text = source_text(arena, source, NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME);

    strings_each (kernel, tree_list(arena, source->fd, directory))
        if (!path_is_half_unpacked(kernel))
            text = arena_printf(arena, "%s\n%s", text,
                                source_text(arena, source, path_join(arena, directory, kernel)));
    return text;
}

static struct module_set *make_set(struct arena *arena, struct stored_part *part,
                                   const struct node_index *index, const char *kernel)
{
    const struct part_ids *ids = &part->inventory.ids;
    const char *id = part_ids_modules(ids, kernel);
    struct module_set *set =
        arena_copy(arena, (struct module_set){.part = part,
                                              .kernel = kernel,
                                              .id = id ?: part->name,
                                              .source = ids->source ?: part->name,
                                              .flavors = shipped_flavors(&index->modules, kernel),
                                              .is_whole = true});

    list_each (module, &index->modules) {
        if (!text_equal(module->kernel, kernel))
            continue;
        list_add(arena, &set->modules, *module);
        if (!set->place)
            set->place = module->path;
        while (strchr(set->place, '/') &&
               !starts_with(module->path, path_join(arena, set->place, "")))
            set->place = path_parent(arena, set->place);
    }
    list_each (package, &index->packages)
        if (text_equal(package->kernel, kernel))
            list_add(arena, &set->packages, *package);
    return set;
}

static struct stored_driver *make_driver(struct arena *arena, struct stored_part *part,
                                         const struct source *source)
{
    const struct part_ids *ids = &part->inventory.ids;
    const bool has_ids = ids->driver && ids->source && ids->variant;
    struct stored_driver *driver = arena_copy(
        arena, (struct stored_driver){.part = part,
                                      .version = part->inventory.version,
                                      .id = has_ids ? ids->driver : part->name,
                                      .source = has_ids ? ids->source : part->name,
                                      .variant = has_ids ? ids->variant : part->name,
                                      .has_ids = has_ids,
                                      .is_whole = true,
                                      .gpu_table = source_text(
                                          arena, source, NODE_DATA_DIRECTORY "/" NODE_GPUS_NAME)});

    /* A fault in it is for the agent to report. */
    node_settings_parse(arena, NODE_CONF_NAME,
                        source_text(arena, source, NODE_DATA_DIRECTORY "/" NODE_CONF_NAME), false,
                        &driver->defaults);
    return driver;
}

struct stored_part *store_add(struct arena *arena, struct store *store, const char *name,
                              const struct inventory *inventory, struct manifest_files files,
                              const struct source *source)
{
    const struct node_index index = node_index_parse(arena, stored_index_text(arena, source));
    struct stored_part *part = arena_alloc(arena, sizeof(*part));
    struct strings kernels = {0};

    *part = (struct stored_part){.name = name,
                                 .directory = path_join(arena, STORE_DIRECTORY, name),
                                 .inventory = *inventory,
                                 .files = files};
    list_add(arena, &store->parts, part);
    if (manifest_find_file(&files, AGENT_PATH))
        list_add(arena, &store->drivers, make_driver(arena, part, source));
    list_each (file, &files)
        if (file->kernel && shipped_flavors(&index.modules, file->kernel))
            strings_add_once(arena, &kernels, file->kernel);
    list_each (kernel, &kernels)
        list_add(arena, &store->sets, make_set(arena, part, &index, *kernel));
    return part;
}

bool goes_with_modules(const struct manifest_file *file)
{
    return file->role == ROLE_METADATA ||
           text_equal(file->path, NODE_DATA_DIRECTORY "/" NODE_INDEX_NAME) ||
           starts_with(file->path, NODE_DATA_DIRECTORY "/" NODE_KERNELS_NAME "/");
}

/* A manifest lists a whole artifact, of which a directory may hold only the driver or one set. */
static bool holds(const struct sysroot *root, const char *directory,
                  const struct manifest_file *file)
{
    if (!file->kernel)
        return !starts_with(path_name(directory), SET_NAME_START) || goes_with_modules(file);
    const char *parent = path_join(root->arena, directory, path_parent(root->arena, file->path));
    /* Behind a link, it is another directory's. */
    for (const char *path = parent; strlen(path) > strlen(directory);
         path = path_parent(root->arena, path))
        if (root_link(root, path))
            return false;
    return root_has(root, parent);
}

/* A file that CUDA needs and that was cut short counts as lost. Others may have been edited. */
static void check_files(const struct sysroot *root, const struct store *store,
                        struct stored_part *part)
{
    struct stored_driver *driver = store_driver_of(store, part);

    list_each (file, &part->files) {
        const bool has_set_size =
            file->role == ROLE_MODULE || file->role == ROLE_LIBRARY || file->role == ROLE_FIRMWARE;
        if (!has_set_size && file->role != ROLE_TOOL && file->role != ROLE_AGENT)
            continue;
        autoclose int fd =
            tree_open(root->fd, path_join(root->arena, part->directory, file->path), O_PATH);
        struct stat info;
        if (fstat(fd, &info) == 0 && (!has_set_size || file->target || info.st_size == file->size))
            continue;
        part->damage = file->path;
        if (!file->kernel && driver)
            driver->is_whole = false;
        list_each (set, &store->sets)
            if ((*set)->part == part && text_equal((*set)->kernel, file->kernel))
                (*set)->is_whole = false;
    }
}

/* Another manifest's metadata lies beside that manifest, wherever its package had it. */
static void add_files(const struct sysroot *root, const char *directory, const char *metadata,
                      const struct inventory *inventory, struct manifest_files *files)
{
    list_each (listed, &inventory->files) {
        struct manifest_file file = *listed;
        if (file.role == ROLE_METADATA)
            file.path = path_join(root->arena, metadata, path_name(file.path));
        if (holds(root, directory, &file))
            list_add(root->arena, files, file);
    }
}

static void read_part(const struct sysroot *root, const char *name, struct store *store)
{
    struct arena *arena = root->arena;
    const char *directory = path_join(arena, STORE_DIRECTORY, name);
    autoclose int fd = tree_open(root->fd, directory, O_RDONLY | O_DIRECTORY);
    const struct source source = source_of_directory(&fd);
    static const char kernels[] = METADATA_DIRECTORY "/" NODE_KERNELS_NAME;
    struct strings others = {0}, metadata = {0};
    struct manifest_files files = {0};
    struct inventory own, other;

    /* An earlier release's package, once it has been taken in, has a link in its agent's place. */
    if (fd < 0 || root_link(root, path_join(arena, directory, AGENT_PATH)) ||
        inventory_read(arena, &source, METADATA_DIRECTORY, directory, &own) <= 0)
        return;
    list_add(arena, &others, FILES_METADATA);
    strings_each (kernel, tree_list(arena, fd, kernels))
        list_add(arena, &others, path_join(arena, kernels, kernel));
    list_each (place, &others) {
        if (inventory_read(arena, &source, *place, directory, &other) <= 0)
            continue;
        add_files(root, directory, *place, &other, &files);
        list_add(arena, &metadata, *place);
    }
    add_files(root, directory, METADATA_DIRECTORY, &own, &files);
    list_add(arena, &metadata, METADATA_DIRECTORY);

    struct stored_part *part = store_add(arena, store, name, &own, files, &source);
    const char *package = text_trim(arena, source_text(arena, &source, PACKAGE_MARK));
    part->metadata = metadata;
    /* A package of version 1 put its files straight into the store. */
    if (!*package && own.is_package && !own.ids.source)
        package = name;
    part->package = *package ? package : NULL;
    part->is_released =
        *package &&
        !root_has(root, arena_printf(arena, STORE_DIRECTORY "/%s/" MANIFEST_PATH, package));
    check_files(root, store, part);
}

static void read_driver_state(const struct sysroot *root, const struct store *store,
                              struct stored_driver *driver)
{
    struct arena *arena = root->arena;
    const char *directory = driver->part->directory;

    driver->has_run = root_has(root, path_join(arena, directory, RAN_MARK));
    list_each (set, &store->sets) {
        const char *target = root_link(root, path_join(arena, directory, (*set)->place));
        if ((*set)->part == driver->part ||
            (target && strstr(target, arena_printf(arena, "/%s/", (*set)->part->name))))
            list_add(arena, &driver->bound, *set);
    }
}

/* Version 1 preferred one driver, where this release rejects the others. */
static void convert_pin(struct arena *arena, struct store *store, const char *name)
{
    struct stored_part *pinned = store_find(store, name);

    if (!pinned)
        return;
    store_set_order(arena, store, pinned, true);
    list_each (driver, &store->drivers)
        if (version_compare((*driver)->version, pinned->inventory.version) > 0)
            list_add(arena, &store->rejections,
                     (struct rejection){
                         (*driver)->has_ids ? (*driver)->variant : (*driver)->version, name});
}

/* A list that is damaged only loses the order of builds of one version. */
static void read_list(struct arena *arena, const struct strings *lines, struct store *store)
{
    const char *pinned = NULL;

    list_each (line, lines) {
        const struct strings words = text_split(arena, *line, " ");
        if (words.count == 2 && word_in(words.items[0], "pinned rolled-back"))
            pinned = words.items[1];
        else if (words.count == 2 && word_in(words.items[0], "driver package part"))
            strings_add_once(arena, &store->history, words.items[1]);
    }
    /* Of those that it does not name, the driver in use counts as the latest. */
    list_each (part, &store->parts)
        if (!store->current || *part != store->current->part)
            store_set_order(arena, store, *part, false);
    if (store->current)
        store_set_order(arena, store, store->current->part, false);
    convert_pin(arena, store, pinned);
}

static void read_intent(const struct sysroot *root, struct store *store)
{
    struct arena *arena = root->arena;
    const char *signer = text_trim(arena, root_text(root, STORE_SIGNER));

    if (text_has_form(signer, "[0-9a-f]{64}"))
        store->signer = signer;
    else if (store->current && !text_equal(signer, UNSIGNED_NAME))
        store->signer = store->current->part->inventory.signer;
    strings_each (line, text_split(arena, root_text(root, STORE_REJECTED), "\n")) {
        const struct strings words = text_split(arena, line, " ");
        list_add(arena, &store->rejections, (struct rejection){words.items[0], words.items[1]});
    }
}

int store_read(const struct sysroot *root, struct store *ret)
{
    struct arena *arena = root->arena;
    const struct strings lines = text_split(arena, root_text(root, STORE_LIST), "\n");
    const char *heading = lines.count > 0 ? after_prefix(lines.items[0], LIST_FORMAT) : NULL;
    int64_t version = 0;

    *ret = (struct store){0};
    if (heading && text_to_number(heading, 10, &version) && version > LIST_VERSION)
        return fail(STATUS_INPUT,
                    "%s is of version %lld, and this nvbuild reads up to version %d\n"
                    "Use a newer nvbuild.",
                    path_join(arena, root->path, STORE_LIST), (long long)version, LIST_VERSION);
    strings_each (name, root_list(root, STORE_DIRECTORY))
        if (text_is_word(name) && !starts_with(name, PACKAGE_NAME_START))
            read_part(root, name, ret);
    list_each (driver, &ret->drivers)
        read_driver_state(root, ret, *driver);
    ret->current = store_driver_of(ret, store_find(ret, sysroot_current_name(root)));
    ret->is_outdated = ret->current && !root_has(root, STORE_SIGNER);
    if (ret->is_outdated)
        ret->current->has_run = true;
    read_intent(root, ret);
    read_list(arena, &lines, ret);
    return 0;
}

int store_save(const struct sysroot *root, const struct store *store)
{
    autobuffer struct buffer list = {0};
    autobuffer struct buffer rejected = {0};

    if (store->drivers.count == 0) {
        TRY(sysroot_remove(root, STORE_REJECTED, false));
        TRY(sysroot_remove(root, STORE_SIGNER, false));
        return sysroot_remove(root, STORE_LIST, false);
    }
    list_each (rejection, &store->rejections)
        buffer_printf(&rejected, "%s %s\n", rejection->id, rejection->target ?: "");
    TRY(rejected.size > 0 ? sysroot_write_text(root, STORE_REJECTED, rejected.data)
                          : sysroot_remove(root, STORE_REJECTED, false));
    TRY(sysroot_write_text(root, STORE_SIGNER,
                           arena_printf(root->arena, "%s\n", store->signer ?: UNSIGNED_NAME)));
    buffer_printf(&list, LIST_FORMAT "%d\n", LIST_VERSION);
    list_each (name, &store->history)
        buffer_printf(&list, "part %s\n", *name);
    return sysroot_write_text(root, STORE_LIST, list.data);
}

int store_mark_run(const struct sysroot *root, struct stored_driver *driver)
{
    driver->has_run = true;
    return sysroot_write_text(root, path_join(root->arena, driver->part->directory, RAN_MARK), "");
}

void store_set_order(struct arena *arena, struct store *store, struct stored_part *part,
                     bool is_latest)
{
    struct strings names = strings_select(arena, name, &store->history,
                                          !is_latest || !text_equal(*name, part->name), *name);
    strings_add_once(arena, &names, part->name);
    store->history = names;
    list_each (other, &store->parts)
        (*other)->order = (size_t)name_index(names.items, (*other)->name) + 1;
}

void store_drop(struct store *store, const struct stored_part *part)
{
    list_keep(other, &store->parts, *other != part);
    list_keep(driver, &store->drivers, (*driver)->part != part);
    list_keep(set, &store->sets, (*set)->part != part);
}

struct stored_part *store_find(const struct store *store, const char *name)
{
    return list_lookup(part, &store->parts, text_equal((*part)->name, name), *part);
}

struct stored_driver *store_driver_of(const struct store *store, const struct stored_part *part)
{
    return list_lookup(driver, &store->drivers, (*driver)->part == part, *driver);
}

static bool is_better_set(const struct module_set *a, const struct module_set *b)
{
    if (a->is_whole != b->is_whole)
        return a->is_whole;
    if (a->part->is_released != b->part->is_released)
        return b->part->is_released;
    return a->part->order > b->part->order;
}

struct module_set *store_set_for(const struct store *store, const struct stored_driver *driver,
                                 const char *kernel)
{
    struct module_set *best = NULL;

    list_each (set, &store->sets) {
        if (!text_equal((*set)->kernel, kernel) || !text_equal((*set)->source, driver->source) ||
            !text_equal((*set)->part->inventory.signer, driver->part->inventory.signer))
            continue;
        /* No link can take the place of the modules in its own directory. */
        if ((*set)->part == driver->part)
            return *set;
        if (!best || is_better_set(*set, best))
            best = *set;
    }
    return best;
}

struct strings store_kernels(struct arena *arena, const struct store *store,
                             const struct stored_driver *driver)
{
    struct strings kernels = {0};

    list_each (set, &store->sets)
        if (!driver || store_set_for(store, driver, (*set)->kernel))
            strings_add_once(arena, &kernels, (*set)->kernel);
    versions_sort(&kernels);
    return kernels;
}

struct module_set *driver_bound_set(const struct stored_driver *driver, const char *kernel)
{
    return list_lookup(set, &driver->bound, text_equal((*set)->kernel, kernel), *set);
}
