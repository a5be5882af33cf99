/* libyaml's events, as nodes. */
#include <yaml.h>

#include "document/value.h"

/* Looking for a repeated key is quadratic in this. */
enum {
    MAP_KEY_LIMIT = 10000
};

struct builder {
    struct document *document;
    struct value *root;
    struct value *open[DOCUMENT_DEPTH_LIMIT];
    size_t depth;
    const char *key; /* read, and waiting for its value */
    size_t key_line;
};

static int fail_at(const struct builder *builder, const yaml_event_t *event, const char *reason)
{
    return fail(STATUS_INPUT, "%s:%zu: %s", builder->document->name, event->start_mark.line + 1,
                reason);
}

static const char *scalar_text(const struct builder *builder, const yaml_event_t *event)
{
    return arena_strdup(builder->document->arena, (const char *)event->data.scalar.value);
}

static int take_key(struct builder *builder, const struct value *map, const yaml_event_t *event)
{
    if (event->type != YAML_SCALAR_EVENT)
        return fail_at(builder, event, "a key must be plain text; quote a value that has braces");
    if (map->children.count >= MAP_KEY_LIMIT)
        return fail_at(builder, event, "too many keys");
    builder->key = scalar_text(builder, event);
    builder->key_line = event->start_mark.line + 1;
    value_each (sibling, map)
        if (text_equal(sibling->key, builder->key))
            return fail_at(builder, event,
                           arena_printf(builder->document->arena, "`%s` is also set on line %zu",
                                        builder->key, sibling->line));
    return 0;
}

static int add_node(struct builder *builder, const yaml_event_t *event, enum value_kind kind)
{
    struct value *parent = builder->depth > 0 ? builder->open[builder->depth - 1] : NULL;

    if (parent && parent->kind == VALUE_MAP && !builder->key)
        return take_key(builder, parent, event);
    if (++builder->document->values > DOCUMENT_VALUE_LIMIT)
        return fail_at(builder, event, "too many values");
    struct value *value = value_new(builder->document, parent, builder->key, kind);
    value->line = builder->key ? builder->key_line : event->start_mark.line + 1;
    builder->key = NULL;
    if (kind == VALUE_SCALAR) {
        value->text = scalar_text(builder, event);
        if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
            (!*value->text || word_in(value->text, "~ null Null NULL")))
            value->kind = VALUE_NULL;
    } else if (builder->depth == DOCUMENT_DEPTH_LIMIT) {
        return fail_at(builder, event, "nested too deeply");
    } else {
        builder->open[builder->depth++] = value;
    }
    if (parent || value->kind == VALUE_NULL)
        return 0;
    if (builder->root)
        return fail_at(builder, event, "a second document starts here; use one file for each");
    builder->root = value;
    return 0;
}

static int handle_event(struct builder *builder, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_node(builder, event, VALUE_SCALAR);
    case YAML_SEQUENCE_START_EVENT:
        return add_node(builder, event, VALUE_LIST);
    case YAML_MAPPING_START_EVENT:
        return add_node(builder, event, VALUE_MAP);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        builder->depth--;
        return 0;
    case YAML_ALIAS_EVENT:
        return fail_at(builder, event, "aliases (*name) are not supported; write the value out");
    default:
        return 0;
    }
}

static int fail_syntax(const yaml_parser_t *parser, const char *name, const char *text)
{
    /* libyaml's words do not name these, and an editor does not show them. */
    const char *hint = text_matches(text, "^ *\t") ? "\nIndent with spaces; the file has tabs."
                       : strstr(text, "\xc2\xa0")
                           ? "\nThe file has a no-break space; type a plain one."
                           : "";

    if (parser->error == YAML_READER_ERROR)
        return fail(STATUS_INPUT, "%s: byte %zu: %s\nSave the file as UTF-8.", name,
                    parser->problem_offset, parser->problem);
    return fail(STATUS_INPUT, "%s:%zu: not valid YAML: %s%s", name, parser->problem_mark.line + 1,
                parser->problem ?: "no memory", hint);
}

int value_parse_yaml(struct arena *arena, const char *name, const char *data, size_t size,
                     const struct value **ret)
{
    struct builder builder = {.document = arena_alloc(arena, sizeof(struct document))};
    scoped(yaml_parser_delete) yaml_parser_t parser;

    *builder.document = (struct document){.arena = arena, .name = arena_strdup(arena, name)};
    must_allocate(yaml_parser_initialize(&parser) ? &parser : NULL);
    yaml_parser_set_input_string(&parser, (const unsigned char *)data, size);
    for (bool done = false; !done;) {
        scoped(yaml_event_delete) yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event))
            return fail_syntax(&parser, name, arena_strndup(arena, data, size));
        TRY(handle_event(&builder, &event));
        done = event.type == YAML_STREAM_END_EVENT;
    }
    *ret = builder.root ?: value_new(builder.document, NULL, NULL, VALUE_MAP);
    if ((*ret)->kind != VALUE_MAP)
        value_fail(*ret, "expected `key: value` pairs");
    return value_status(*ret);
}

int value_read_yaml(struct arena *arena, const char *path, const struct value **ret)
{
    autobuffer struct buffer text = {0};

    TRY(file_read(path, DOCUMENT_SIZE_LIMIT, &text));
    return value_parse_yaml(arena, path, text.data, text.size, ret);
}
