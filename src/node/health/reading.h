/*
 * One reading of the node as it is now. What `start`, `status`, `health`, the gate and `doctor`
 * say, and the labels, all come from it. Taking one changes nothing.
 */
#pragma once

#include "document/json.h"
#include "node/health/findings.h"

/* Whether to ask the GPUs themselves and the kernel's log, which can take seconds. */
enum probing {
    PROBE_NOTHING,
    PROBE_AS_SET, /* all, or with health=off only the fabric and MIG */
    PROBE_ALL,
};

struct reading reading_take(const struct node *node, enum probing probing);

/* The first of the worst findings; NULL if the node is ready. */
const struct finding *reading_cause(const struct reading *reading);

/* Whether kubelet must wait, unless kubelet_waits=no. */
bool reading_holds_kubelet(const struct reading *reading);

/* What the operator must do: none, restart, reset, reboot or service. */
const char *reading_action(const struct reading *reading);

/* The findings as a JSON list. */
json_t *reading_json(const struct reading *reading);

/* Whether the installed driver is loaded whole, and has bound a GPU. */
bool driver_is_up(const struct node *node);
