/* Who differs from the rest or from a matrix, and whom the advisories affect. */
#include "fleet/fleet.h"

#define DEFINE_ORDER(name, expression)                                                             \
    static int name(const void *left, const void *right)                                           \
    {                                                                                              \
        const struct fleet_node *a = left, *b = right;                                             \
        return expression;                                                                         \
    }

typedef int node_order(const void *left, const void *right);

DEFINE_ORDER(by_name, compare_members(a, b, name) ?: strcmp(a->name, b->name) ?: (a->order > b->order) - (a->order < b->order))
DEFINE_ORDER(by_gpu, compare_members(a, b, gpu))
DEFINE_ORDER(by_kernel, by_gpu(a, b) ?: compare_members(a, b, kernel))
DEFINE_ORDER(by_driver, by_gpu(a, b) ?: compare_members(a, b, driver))
DEFINE_ORDER(by_pair, by_driver(a, b) ?: compare_members(a, b, kernel))
DEFINE_ORDER(by_build, by_pair(a, b) ?: compare_members(a, b, build_id))
DEFINE_ORDER(by_group, by_build(a, b) ?: compare_members(a, b, flavor))

/* Of sorted nodes: the first that is not like the one at `start`. */
static size_t run_end(const struct fleet_nodes *nodes, size_t start, node_order *order)
{
    size_t end = start + 1;

    while (end < nodes->count && order(&nodes->items[start], &nodes->items[end]) == 0)
        end++;
    return end;
}

static const struct aspect {
    const char *name;
    size_t offset;
    node_order *peers, *order;
} aspects[] = {
    {"driver", offsetof(struct fleet_node, driver), by_gpu, by_driver},
    {"kernel", offsetof(struct fleet_node, kernel), by_gpu, by_kernel},
    {"build", offsetof(struct fleet_node, build_id), by_pair, by_build},
};

static const char *value_of(const struct fleet_node *node, const struct aspect *aspect)
{
    const char *value;

    memcpy(&value, (const char *)node + aspect->offset, sizeof(value));
    return value;
}

/* Of two values that are equally common, the later one counts as usual. */
static void compare_peers(struct fleet *fleet, const struct aspect *aspect)
{
    struct fleet_nodes *nodes = &fleet->nodes;

    list_sort(nodes, aspect->order);
    for (size_t first = 0, last = 0; first < nodes->count; first = last) {
        const char *usual = NULL;
        size_t most = 0;
        last = run_end(nodes, first, aspect->peers);
        for (size_t start = first, end = 0; start < last; start = end) {
            end = run_end(nodes, start, aspect->order);
            if (value_of(&nodes->items[start], aspect) && end - start >= most) {
                most = end - start;
                usual = value_of(&nodes->items[start], aspect);
            }
        }
        for (struct fleet_node *node = nodes->items + first; node < nodes->items + last; node++)
            if (node->gpu && !node->unlike_others && value_of(node, aspect) &&
                !text_equal(value_of(node, aspect), usual))
                node->unlike_others =
                    arena_printf(fleet->arena, "the usual %s is %s", aspect->name, usual);
    }
}

static const char *unlike_matrix(struct arena *arena, const struct fleet_node *node,
                                 const struct wanted_pairs *matrix)
{
    struct strings drivers = {0};

    if (!node->kernel)
        return NULL;
    list_each (pair, matrix)
        if (text_equal(pair->kernel, node->kernel))
            strings_add_once(arena, &drivers, pair->driver);
    if (drivers.count == 0)
        return "the matrix builds nothing for its kernel";
    if (!node->driver || strings_contain(&drivers, node->driver))
        return NULL;
    return arena_printf(arena, "the matrix builds %s", strings_join_words(arena, &drivers, "and"));
}

static void drop_repeats(struct fleet_nodes *nodes)
{
    list_sort(nodes, by_name);
    const struct fleet_node *repeated =
        list_find(node, nodes, text_equal(node->name, node[1].name));
    if (repeated)
        log_warning("%s is named more than once; of each name, only the last node counts",
                    repeated->name);
    list_keep(node, nodes, !text_equal(node->name, node[1].name));
}

