/* What the agent finds out about a node's driver and GPUs. */
#pragma once

#include "document/json.h"
#include "node/driver/load.h"

/* From best to worst. */
enum state {
    STATE_READY,
    STATE_UNHEALTHY, /* the driver is up, and a GPU or a part of the node is at fault */
    STATE_WAITING,   /* for the fabric, or for what must follow it */
    STATE_DOWN,
};

extern const char *const state_names[];

/* What the operator must do, from least to most. */
enum action {
    ACTION_NONE,
    ACTION_RESTART,
    ACTION_RESET,
    ACTION_REBOOT,
    ACTION_SERVICE,
};

extern const char *const action_names[];

struct xid_count {
    const char *address, *kind, *code;
    size_t count;
};

struct finding {
    enum state state; /* that it puts the node in; STATE_READY for mere advice */
    const char *check, *problem, *fix;
};

struct next_boot {
    const char *kernel;
    const char *version, *build_id; /* the first is NULL if that kernel has no driver */
};

struct reading {
    const struct node *node;
    const struct host *host;
    struct arena *arena;
    struct loaded_driver loaded;
    const struct stored_driver *update; /* that the next start would change to; may be NULL */
    struct next_boot next;
    bool update_waits;   /* a reboot would bring another kernel or build, and a driver with it */
    enum flavors flavor; /* that the GPUs choose; unset if they do not */
    bool awaits_fabric;
    bool fabric_is_training; /* one reason for that; the other is a daemon that does not run */
    bool mig_cannot_fit;     /* the instances could not be made, and a retry will not help */
    bool was_probed, has_asked_fabric;
    bool has_answered;              /* nvidia-smi, and quickly enough to be asked more */
    struct strings skipped;         /* the checks that could not run, each with its reason */
    struct strings needing_nothing; /* the GPUs whose recovery action is "None" */
    LIST(struct xid_count) xids;
    LIST(struct finding) findings;
    enum state state; /* the worst of the findings' */
};

/* A fault whose fix has none of these four needs service. */
#define DRAIN "Drain the node, then run `systemctl restart nvidia-start`."
#define RESTART "Run `systemctl restart nvidia-start`."
#define RESET "Drain the node, and reboot it or reset the GPU. If this comes back, replace the GPU."
#define REBOOT "Drain the node and reboot it. If this comes back, replace the GPU."

#define REINSTALL "Install the artifact again."

void add_finding(struct reading *reading, enum state state, const char *check, const char *fix,
                 const char *format, ...) printf_like(5);

#define add_skipped(reading, ...) strings_printf((reading)->arena, &(reading)->skipped, __VA_ARGS__)

/* Adds a failure's message, whose first line is the problem, and the rest its fix. */
void add_failure(struct reading *reading, enum state state, const char *check, const char *message);

/* Without `may_ask`, it looks only at the daemons. */
void fabric_read(struct reading *reading, bool may_ask);

/* Returns whether nvidia-smi answers. */
bool health_read(struct reading *reading);

/* Of a vGPU. It reads none of the node's license files. */
void license_read(struct reading *reading);

void xids_read(struct reading *reading);

/*
 * One reading of the node as it is now. What `start`, `status`, `health`, the gate and `doctor`
 * say, and the labels, all come from it. Taking one changes nothing.
 */

/* Whether to ask the GPUs themselves and the kernel's log, which can take seconds. */
enum probing {
    PROBE_NOTHING,
    PROBE_AS_SET, /* all, or with health=off only the fabric and MIG */
    PROBE_ALL,
};

struct reading reading_take(const struct node *node, enum probing probing);

/* Opens the node, and takes a reading. If it cannot be opened, that is the only finding. */
struct reading reading_of_host(const struct host *host, enum probing probing,
                               struct node *ret_node);

/* The first of the worst findings; NULL if the node is ready. */
const struct finding *reading_cause(const struct reading *reading);

/* Whether kubelet must wait, unless kubelet_waits=no. */
bool reading_holds_kubelet(const struct reading *reading);

enum action reading_action(const struct reading *reading);

/* Of the loaded modules; NULL if it is not known. */
const char *reading_build_id(const struct reading *reading);

/* The findings as a JSON list. */
json_t *reading_json(const struct reading *reading);

/* Whether the installed driver is loaded whole, and has bound a GPU. */
bool driver_is_up(const struct node *node);

/* The MIG instances that the settings ask for. */

/*
 * Marks the instances as due, unless they can be seen to be as asked. It opens the GPUs before
 * nvidia-persistenced only for Ampere's mode, which that daemon would keep from taking effect.
 */
int mig_prepare(const struct node *node);

/* Makes the instances that are due. It goes after the daemons, once the fabric is ready. */
int mig_make(const struct node *node);

void mig_read(struct reading *reading, bool may_ask);

/* Sets the GPUs' power limits and clocks, once for each start and each change of the settings. */
int power_apply(const struct node *node);

void power_read(struct reading *reading, bool may_ask);
