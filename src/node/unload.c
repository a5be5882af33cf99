#include <fcntl.h>
#include <sys/syscall.h>

#include "node/load.h"

/* Users before what they use. */
static const char unload_order[] = "nvidia_peermem nvidia_drm nvidia_modeset nvidia_uvm nvidia";

/* As /proc/PID/comm shortens them. */
static const char daemon_names[] = "nvidia-persiste nv-fabricmanage";
static const char *const daemon_units[] = {"nvidia-persistenced.service",
                                           "nvidia-fabricmanager.service"};

static bool holds_device(const struct host *host, const char *pid)
{
    const char *folder = arena_printf(host->arena, "proc/%s/fd", pid);
    autoarena struct arena scratch = {0};
    const struct host brief = {&scratch, host->root, NULL};
    struct strings descriptors = host_list(&brief, folder);

    list_each (descriptor, &descriptors) {
        const char *target = host_link(&brief, path_join(&scratch, folder, *descriptor));
        if (target && starts_with(target, "/dev/nvidia"))
            return true;
    }
    /* A mapping keeps the device busy after its descriptor is closed. */
    return strstr(host_text(&brief, arena_printf(&scratch, "proc/%s/maps", pid)), " /dev/nvidia");
}

static struct strings find_processes(const struct host *host, bool with_daemons)
{
    struct strings pids = host_list(host, "proc"), users = {0};

    list_each (pid, &pids) {
        if (!strchr("123456789", **pid) || !holds_device(host, *pid))
            continue;
        const char *name = host_text(host, arena_printf(host->arena, "proc/%s/comm", *pid));
        if (with_daemons || !word_in(name, daemon_names))
            list_add(host->arena, &users, arena_printf(host->arena, "%s (pid %s)", name, *pid));
    }
    return users;
}

/* `strict` counts the daemons too, and references that no process or module explains. */
static int check_idle(const struct host *host, const struct strings *modules, bool strict)
{
    struct arena *arena = host->arena;
    struct strings users = find_processes(host, strict);

    list_each (module, modules) {
        const char *folder = arena_printf(arena, "sys/module/%s", *module);
        struct strings holders = host_list(host, path_join(arena, folder, "holders"));
        int64_t references = 0;
        list_each (holder, &holders)
            if (!strings_contain(modules, *holder))
                strings_add_once(arena, &users, arena_printf(arena, "the module %s", *holder));
        text_to_number(host_text(host, path_join(arena, folder, "refcnt")), 10, &references);
        if (strict && users.count == 0 && references > (int64_t)holders.count)
            list_add(arena, &users, arena_printf(arena, "something that holds %s", *module));
    }
    if (users.count > 0)
        return fail(STATUS_OTHER,
                    "the loaded driver %s is in use by %s\n"
                    "Nothing was changed. Drain the node or stop those, then try again.",
                    host_text(host, "sys/module/nvidia/version"),
                    strings_join(arena, &users, ", "));
    return 0;
}

static int remove_module(const struct host *host, const char *name)
{
    if (*host->root)
        return host_run(host, (const char *[]){"rmmod", name, NULL}, NULL);
    if (syscall(SYS_delete_module, name, O_NONBLOCK) < 0 && errno != ENOENT)
        return fail(STATUS_OTHER, "cannot unload %s: %m", name);
    return 0;
}

void driver_start_daemons(const struct host *host)
{
    for (size_t i = 0; i < ARRAY_SIZE(daemon_units); i++)
        host_systemctl(host, "--no-block", "start", daemon_units[i]);
}

int driver_unload(const struct node *node)
{
    const struct host *host = &node->host;
    struct strings modules = {0};

    /* The artifact's extra modules first, and only those that use the driver. */
    for (size_t i = node->modules.count; i-- > 0;)
        if (!word_in(node->modules.items[i].name, unload_order) &&
            strings_contain(&node->modules.items[i].depends, "nvidia"))
            strings_add_once(host->arena, &modules, node->modules.items[i].name);
    strings_add_all(host->arena, &modules, text_split(host->arena, unload_order, " ").items);
    TRY(check_idle(host, &modules, false));
    for (size_t i = 0; i < ARRAY_SIZE(daemon_units); i++)
        host_systemctl(host, "stop", daemon_units[i]);
    if (check_idle(host, &modules, true) < 0) {
        const char *refusal = arena_strdup(host->arena, error_text());
        driver_start_daemons(host);
        return fail(STATUS_OTHER, "%s", refusal);
    }
    list_each (module, &modules)
        if (host_has(host, arena_printf(host->arena, "sys/module/%s", *module)))
            TRY(remove_module(host, *module));
    return 0;
}
