#include "node/driver/driver.h"

#include "node/hardware/hardware.h"
#include "node/report/report.h"

/* The unit of nvidia-persistenced reads it. */
#define PERSISTENCED_FILE STATE_DIRECTORY "/persistenced.env"

static int publish_marks(const struct node *node, bool is_up)
{
    const struct host *host = &node->host;
    const char *variables = arena_printf(host->arena, "%sOPTIONS=%s\n",
                                         board_needs_root_daemon(node) ? "RUN_AS=root\n" : "",
                                         node_setting(&node->settings, "persistenced"));

    TRY(host_write(host, PERSISTENCED_FILE, is_up ? variables : NULL));
    TRY(host_write(host, VGPU_MARK, list_any(gpu, &node->gpus, gpu->is_vgpu) ? "\n" : NULL));
    for (enum hardware hardware = 0; hardware < HARDWARE_COUNT; hardware++)
        TRY(state_mark(host, hardware_names[hardware], is_up && daemons_can_serve(node, hardware)));
    return 0;
}

int publish_devices(const struct node *node, enum probing probing)
{
    const struct host *host = &node->host;
    const char *version = driver_loaded(host).version;

    if (version && node->gpus.count > 0 && !text_equal(version, node->version))
        return 0;
    const bool is_up = driver_is_up(node);
    TRY(publish_marks(node, is_up));
    if (!is_up)
        return cdi_withdraw(node);
    if (node->driver_hangs)
        return 0;
    struct strings served =
        strings_select(host->arena, gpu, &node->gpus, gpu->use == GPU_SERVED, gpu->address);
    TRY(state_note_gpus(host, &served));
    const struct devices devices = devices_expected(node);
    TRY(devices_create(host, &devices));
    if (root_has(host, MIG_DUE_MARK))
        return cdi_withdraw(node);
    return cdi_publish(node, &devices, probing != PROBE_NOTHING || node_is_persistent(node));
}

int publish_all(const struct node *node, enum probing probing, struct reading *ret)
{
    TRY(publish_devices(node, probing));
    if (probing != PROBE_NOTHING && driver_is_up(node) && !node->driver_hangs)
        warn_if_failed(power_apply(node));
    *ret = reading_take(node, probing);
    if (probing != PROBE_NOTHING && root_has(&node->host, MIG_DUE_MARK) && driver_is_up(node) &&
        !ret->awaits_fabric) {
        const int made = mig_make(node);
        if (made == 0)
            TRY(publish_devices(node, probing));
        *ret = reading_take(node, probing);
        ret->mig_cannot_fit = made == -STATUS_TARGET;
    }
    return report_publish_all(ret);
}
