#include "node/labels.h"

#include <ctype.h>

#include "base/log.h"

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

    list_each (gpu, &node->gpus.list)
        if (gpu->use == GPU_SERVED)
            product = !product || text_equal(product, gpu->name) ? gpu->name : "mixed";
    return label_value(node->host.arena, product ? product : "");
}

/* GPU Feature Discovery gives its own keys other values under MIG and time-slicing. */
static const char *labels_text(const struct reading *reading, bool with_gfd_keys)
{
    const struct node *node = reading->node;
    const size_t count = node_served(node);
    autobuffer struct buffer text = {0};

    if (!node_setting_is_on(&node->settings, "labels") || !host_has(reading->host, STARTED_MARK))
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
    if (host_write(reading->host, FEATURE_FILE, labels_text(reading, with_gfd_keys)) < 0)
        log_warning("%s", error_text());
    return host_write(reading->host, LABELS_FILE, labels_text(reading, true));
}
