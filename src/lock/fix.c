#include "lock/fix.h"

static struct fix_condition read_condition(const struct node *node)
{
    bool in_kernel = node_get(node, "kernel_file"), negated = node_get(node, "lacks");

    node_allow(node, "kernel_file driver_file matches lacks");
    if (in_kernel == !!node_get(node, "driver_file") || negated == !!node_get(node, "matches"))
        node_fail(node, "give one of kernel_file and driver_file, and one of matches and lacks");
    return (struct fix_condition){
        .in_kernel = in_kernel,
        .file = node_path(node, in_kernel ? "kernel_file" : "driver_file"),
        .pattern = node_pattern(node, negated ? "lacks" : "matches"),
        .negated = negated,
    };
}

static struct fix_edit read_edit(const struct node *node)
{
    node_allow(node, "file find replace");
    struct fix_edit edit = {.file = node_path(node, "file")};

    edit.find = node_text(node, "find");
    edit.replace = node_text(node, "replace");
    if (!*edit.find)
        node_fail(node, "`find` is empty");
    return edit;
}

struct fix fix_from_node(const struct node *node)
{
    struct arena *arena = node->document->arena;

    node_allow(node, "id summary drivers when edits");
    struct fix fix = {.id = node_word(node, "id")};
    fix.summary = node_text(node, "summary");
    fix.drivers = node_ranges(node, "drivers");
    node_each (condition, node_list(node, "when"))
        list_add(arena, &fix.conditions, read_condition(condition));
    node_each (edit, node_list(node, "edits"))
        list_add(arena, &fix.edits, read_edit(edit));
    if (fix.edits.count == 0)
        node_fail(node, "a fix needs `edits`");
    return fix;
}

json_t *fix_to_json(const struct fix *fix)
{
    json_t *conditions = json_array(), *edits = json_array();

    list_each (condition, &fix->conditions)
        json_array_append_new(
            conditions, json_pack("{ss ss}", condition->in_kernel ? "kernel_file" : "driver_file",
                                  condition->file, condition->negated ? "lacks" : "matches",
                                  condition->pattern));
    list_each (edit, &fix->edits)
        json_array_append_new(edits, json_pack("{ss ss ss}", "file", edit->file, "find", edit->find,
                                               "replace", edit->replace));
    return must_allocate(json_pack("{ss ss so so}", "id", fix->id, "summary", fix->summary, "when",
                                   conditions, "edits", edits));
}
