#include <sys/syscall.h>

#include "node/driver/load.h"

/* Users before what they use. */
static const char driver_modules[] = "nvidia_peermem nvidia_drm nvidia_modeset nvidia_uvm nvidia";

/* /proc/PID/comm has no more of a program's name than this. */
enum {
    COMM_LENGTH = 15
};

static bool is_daemon(const struct shipped_daemons *daemons, const char *comm)
{
    return list_any(daemon, daemons,
                    daemon->start != DAEMON_MANUAL &&
                        strncmp(daemon->program, comm, COMM_LENGTH) == 0);
}

static bool holds_device(const struct host *host, const char *pid)
{
    const char *directory = arena_printf(host->arena, "proc/%s/fd", pid);
    autoarena struct arena scratch = {0};
    const struct host brief = {&scratch, host->root, NULL, host->fd};

    strings_each (descriptor, root_list(&brief, directory)) {
        const char *target = root_link(&brief, path_join(&scratch, directory, descriptor));
        if (target && starts_with(target, "/dev/nvidia"))
            return true;
    }
    /* A mapping keeps the device busy after its descriptor is closed. */
    return strstr(host_text(&brief, arena_printf(&scratch, "proc/%s/maps", pid)), " /dev/nvidia");
}

static struct strings find_processes(const struct node *node, bool with_daemons)
{
    const struct host *host = &node->host;
    struct strings users = {0};

    strings_each (pid, root_list(host, "proc")) {
        if (!strchr("123456789", *pid) || !holds_device(host, pid))
            continue;
        const char *name = host_text(host, arena_printf(host->arena, "proc/%s/comm", pid));
        if (with_daemons || !is_daemon(&node->daemons, name))
            strings_printf(host->arena, &users, "%s (pid %s)", name, pid);
    }
    return users;
}

/* Whether it has more references than modules that import from it. */
static bool is_held_unseen(const struct host *host, const char *name)
{
    const char *directory = path_join(host->arena, "sys/module", name);
    int64_t references = 0;

    text_to_number(host_text(host, path_join(host->arena, directory, "refcnt")), 10, &references);
    return references >
           (int64_t)root_list(host, path_join(host->arena, directory, "holders")).count;
}

/* `strict` counts the daemons too, and references that no process or module explains. */
static int check_idle(const struct node *node, const struct strings *modules, bool strict)
{
    const struct host *host = &node->host;
    struct arena *arena = host->arena;
    struct strings users = find_processes(node, strict);

    list_each (module, modules) {
        strings_each (holder,
                      root_list(host, arena_printf(arena, "sys/module/%s/holders", *module)))
            if (!strings_contain(modules, holder))
                strings_add_once(arena, &users, arena_printf(arena, "the module %s", holder));
        if (strict && users.count == 0 && is_held_unseen(host, *module))
            strings_printf(arena, &users, "something that holds %s", *module);
    }
    if (users.count > 0)
        return fail(STATUS_OTHER,
                    "the loaded driver %s is in use by %s\n"
                    "Nothing was changed. Drain the node or stop those, then try again.",
                    host_text(host, "sys/module/nvidia/version"),
                    strings_join(arena, &users, ", "));
    return 0;
}

int driver_check_unused(const struct node *node)
{
    return check_idle(node, &(struct strings){0}, false);
}

static int remove_module(const struct host *host, const char *name)
{
    if (*host->root)
        return host_run(host, TEXTS("rmmod", name), NULL);
    if (syscall(SYS_delete_module, name, O_NONBLOCK) < 0 && errno != ENOENT)
        return fail(STATUS_OTHER, "cannot unload %s: %m", name);
    return 0;
}

static int remove_loaded(const struct host *host, const struct strings *modules,
                         struct strings *removed)
{
    list_each (name, modules) {
        if (!module_is_loaded(host, *name))
            continue;
        TRY(remove_module(host, *name));
        TRY(host_write(host, path_join(host->arena, LOADS_DIRECTORY, *name), NULL));
        list_add(host->arena, removed, *name);
    }
    return 0;
}

