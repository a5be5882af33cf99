/* The node's labels, for Node Feature Discovery and for kubelet. */
#include "node/report/report.h"

#define OWN LABEL_PREFIX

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

/* These change while a node runs, so kubelet does not get them. */
static const char *with_passing_labels(const struct reading *reading, const char *others)
{
    const struct node *node = reading->node;
    struct arena *arena = reading->arena;
    const char *build_id = reading_build_id(reading);
    struct strings lines = {0};

    if (!node_setting_is_on(&node->settings, "labels") || (!others && node->gpus.count == 0))
        return others;
    strings_printf(arena, &lines, OWN "state=%s", state_names[reading->state]);
    strings_printf(arena, &lines, OWN "action=%s", action_names[reading_action(reading)]);
    if (build_id)
        strings_printf(arena, &lines, OWN "build-id=%.12s", build_id);
    if (reading->update_waits)
        strings_printf(arena, &lines, OWN "update=%s", label_value(arena, reading->next.version));
    if (policy_is_rolled_back(&node->situation))
        list_add(arena, &lines, OWN "rolled-back=true");
    if (node->held.kernel)
        strings_printf(arena, &lines, OWN "kernel-held=%s", label_value(arena, node->held.kernel));
    return arena_printf(arena, "%s%s\n", others ?: "", strings_join(arena, &lines, "\n"));
}

/* kubelet sets its labels once, as it registers the node, and so overrules nobody. */
int labels_publish(const struct reading *reading)
{
    const bool with_gfd_keys = node_setting_is_on(&reading->node->settings, "gfd_labels");

    /* A read-only /etc is no reason to leave the node without its GPUs. */
    warn_if_failed(host_write(reading->host, FEATURE_FILE,
                              with_passing_labels(reading, labels_text(reading, with_gfd_keys))));
    return host_write(reading->host, LABELS_FILE, labels_text(reading, true));
}
