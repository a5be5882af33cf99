/* nvbuild-node activate. systemd passes over an extension that does not match without a word. */
#include "base/log.h"
#include "base/system.h"
#include "node/commands.h"

static int fail_unmerged(const struct host *host)
{
    struct arena *arena = host->arena;
    const char *release = host_read(host, "etc/os-release");
    struct strings images = host_list(host, EXTENSIONS_DIRECTORY), staged = {0};

    release = release ? release : host_text(host, "usr/lib/os-release");
    const char *id = os_release_value(arena, release, "ID");
    const char *version = os_release_value(arena, release, "VERSION_ID");
    list_each (image, &images)
        if (starts_with(*image, "nvidia"))
            list_add(arena, &staged, *image);
    return fail(STATUS_TARGET,
                "THIS NODE'S GPUS HAVE NO DRIVER: no NVIDIA system extension is merged on %s:%s\n"
                "Staged: %s. Install one built with --os %s:%s, or boot the earlier OS. "
                "`journalctl -u systemd-sysext` shows any other cause.",
                id ? id : "?", version ? version : "?",
                staged.count > 0 ? strings_join(arena, &staged, ", ") : "none", id ? id : "?",
                version ? version : "?");
}

static int start_unit(const struct host *host)
{
    const char *show[] = {"systemctl", "show", "--value", "-pLoadState", "nvidia-start.service",
                          NULL};
    const char *start[] = {"systemctl", "--no-block", "start", "nvidia-start.service", NULL};
    const char *state;

    /* Before 255, systemd does not read an extension's units by itself. */
    TRY(host_run(host, show, &state));
    if (!text_equal(state, "loaded"))
        TRY(host_run(host, (const char *[]){"systemctl", "daemon-reload", NULL}, NULL));
    /* Whatever is ordered after this command now waits for that job too. */
    return host_run(host, start, NULL);
}

int node_activate(const struct host *host)
{
    struct node node = {.host = *host};

    if (node_data_directory(host))
        return start_unit(host);
    node_scan_hardware(&node);
    TRY(node_read_settings(&node));
    if (node.gpus.list.count > 0 || node_setting_is_on(&node.settings, "require_gpu"))
        return fail_unmerged(host);
    log_warning("no NVIDIA system extension is merged; this node has no GPU to need one");
    return host_write(host, STARTED_MARK, "\n");
}
