#include "lock/fix.h"

/* Questions about a kernel's headers or the driver's source, as fixes and diagnoses ask them. */

static struct condition read_condition(const struct value *value)
{
    bool in_kernel = value_get(value, "kernel_file"), negated = value_get(value, "lacks");

    value_allow(value, "kernel_file driver_file matches lacks");
    if (in_kernel == !!value_get(value, "driver_file") || negated == !!value_get(value, "matches"))
        value_fail(value, "give one of kernel_file and driver_file, and one of matches and lacks");
    return (struct condition){
        .in_kernel = in_kernel,
        .file = value_path(value, in_kernel ? "kernel_file" : "driver_file"),
        .pattern = value_pattern(value, negated ? "lacks" : "matches"),
        .negated = negated,
    };
}

struct conditions conditions_from_value(const struct value *list)
{
    struct conditions conditions = {0};

    value_each (condition, list)
        list_add(condition->document->arena, &conditions, read_condition(condition));
    return conditions;
}

static json_t *conditions_to_json(const struct conditions *conditions)
{
    return json_map(condition, conditions,
                    json_pack("{ss ss}", condition->in_kernel ? "kernel_file" : "driver_file",
                              condition->file, condition->negated ? "lacks" : "matches",
                              condition->pattern));
}

static struct fix_edit read_edit(const struct value *value)
{
    value_allow(value, "file find replace");
    struct fix_edit edit = {.file = value_path(value, "file")};

    edit.find = value_text(value, "find");
    edit.replace = value_text(value, "replace");
    if (!*edit.find)
        value_fail(value, "`find` is empty");
    return edit;
}

struct fix fix_from_value(const struct value *value)
{
    struct arena *arena = value->document->arena;

    value_allow(value, "id summary drivers when edits");
    struct fix fix = {.id = value_word(value, "id")};
    fix.summary = value_text(value, "summary");
    fix.drivers = value_ranges(value, "drivers");
    fix.conditions = conditions_from_value(value_list(value, "when"));
    value_each (edit, value_list(value, "edits"))
        list_add(arena, &fix.edits, read_edit(edit));
    if (fix.edits.count == 0)
        value_fail(value, "a fix needs `edits`");
    return fix;
}

json_t *fix_to_json(const struct fix *fix)
{
    json_t *edits = json_map(
        edit, &fix->edits,
        json_pack("{ss ss ss}", "file", edit->file, "find", edit->find, "replace", edit->replace));
    return must_allocate(json_pack("{ss ss so so}", "id", fix->id, "summary", fix->summary, "when",
                                   conditions_to_json(&fix->conditions), "edits", edits));
}
