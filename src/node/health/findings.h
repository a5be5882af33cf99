/* What a reading of the node holds, and how its parts add to it. node/reading.h takes one. */
#pragma once

#include "node/driver/load.h"

/* From best to worst. */
enum state {
    STATE_READY,
    STATE_UNHEALTHY, /* the driver is up, and a GPU or a part of the node is at fault */
    STATE_WAITING,   /* for the fabric, or for what must follow it */
    STATE_DOWN,
};

extern const char *const state_names[];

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
    enum flavors flavor; /* that the GPUs choose; unset if they do not */
    bool awaits_fabric;
    bool fabric_is_training; /* one reason for that; the other is a daemon that does not run */
    bool mig_cannot_fit;     /* the instances could not be made, and a retry will not help */
    bool was_probed;
    bool has_answered;              /* nvidia-smi, and quickly enough to be asked more */
    struct strings skipped;         /* the checks that could not run, each with its reason */
    struct strings needing_nothing; /* the GPUs whose recovery action is "None" */
    LIST(struct finding) findings;
    enum state state; /* the worst of the findings' */
};

#define RESTART "Run `systemctl restart nvidia-start`."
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

void xids_read(struct reading *reading);
