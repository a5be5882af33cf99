#include "node/driver/driver.h"

#include "node/hardware/hardware.h"

/* The node's labels, for Node Feature Discovery and for kubelet. */

#define OWN "nvidia.com/nvbuild."

enum {
    LABEL_LIMIT = 63
};

const char *label_value(struct arena *arena, const char *text)
{
    char *value = arena_alloc(arena, LABEL_LIMIT + 1);
    size_t length = 0;

    for (; *text && length < LABEL_LIMIT; text++) {
        if (isalnum((unsigned char)*text) || (length > 0 && strchr("._", *text)))
            value[length++] = *text;
        else if (length > 0 && value[length - 1] != '-')
            value[length++] = '-';
    }
    while (length > 0 && !isalnum((unsigned char)value[length - 1]))
        value[--length] = '\0';
    return length > 0 ? value : "unknown";
}

static const char *product_of(const struct node *node)
{
    const char *product = NULL;

    list_each (gpu, &node->gpus)
        if (gpu->use == GPU_SERVED)
            product = !product || text_equal(product, gpu->name) ? gpu->name : "mixed";
    return label_value(node->host.arena, product ?: "");
}

/* GPU Feature Discovery gives its own keys other values under MIG and time-slicing. */
static const char *labels_text(const struct reading *reading, bool with_gfd_keys)
{
    const struct node *node = reading->node;
    const size_t count = node_served(node);
    autobuffer struct buffer text = {0};

    if (!node_setting_is_on(&node->settings, "labels") || !root_has(reading->host, STARTED_MARK))
        return NULL;
    if (count > 0) {
        const char *version = label_value(reading->arena, node->version);
        buffer_printf(&text,
                      "nvidia.com/gpu.present=true\n"
                      "nvidia.com/gpu.driver-flavor=%s\n" OWN "gpu.product=%s\n" OWN
                      "gpu.count=%zu\n" OWN "driver-version=%s\n",
                      flavors_name(reading->loaded.flavor), product_of(node), count, version);
        if (with_gfd_keys)
            buffer_printf(&text,
                          "nvidia.com/gpu.product=%s\n"
                          "nvidia.com/gpu.count=%zu\n"
                          "nvidia.com/cuda.driver-version.full=%s\n",
                          product_of(node), count, version);
    }
    if (!text_equal(node_setting(&node->settings, "health"), "off") &&
        (reading->state != STATE_READY || (count > 0 && reading->was_probed)))
        buffer_printf(&text, OWN "healthy=%s\n", reading->state == STATE_READY ? "true" : "false");
    return text.size > 0 ? arena_strdup(reading->arena, text.data) : NULL;
}

/* kubelet sets its labels once, as it registers the node, and so overrules nobody. */
int labels_publish(const struct reading *reading)
{
    const bool with_gfd_keys = node_setting_is_on(&reading->node->settings, "gfd_labels");

    /* A read-only /etc is no reason to leave the node without its GPUs. */
    warn_if_failed(host_write(reading->host, FEATURE_FILE, labels_text(reading, with_gfd_keys)));
    return host_write(reading->host, LABELS_FILE, labels_text(reading, true));
}

/* The unit of nvidia-persistenced reads it. */
#define PERSISTENCED_FILE STATE_DIRECTORY "/persistenced.env"

static int publish_marks(const struct node *node, bool is_up)
{
    const struct host *host = &node->host;
    const char *variables = arena_printf(host->arena, "%sOPTIONS=%s\n",
                                         board_needs_root_daemon(node) ? "RUN_AS=root\n" : "",
                                         node_setting(&node->settings, "persistenced"));

    TRY(host_write(host, PERSISTENCED_FILE, is_up ? variables : NULL));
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
    *ret = reading_take(node, probing);
    if (probing != PROBE_NOTHING && root_has(&node->host, MIG_DUE_MARK) && driver_is_up(node) &&
        !ret->awaits_fabric) {
        const int made = mig_make(node);
        if (made == 0)
            TRY(publish_devices(node, probing));
        *ret = reading_take(node, probing);
        ret->mig_cannot_fit = made == -STATUS_TARGET;
    }
    return labels_publish(ret);
}