void driver_start_daemons(const struct node *node)
{
    list_each (daemon, &node->daemons)
        if (daemon->start != DAEMON_MANUAL)
            host_systemctl(&node->host, "--no-block", "start", daemon->unit);
}

static void stop_daemons(const struct node *node)
{
    for (size_t i = node->daemons.count; i-- > 0;)
        if (node->daemons.items[i].start != DAEMON_MANUAL)
            host_systemctl(&node->host, "stop", node->daemons.items[i].unit);
}

struct strings driver_let_go(const struct node *node)
{
    const struct strings display = strings_of(node->host.arena, "nvidia_drm");
    struct strings removed = {0};

    stop_daemons(node);
    warn_if_failed(remove_loaded(&node->host, &display, &removed));
    return removed;
}

void driver_put_back(const struct node *node, const struct strings *removed)
{
    list_each (name, removed)
        if (driver_load_again(node, *name) < 0)
            log_warning("%s was unloaded, and stays so: %s", *name, error_text());
    driver_start_daemons(node);
}

struct unloading {
    struct strings modules; /* users before what they use */
    struct strings seen;
};

/* Lists a module after all the artifact's modules that need it. */
static void add_with_users(const struct node *node, const char *name, struct unloading *unloading)
{
    if (strings_contain(&unloading->seen, name))
        return;
    list_add(node->host.arena, &unloading->seen, name);
    for (size_t i = node->modules.count; i-- > 0;)
        if (strings_contain(&node->modules.items[i].depends, name))
            add_with_users(node, node->modules.items[i].name, unloading);
    list_add(node->host.arena, &unloading->modules, name);
}

static bool softly_uses(const struct host *host, const struct shipped_module *module,
                        const struct strings *modules)
{
    return list_any(name, &module->soft_depends,
                    strings_contain(modules, *name) && module_is_loaded(host, *name));
}

/*
 * A companion that finds the driver by symbol_get() is none of its holders, and shows at most as a
 * reference. So it must go before the driver can be found idle. One that is busy stays: EFA's also
 * serves programs that use no GPU. Adds those that it unloads to `removed`.
 */
static int remove_soft_users(const struct node *node, const struct strings *modules,
                             struct strings *removed)
{
    const struct host *host = &node->host;

    list_each (module, &node->modules) {
        struct unloading group = {0};
        if (!module_is_loaded(host, module->name) || !softly_uses(host, module, modules))
            continue;
        add_with_users(node, module->name, &group);
        if (check_idle(node, &group.modules, true) == 0)
            TRY(remove_loaded(host, &group.modules, removed));
    }
    return 0;
}

void driver_unload_users(const struct node *node, const char *kept)
{
    struct unloading users = {0};
    struct strings removed = {0};

    add_with_users(node, "nvidia", &users);
    list_each (name, &users.modules)
        if (!word_in(*name, kept) &&
            remove_loaded(&node->host, &(struct strings){name, 1, 1}, &removed) < 0)
            log_warning("%s stays loaded: %s", *name, error_text());
}

int driver_unload(const struct node *node)
{
    const struct host *host = &node->host;
    struct unloading unloading = {0};
    struct strings removed = {0};

    strings_each (name, text_split(host->arena, driver_modules, " "))
        add_with_users(node, name, &unloading);
    TRY(check_idle(node, &unloading.modules, false));
    stop_daemons(node);
    if (remove_soft_users(node, &unloading.modules, &removed) == 0 &&
        check_idle(node, &unloading.modules, true) == 0 &&
        remove_loaded(host, &unloading.modules, &removed) == 0)
        return 0;
    const char *refusal = arena_strdup(host->arena, error_text());
    driver_put_back(node, &removed);
    return fail(STATUS_OTHER, "%s", refusal);
}
