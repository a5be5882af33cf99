#include "node/report/report.h"

int reboot_publish(const struct reading *reading)
{
    const struct node *node = reading->node;
    const struct host *host = reading->host;
    const struct sysroot root = host_sysroot(host);
    const struct next_boot next = reading->next;
    const char *target =
        arena_printf(host->arena, "%s %s", next.kernel, next.build_id ?: next.version ?: "-");

    if (!node_has_units(node))
        return 0;
    if (!root_has(host, MISSED_BOOT_FILE))
        TRY(host_write(host, MISSED_BOOT_FILE,
                       reading->update || !text_equal(next.kernel, node->kernel) ? target : "\n"));
    return reading->update_waits && node_setting_is_on(&node->settings, "reboot_required") &&
                   !text_equal(host_read(host, MISSED_BOOT_FILE), target)
               ? reboot_request(&root)
               : reboot_withdraw(&root);
}

void reboot_publish_change(const struct host *host)
{
    struct node node;

    if (!driver_loaded(host).version || node_open(host, &node) < 0 || !node_has_units(&node))
        return;
    /* What waits now is no fault of the boot. */
    if (!root_has(host, MISSED_BOOT_FILE))
        warn_if_failed(host_write(host, MISSED_BOOT_FILE, "\n"));
    const struct reading reading = reading_take(&node, PROBE_NOTHING);
    warn_if_failed(reboot_publish(&reading));
}

int report_publish_all(const struct reading *reading)
{
    warn_if_failed(reboot_publish(reading));
    warn_if_failed(metrics_publish(reading));
    return labels_publish(reading);
}
