#include "installer/store.h"

#include "base/version.h"

/* The list's lines: this, then "driver NAME", "package NAME", "pinned NAME", "rolled-back NAME". */
#define LIST_FORMAT "nvbuild-store "
#define LIST_VERSION "1"

struct stored_driver *stored_driver_make(struct arena *arena, const char *name, const char *index)
{
    struct stored_driver *driver = arena_alloc(arena, sizeof(*driver));

    driver->name = name;
    driver->directory = path_join(arena, STORE_DIRECTORY, name);
    driver->index = node_index_parse(arena, index);
    driver->kernels = shipped_kernels(arena, &driver->index.modules);
    return driver;
}

const char *stored_index_text(const struct sysroot *root, const char *directory)
{
    struct arena *arena = root->arena;
    const char *data = path_join(arena, directory, NODE_DATA_DIRECTORY);
    const char *text = sysroot_text(root, path_join(arena, data, NODE_INDEX_NAME));
    const struct strings kernels = sysroot_list(root, path_join(arena, data, NODE_KERNELS_NAME));

    list_each (kernel, &kernels)
        if (!path_is_half_unpacked(*kernel))
            text =
                arena_printf(arena, "%s\n%s", text,
                             sysroot_text(root, arena_printf(arena, "%s/" NODE_KERNELS_NAME "/%s",
                                                             data, *kernel)));
    return text;
}

/* A driver whose directory is gone, or a line of an unknown kind, is passed over. */
static void read_line(const struct sysroot *root, const char *line, struct store *store)
{
    const struct strings words = text_split(root->arena, line, " ");

    if (words.count != 2 || !text_is_word(words.items[1]))
        return;
    const char *kind = words.items[0], *name = words.items[1];
    if (word_in(kind, "pinned rolled-back")) {
        store->pinned = store_find(store, name);
        store->is_rolled_back = store->pinned && text_equal(kind, "rolled-back");
    } else if (word_in(kind, "driver package")) {
        struct stored_driver *driver = stored_driver_make(
            root->arena, name,
            stored_index_text(root, path_join(root->arena, STORE_DIRECTORY, name)));
        driver->is_packaged = text_equal(kind, "package");
        if (driver->index.version)
            store_append(root->arena, store, driver);
    }
}

int store_read(const struct sysroot *root, struct store *ret)
{
    const struct strings lines = text_split(root->arena, sysroot_text(root, STORE_LIST), "\n");
    const char *current = sysroot_link(root, CURRENT_LINK);

    *ret = (struct store){0};
    if (lines.count > 0 && !text_equal(lines.items[0], LIST_FORMAT LIST_VERSION))
        return fail(STATUS_INPUT,
                    "%s begins with \"%.40s\", and this nvbuild reads \"" LIST_FORMAT LIST_VERSION
                    "\"\nUse a newer nvbuild. If the file is damaged, remove it and install again.",
                    path_join(root->arena, root->path, STORE_LIST), lines.items[0]);
    list_each (line, &lines)
        read_line(root, *line, ret);
    ret->current = current ? store_find(ret, path_name(current)) : NULL;
    return 0;
}

int store_save(const struct sysroot *root, const struct store *store)
{
    autobuffer struct buffer text = {0};

    if (store->drivers.list.count == 0)
        return sysroot_remove(root, STORE_LIST, false);
    buffer_printf(&text, LIST_FORMAT LIST_VERSION "\n");
    list_each (driver, &store->drivers.list)
        buffer_printf(&text, "%s %s\n", (*driver)->is_packaged ? "package" : "driver",
                      (*driver)->name);
    if (store->pinned)
        buffer_printf(&text, "%s %s\n", store->is_rolled_back ? "rolled-back" : "pinned",
                      store->pinned->name);
    return sysroot_write_text(root, STORE_LIST, text.data);
}

int store_turn(const struct sysroot *root, struct store *store, struct stored_driver *driver)
{
    const char *target = path_join(root->arena, path_name(STORE_DIRECTORY), driver->name);

    TRY(sysroot_put(root, &(struct root_file){.path = CURRENT_LINK, .target = target}, NULL));
    store->current = driver;
    return 0;
}

struct stored_driver *store_find(const struct store *store, const char *name)
{
    list_each (driver, &store->drivers.list)
        if (text_equal((*driver)->name, name))
            return *driver;
    return NULL;
}

static void take_out(struct store *store, const char *name)
{
    size_t count = 0;

    list_each (driver, &store->drivers.list)
        if (!text_equal((*driver)->name, name))
            store->drivers.list.items[count++] = *driver;
    store->drivers.list.count = count;
}

void store_append(struct arena *arena, struct store *store, struct stored_driver *driver)
{
    take_out(store, driver->name);
    list_add(arena, &store->drivers.list, driver);
    if (store->current && text_equal(store->current->name, driver->name))
        store->current = driver;
    if (store->pinned && text_equal(store->pinned->name, driver->name))
        store->pinned = driver;
}

void store_drop(struct store *store, const struct stored_driver *driver)
{
    take_out(store, driver->name);
    if (store->pinned == driver) {
        store->pinned = NULL;
        store->is_rolled_back = false;
    }
}

static int pin_rank(const struct store *store, const struct stored_driver *driver)
{
    if (!store->pinned)
        return 0;
    return (driver == store->pinned) +
           text_equal(driver->index.version, store->pinned->index.version);
}

static bool ranks_below(const struct store *store, const struct stored_driver *a,
                        const struct stored_driver *b)
{
    const int order = pin_rank(store, a) - pin_rank(store, b);

    return (order ? order : version_compare(a->index.version, b->index.version)) < 0;
}

/* By insertion, so that of two equals the one that was installed later comes first. */
struct stored_drivers store_ranked(struct arena *arena, const struct store *store)
{
    struct stored_drivers ranked = {0};

    list_each (driver, &store->drivers.list) {
        size_t place = ranked.list.count;
        list_add(arena, &ranked.list, *driver);
        for (; place > 0 && !ranks_below(store, *driver, ranked.list.items[place - 1]); place--)
            ranked.list.items[place] = ranked.list.items[place - 1];
        ranked.list.items[place] = *driver;
    }
    return ranked;
}

struct stored_driver *store_best_for(struct arena *arena, const struct store *store,
                                     const char *kernel)
{
    const struct stored_drivers ranked = store_ranked(arena, store);

    list_each (driver, &ranked.list)
        if (strings_contain(&(*driver)->kernels, kernel))
            return *driver;
    return NULL;
}

bool store_can_choose(const struct store *store)
{
    list_each (driver, &store->drivers.list)
        if ((*driver)->index.knows_store)
            return true;
    return false;
}

bool store_is_busy(const struct sysroot *root, const struct store *store)
{
    return store->current && text_equal(sysroot_loaded_driver(root), store->current->index.version);
}
