/* The report's three tables, as text, Markdown, HTML and JSON. */
#include "builtin/builtin.h"
#include "document/markup.h"
#include "fleet/fleet.h"

enum {
    NAMES_SHOWN = 5,
    COLUMN_LIMIT = 10,
    WIDTH_LIMIT = 64
};

struct row {
    struct strings cells;
    const char *link; /* of the first cell, or NULL */
    const char *mark; /* a class for the page's style, or NULL */
};

struct table {
    const char *title;
    const char *if_empty;
    LIST(struct row) rows; /* the first has the heads */
};

DEFINE_LIST(tables, struct table);

static struct table table_of(struct arena *arena, const char *title, const char *heads,
                             const char *if_empty)
{
    struct table table = {.title = title, .if_empty = if_empty};

    list_add(arena, &table.rows, (struct row){.cells = text_split(arena, heads, ",")});
    return table;
}

static const char *cell(const char *text)
{
    return text && *text ? text : "-";
}

static struct table groups_table(struct arena *arena, const struct fleet_report *report)
{
    struct table table =
        table_of(arena, "Who runs what", "Nodes,Ready,GPU,Driver,Modules,Kernel,Build,Branch",
                 "No node has a GPU.");

    list_each (group, &report->groups) {
        const struct fleet_node *node = group->first;
        list_add(arena, &table.rows,
                 (struct row){.cells = strings_of(
                                  arena, arena_printf(arena, "%zu", group->count),
                                  arena_printf(arena, "%zu", group->ready), cell(node->gpu),
                                  cell(node->driver), cell(node->flavor), cell(node->kernel),
                                  cell(node->build_id),
                                  node->support ? support_lifetime(arena, node->support) : "-")});
    }
    return table;
}

static const char *some_names(struct arena *arena, struct strings names, bool all)
{
    if (all || names.count <= NAMES_SHOWN)
        return strings_join(arena, &names, ", ");
    const struct strings first = {names.items, NAMES_SHOWN, 0};
    return arena_printf(arena, "%s and %zu more", strings_join(arena, &first, ", "),
                        names.count - NAMES_SHOWN);
}

static struct table advisories_table(struct arena *arena, const struct fleet_report *report,
                                     bool all)
{
    struct table table =
        table_of(arena, "Advisories", "Bulletin,Date,Severity,Driver,Fixed in,Count,Nodes,CVEs",
                 "No known advisory names these drivers.");

    list_each (found, &report->exposures) {
        const struct advisory *advisory = found->exposure.advisory;
        list_add(arena, &table.rows,
                 (struct row){.cells = strings_of(arena, advisory->id, advisory->date,
                                                  cell(advisory->severity), found->driver,
                                                  found->exposure.fixed_in,
                                                  arena_printf(arena, "%zu", found->nodes.count),
                                                  some_names(arena, found->nodes, all),
                                                  cell(strings_join(arena, &advisory->cves, ", "))),
                              .link = advisory_url(arena, advisory)});
    }
    return table;
}

static struct strings notes_of(struct arena *arena, const struct fleet_node *node)
{
    struct strings notes = strings_of(arena, node->problem);

    if (node->update)
        strings_printf(arena, &notes, "%s waits for a reboot",
                       text_equal(node->update, node->driver) ? "another kernel or build"
                                                              : node->update);
    if (node->is_rolled_back)
        list_add(arena, &notes, "rolled back");
    if (node->held_kernel && !text_equal(node->held_kernel, "any"))
        strings_printf(arena, &notes, "the kernel %s is kept back", node->held_kernel);
    strings_add(arena, &notes, node->unlike_others);
    strings_add(arena, &notes, node->unlike_matrix);
    if (node->is_cordoned)
        list_add(arena, &notes, "cordoned");
    if (node->may_be_stale)
        list_add(arena, &notes, "its labels may date from its registration");
    return notes;
}

static struct strings advisory_ids(struct arena *arena, const struct fleet_node *node)
{
    return node->support
               ? strings_map(arena, exposure, &node->support->exposures, exposure->advisory->id)
               : (struct strings){0};
}

static struct table nodes_table(struct arena *arena, const struct fleet_report *report, bool all)
{
    enum {
        NOT_READY,
        NOTED,
        FINE
    };
    struct table table = table_of(arena, all ? "Nodes" : "Nodes that need attention",
                                  "Node,State,Action,GPUs,Driver,Kernel,Advisories,Notes", "None.");

