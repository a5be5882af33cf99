/* A fleet's nodes as kubectl or their agents describe them, and the report on them. */
#pragma once

#include "catalog/catalog.h"
#include "document/json.h"

/* Its texts come from the node. They are one line each, and NULL where the node does not say. */
struct fleet_node {
    const char *name;
    const char *state; /* the agent's, or "unknown" */
    const char *action, *problem;
    const char *driver, *flavor, *build_id, *kernel, *next_kernel;
    const char *gpu;
    int64_t gpus;
    const char *update, *held_kernel;
    bool is_rolled_back, is_cordoned;
    bool may_be_stale; /* its labels are those that nothing keeps up to date */
    size_t order;      /* in which it was read */

    /* How it differs from the other nodes with its GPU, and from the matrix; NULL if it does not.
     */
    const char *unlike_others, *unlike_matrix;
    const struct support *support; /* NULL without a driver */
};

DEFINE_LIST(fleet_nodes, struct fleet_node);

struct fleet {
    struct arena *arena;
    struct fleet_nodes nodes;
    size_t without_gpu; /* the nodes that were left out */
};

/* Adds the nodes of files, of the files in directories, and of "-". docs/fleet.md has the forms. */
int fleet_read(struct fleet *fleet, const struct strings *paths);

/* A driver that a matrix builds for a kernel. */
struct wanted_pair {
    const char *kernel, *driver;
};

DEFINE_LIST(wanted_pairs, struct wanted_pair);

/* Keeps one node of each name, compares them, and sorts them by name. `matrix` may be NULL. */
void fleet_examine(struct fleet *fleet, const struct recipes *recipes,
                   const struct wanted_pairs *matrix);

/* Orders by these members, with NULL first. */
#define compare_members(a, b, member) version_compare((a)->member ?: "", (b)->member ?: "")

/* Nodes that run the same. */
struct fleet_group {
    const struct fleet_node *first;
    size_t count, ready;
};

/* The nodes of one driver that an advisory affects. */
struct fleet_exposure {
    struct exposure exposure;
    const char *driver;
    struct strings nodes;
};

struct fleet_report {
    const struct fleet *fleet;
    LIST(struct fleet_group) groups;       /* the largest first */
    LIST(struct fleet_exposure) exposures; /* the newest first */
    size_t ready, waiting, differing, exposed;
};

struct fleet_report fleet_summarize(const struct fleet *fleet);

json_t *fleet_to_json(const struct fleet_report *report);

/* Without `all`, they list only the nodes that need attention, and few names for each advisory. */
const char *fleet_as_text(const struct fleet_report *report, bool all);
const char *fleet_as_markdown(const struct fleet_report *report, bool all);

/* One page that loads nothing else. */
const char *fleet_as_html(const struct fleet_report *report);

/* The kernels that run or boot next, oldest first. One that is no release's name is left out. */
struct strings fleet_kernels(const struct fleet *fleet);
