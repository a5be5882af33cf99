/* nvbuild-node rollback */
#include "base/log.h"
#include "node/choice.h"
#include "node/commands.h"
#include "node/load.h"
#include "node/state.h"

/* While an update waits, that is the driver in use. */
static struct stored_driver *driver_before(const struct node *node,
                                           const struct driver_choice *choice)
{
    const struct store *store = &choice->store;
    struct stored_driver *found = NULL;

    if (choice_update(choice) && store->current && driver_serves(node, store->current))
        return store->current;
    list_each (driver, &store->drivers.list)
        if (*driver != choice->wanted && driver_serves(node, *driver))
            found = *driver;
    return found;
}

static int fail_nothing_before(const struct node *node, const struct store *store)
{
    struct arena *arena = node->host.arena;
    struct strings others = {0};

    list_each (driver, &store->drivers.list) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list holds no NULL */
        const char *version = (*driver)->index.version;
        if (*driver != store->current)
            list_add(arena, &others,
                     arena_printf(arena, "%s, for %s", version,
                                  strings_join(arena, &(*driver)->kernels, " and ")));
    }
    if (others.count == 0)
        return fail(STATUS_TARGET,
                    "no driver is installed beside %s\nInstall the earlier artifact again.",
                    node->version);
    return fail(STATUS_TARGET,
                "no other driver serves these GPUs with the running kernel %s\n"
                "Installed: %s. To go back to one of those, boot its kernel.",
                node->kernel, strings_join(arena, &others, "; "));
}

/* A NULL name lifts the pin. */
static int pin(const struct host *host, const char *name)
{
    autosysroot struct sysroot root = {.fd = -1};
    struct store store;

    TRY(sysroot_open(host->arena, host_path(host, ""), &root));
    TRY(store_read(&root, &store));
    store.pinned = store_find(&store, name);
    store.is_rolled_back = store.pinned != NULL;
    return store_save(&root, &store);
}

/* A second rollback goes no further back, so that it can finish one that was interrupted. */
static int decide(const struct node *node, bool undoes)
{
    struct driver_choice choice;

    TRY(driver_choose(node, &choice));
    if (undoes)
        return choice.store.pinned ? pin(&node->host, NULL) : 0;
    if (choice.store.is_rolled_back)
        return 0;
    const struct stored_driver *before = driver_before(node, &choice);
    return before ? pin(&node->host, before->name) : fail_nothing_before(node, &choice.store);
}

int node_rollback(const struct host *host, bool undoes)
{
    autoclose int lock_fd = state_lock(host);
    struct node node = {.host = *host};
    struct driver_choice choice;

    TRY(lock_fd);
    /* A faulty setting may be the very reason to go back. */
    const int opened = node_open(host, &node);
    if (!node.version)
        return opened;
    const char *named = node_setting(&node.settings, "driver");
    if (!text_equal(named, "auto"))
        return fail(STATUS_TARGET,
                    "the setting driver=%s chooses the driver\nChange it in /" NODE_CONF_PATH ".",
                    named);
    TRY(decide(&node, undoes));
    TRY(driver_choose(&node, &choice));
    const char *loaded = driver_loaded(host).version;
    const char *version = choice.wanted ? choice.wanted->index.version : node.version;
    const bool waits = choice_update(&choice) && text_equal(loaded, node.version);
    if (choice.wanted && !waits)
        TRY(driver_switch_to(host, choice.wanted->name));
    log_line("driver", "from %s to %s", node.version, version);
    if (waits)
        log_note("to finish, reboot; or drain the node, and run: systemctl restart nvidia-start");
    else if (!text_equal(loaded, version))
        log_note("to finish, run: systemctl restart nvidia-start");
    return 0;
}