    for (int turn = NOT_READY; turn <= (all ? FINE : NOTED); turn++) {
        list_each (node, &report->fleet->nodes) {
            const struct strings notes = notes_of(arena, node), ids = advisory_ids(arena, node);
            const int rank = notes.count > 0 ? NOTED : FINE;
            if (turn != (text_equal(node->state, "ready") ? rank : NOT_READY))
                continue;
            list_add(arena, &table.rows,
                     (struct row){.cells = strings_of(
                                      arena, node->name, node->state, cell(node->action),
                                      node->gpu ? arena_printf(arena, "%lld %s",
                                                               (long long)node->gpus, node->gpu)
                                                : "-",
                                      cell(node->driver), cell(node->kernel),
                                      cell(strings_join(arena, &ids, ", ")),
                                      cell(strings_join(arena, &notes, "; "))),
                                  .mark = node->state});
        }
    }
    return table;
}

static struct tables tables_of(const struct fleet_report *report, bool all_nodes, bool all_names)
{
    struct arena *arena = report->fleet->arena;
    struct tables tables = {0};

    list_add(arena, &tables, groups_table(arena, report));
    list_add(arena, &tables, advisories_table(arena, report, all_names));
    list_add(arena, &tables, nodes_table(arena, report, all_nodes));
    return tables;
}

static const char *headline(const struct fleet_report *report)
{
    const struct fleet *fleet = report->fleet;

    return arena_printf(
        fleet->arena,
        "GPU nodes: %zu. Ready: %zu. Not ready or unknown: %zu. Waiting for a reboot: %zu. "
        "Differing: %zu. Affected by an advisory: %zu.%s",
        fleet->nodes.count, report->ready, fleet->nodes.count - report->ready, report->waiting,
        report->differing, report->exposed,
        fleet->without_gpu > 0
            ? arena_printf(fleet->arena, " Left out, without a GPU: %zu.", fleet->without_gpu)
            : "");
}

/* In characters. */
static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

static void add_columns(const struct table *table, struct buffer *text)
{
    size_t widths[COLUMN_LIMIT] = {0};

    list_each (row, &table->rows)
        for (size_t i = 0; i < row->cells.count; i++)
            if (width_of(row->cells.items[i]) <= WIDTH_LIMIT)
                widths[i] = MAX(widths[i], width_of(row->cells.items[i]));
    list_each (row, &table->rows) {
        for (size_t i = 0; i + 1 < row->cells.count; i++)
            buffer_printf(text, "%s%*s  ", row->cells.items[i],
                          (int)(widths[i] - MIN(widths[i], width_of(row->cells.items[i]))), "");
        buffer_printf(text, "%s\n", row->cells.items[row->cells.count - 1]);
    }
}

const char *fleet_as_text(const struct fleet_report *report, bool all)
{
    const struct tables tables = tables_of(report, all, all);
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "%s\n", headline(report));
    list_each (table, &tables) {
        buffer_printf(&text, "\n%s\n", table->title);
        if (table->rows.count == 1)
            buffer_printf(&text, "%s\n", table->if_empty);
        else
            add_columns(table, &text);
    }
    return arena_strdup(report->fleet->arena, text.data);
}

static void add_markdown_row(struct arena *arena, const struct row *row, struct buffer *text)
{
    list_each (item, &row->cells) {
        if (row->link && item == row->cells.items)
            buffer_printf(text, "| [%s](%s) ", markdown_escape(arena, *item), row->link);
        else
            buffer_printf(text, "| %s ", markdown_escape(arena, *item));
    }
    buffer_printf(text, "|\n");
}

const char *fleet_as_markdown(const struct fleet_report *report, bool all)
{
    struct arena *arena = report->fleet->arena;
    const struct tables tables = tables_of(report, all, all);
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "## GPU fleet\n\n%s\n", headline(report));
    list_each (table, &tables) {
        buffer_printf(&text, "\n### %s\n\n", table->title);
        if (table->rows.count == 1) {
            buffer_printf(&text, "%s\n", table->if_empty);
            continue;
        }
        list_each (row, &table->rows) {
            add_markdown_row(arena, row, &text);
            for (size_t i = 0; row == table->rows.items && i <= row->cells.count; i++)
                buffer_printf(&text, i < row->cells.count ? "|---" : "|\n");
        }
    }
    return arena_strdup(arena, text.data);
}

static void add_html_table(struct arena *arena, const struct table *table, struct buffer *text)
{
    buffer_printf(text, "<h2>%s</h2>\n", table->title);
    if (table->rows.count == 1) {
        buffer_printf(text, "<p>%s</p>\n", table->if_empty);
        return;
    }
    buffer_printf(text, "<table><thead><tr>");
    list_each (head, &table->rows.items[0].cells)
        buffer_printf(text, "<th><button>%s</button></th>", *head);
    buffer_printf(text, "</tr></thead><tbody>\n");
    for (const struct row *row = table->rows.items + 1; row < table->rows.items + table->rows.count;
         row++) {
        buffer_printf(text, "<tr class=\"%s\">", row->mark ?: "");
        list_each (item, &row->cells) {
            if (row->link && item == row->cells.items)
                buffer_printf(text, "<td><a href=\"%s\">%s</a></td>", xml_escape(arena, row->link),
                              xml_escape(arena, *item));
            else
                buffer_printf(text, "<td>%s</td>", xml_escape(arena, *item));
        }
        buffer_printf(text, "</tr>\n");
    }
    buffer_printf(text, "</tbody></table>\n");
}