void fleet_examine(struct fleet *fleet, const struct recipes *recipes,
                   const struct wanted_pairs *matrix)
{
    struct arena *arena = fleet->arena;
    const struct fleet_node *previous = NULL;

    drop_repeats(&fleet->nodes);
    list_each (aspect, ARRAY(aspects))
        compare_peers(fleet, aspect);
    list_each (node, &fleet->nodes) {
        if (previous && text_equal(previous->driver, node->driver))
            node->support = previous->support;
        else if (node->driver && version_is_numeric(node->driver))
            node->support = arena_copy(arena, support_of(arena, recipes, node->driver));
        if (matrix)
            node->unlike_matrix = unlike_matrix(arena, node, matrix);
        previous = node;
    }
    list_sort(&fleet->nodes, by_name);
}

static int by_size(const void *left, const void *right)
{
    const struct fleet_group *a = left, *b = right;

    return (a->count < b->count) - (a->count > b->count) ?: by_group(a->first, b->first);
}

static int by_date(const void *left, const void *right)
{
    const struct fleet_exposure *a = left, *b = right;

    return strcmp(b->exposure.advisory->date, a->exposure.advisory->date) ?: compare_members(a, b, exposure.advisory->id) ?: compare_members(a, b, driver);
}

DEFINE_ORDER(by_version, compare_members(a, b, driver))
DEFINE_ORDER(by_version_and_name, by_version(a, b) ?: by_name(a, b))

static void add_exposures(struct fleet_report *report)
{
    struct arena *arena = report->fleet->arena;
    struct fleet_nodes nodes = {0};

    list_each (node, &report->fleet->nodes)
        if (node->support && node->support->exposures.count > 0)
            list_add(arena, &nodes, *node);
    report->exposed = nodes.count;
    list_sort(&nodes, by_version_and_name);
    for (size_t start = 0, end = 0; start < nodes.count; start = end) {
        struct strings names = {0};
        end = run_end(&nodes, start, by_version);
        for (size_t i = start; i < end; i++)
            list_add(arena, &names, nodes.items[i].name);
        list_each (exposure, &nodes.items[start].support->exposures)
            list_add(arena, &report->exposures,
                     (struct fleet_exposure){*exposure, nodes.items[start].driver, names});
    }
    list_sort(&report->exposures, by_date);
}

struct fleet_report fleet_summarize(const struct fleet *fleet)
{
    struct fleet_report report = {.fleet = fleet};
    struct fleet_nodes nodes = {0};

    list_each (node, &fleet->nodes) {
        report.ready += text_equal(node->state, "ready");
        report.waiting += node->update != NULL;
        report.differing += node->unlike_others || node->unlike_matrix;
    }

    list_append(fleet->arena, &nodes, &fleet->nodes);
    list_sort(&nodes, by_group);
    for (size_t start = 0, end = 0; start < nodes.count; start = end) {
        end = run_end(&nodes, start, by_group);
        const struct fleet_nodes alike = {nodes.items + start, end - start, 0};
        const size_t ready = list_count(node, &alike, text_equal(node->state, "ready"));
        list_add(fleet->arena, &report.groups,
                 (struct fleet_group){alike.items, alike.count, ready});
    }
    list_sort(&report.groups, by_size);
    add_exposures(&report);
    return report;
}

struct strings fleet_kernels(const struct fleet *fleet)
{
    struct strings kernels = {0};

    list_each (node, &fleet->nodes)
        strings_each (kernel, strings_of(fleet->arena, node->kernel, node->next_kernel))
            if (text_is_word(kernel))
                list_add(fleet->arena, &kernels, kernel);
    versions_sort(&kernels);
    list_keep(kernel, &kernels, !text_equal(kernel[0], kernel[1]));
    return kernels;
}