static int by_driver(const void *left, const void *right)
{
    return compare_members((const struct fleet_group *)right, (const struct fleet_group *)left,
                           first->driver);
}

/* A bar for each driver, divided into the nodes that are ready and the others. */
static void add_chart(struct arena *arena, const struct fleet_report *report, struct buffer *text)
{
    LIST(struct fleet_group) sorted = {0}, bars = {0};
    size_t longest = 1;

    list_append(arena, &sorted, &report->groups);
    list_sort(&sorted, by_driver);
    list_each (group, &sorted) {
        if (bars.count == 0 || by_driver(group, &bars.items[bars.count - 1]) != 0)
            list_add(arena, &bars, (struct fleet_group){.first = group->first});
        struct fleet_group *bar = &bars.items[bars.count - 1];
        bar->count += group->count;
        bar->ready += group->ready;
        longest = MAX(longest, bar->count);
    }
    buffer_printf(text, "<h2>Nodes by driver</h2>\n<div class=\"chart\">\n");
    list_each (bar, &bars)
        buffer_printf(
            text,
            "<span>%s</span><span class=\"bar\"><i class=\"good\" style=\"width:%.2f%%\"></i>"
            "<i class=\"bad\" style=\"width:%.2f%%\"></i></span><span>%zu of %zu ready</span>\n",
            xml_escape(arena, bar->first->driver ?: "unknown"),
            100.0 * (double)bar->ready / (double)longest,
            100.0 * (double)(bar->count - bar->ready) / (double)longest, bar->ready, bar->count);
    buffer_printf(text, "</div>\n");
}

const char *fleet_as_html(const struct fleet_report *report)
{
    struct arena *arena = report->fleet->arena;
    const struct tables tables = tables_of(report, true, false);
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "<p>%s</p>\n", headline(report));
    add_chart(arena, report, &text);
    list_each (table, &tables)
        add_html_table(arena, table, &text);
    return text_replace(arena, builtin_find("builder/report/fleet.html")->data, "<!-- report -->\n",
                        text.data);
}

static json_t *node_json(struct arena *arena, const struct fleet_node *node)
{
    const struct strings ids = advisory_ids(arena, node);

    return json_pack("{so ss ss? so ss? ss? ss? ss? ss? sI ss? ss? sb sb sb ss? ss? so}", "name",
                     json_text(node->name), "state", node->state, "action", node->action, "problem",
                     json_text(node->problem), "driver", node->driver, "flavor", node->flavor,
                     "build_id", node->build_id, "kernel", node->kernel, "gpu", node->gpu, "gpus",
                     (json_int_t)node->gpus, "update", node->update, "kernel_held",
                     node->held_kernel, "rolled_back", node->is_rolled_back, "cordoned",
                     node->is_cordoned, "may_be_stale", node->may_be_stale, "unlike_others",
                     node->unlike_others, "unlike_matrix", node->unlike_matrix, "advisories",
                     json_texts(&ids));
}

static json_t *group_json(const struct fleet_group *group)
{
    const struct fleet_node *node = group->first;

    return json_pack("{sI sI ss? ss? ss? ss? ss? sb}", "nodes", (json_int_t)group->count, "ready",
                     (json_int_t)group->ready, "gpu", node->gpu, "driver", node->driver, "flavor",
                     node->flavor, "kernel", node->kernel, "build_id", node->build_id, "ended",
                     node->support && node->support->ended);
}

static json_t *exposure_json(struct arena *arena, const struct fleet_exposure *found)
{
    json_t *object = exposure_to_json(arena, &found->exposure);

    json_object_update_new(
        object, json_pack("{ss so}", "driver", found->driver, "nodes", json_texts(&found->nodes)));
    return object;
}

json_t *fleet_to_json(const struct fleet_report *report)
{
    const struct fleet *fleet = report->fleet;
    const struct strings kernels = fleet_kernels(fleet);

    return must_allocate(json_pack(
        "{s{sI sI sI sI sI sI} so so so so}", "counts", "nodes", (json_int_t)fleet->nodes.count,
        "ready", (json_int_t)report->ready, "waiting", (json_int_t)report->waiting, "differing",
        (json_int_t)report->differing, "affected", (json_int_t)report->exposed, "without_gpu",
        (json_int_t)fleet->without_gpu, "groups",
        json_map(group, &report->groups, group_json(group)), "advisories",
        json_map(found, &report->exposures, exposure_json(fleet->arena, found)), "kernels",
        json_texts(&kernels), "nodes",
        json_map(node, &fleet->nodes, node_json(fleet->arena, node))));
}
