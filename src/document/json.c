#include "document/json.h"

#include "document/value.h"

static const char *scalar_text(struct arena *arena, const json_t *value)
{
    if (json_is_string(value))
        return arena_strdup(arena, json_string_value(value));
    if (json_is_integer(value))
        return arena_printf(arena, "%lld", (long long)json_integer_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return NULL;
}

/* jansson keeps members in their order and forgets their lines, so this follows it in the text. */
struct cursor {
    const char *at, *end;
    size_t line;
};

/* Moves past the next key, scalar or opening bracket. False at the end. */
static bool skip_token(struct cursor *cursor)
{
    static const char between[] = " \t\r\n,:]}";
    const char *c = cursor->at;

    for (; c < cursor->end && strchr(between, *c); c++)
        cursor->line += *c == '\n';
    if (c == cursor->end)
        return false;
    if (*c == '"')
        for (c++; c < cursor->end && *c != '"'; c++)
            c += *c == '\\' && c + 1 < cursor->end;
    else if (*c != '{' && *c != '[')
        while (c + 1 < cursor->end && !strchr(between, c[1]))
            c++;
    cursor->at = c + (c < cursor->end);
    return true;
}

static struct value *convert(struct document *document, struct value *parent, const char *key,
                             json_t *value, struct cursor *cursor, int depth)
{
    struct value *element = value_new(document, parent, key, VALUE_NULL);

    skip_token(cursor);
    element->line = cursor->line;
    if (key)
        skip_token(cursor);
    if (depth > DOCUMENT_DEPTH_LIMIT) {
        value_fail(element, "nested too deeply");
    } else if (json_is_object(value)) {
        element->kind = VALUE_MAP;
        for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
            convert(document, element, arena_strdup(document->arena, json_object_iter_key(at)),
                    json_object_iter_value(at), cursor, depth + 1);
    } else if (json_is_array(value)) {
        element->kind = VALUE_LIST;
        for (size_t i = 0; i < json_array_size(value); i++)
            convert(document, element, NULL, json_array_get(value, i), cursor, depth + 1);
    } else if (json_is_real(value)) {
        element->kind = VALUE_SCALAR;
        element->text = "";
        element->is_fraction = true;
    } else if ((element->text = scalar_text(document->arena, value))) {
        element->kind = VALUE_SCALAR;
    }
    return element;
}

static int fail_syntax(const char *name, const json_error_t *error)
{
    const bool at_comment =
        ends_with(error->text, "near '#'") || ends_with(error->text, "near '/'");

    return fail(STATUS_INPUT, "%s:%d: not valid JSON: %s%s", name, error->line, error->text,
                at_comment ? "\nJSON has no comments; take this one out."
                : json_error_code(error) == json_error_invalid_utf8 ? "\nSave the file as UTF-8."
                                                                    : "");
}

int value_parse_json(struct arena *arena, const char *name, const char *data, size_t size,
                     const struct value **ret)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t skip = size >= 3 && memcmp(data, byte_order_mark, 3) == 0 ? 3 : 0;
    struct document *document = arena_alloc(arena, sizeof(*document));
    struct cursor cursor = {data + skip, data + size, 1}, ahead = cursor;
    json_error_t error;

    *document = (struct document){.arena = arena, .name = arena_strdup(arena, name)};
    while (skip_token(&ahead))
        if (++document->values > DOCUMENT_VALUE_LIMIT)
            return fail(STATUS_INPUT, "%s:%zu: too many values", name, ahead.line);
    autojson json_t *root = json_loadb(data + skip, size - skip, JSON_REJECT_DUPLICATES, &error);
    if (!root)
        return fail_syntax(name, &error);
    if (!json_is_object(root))
        return fail(STATUS_INPUT, "%s: expected a JSON object", name);
    *ret = convert(document, NULL, NULL, root, &cursor, 0);
    return value_status(*ret);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    json_t *value = json_string(text);
    if (value)
        return value;
    autofree char *ascii = must_allocate(strdup(text));
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c >= 0x80)
            *c = '?';
    return must_allocate(json_string(ascii));
}

json_t *json_texts(const struct strings *texts)
{
    return json_map(text, texts, json_text(*text));
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_text(text));
}

bool text_is_utf8(const char *text, size_t size)
{
    autojson json_t *value = json_stringn(text, size);

    return value && !memchr(text, '\0', size);
}

const char *json_render(struct arena *arena, const json_t *value)
{
    autofree char *text = must_allocate(json_dumps(value, JSON_INDENT(2)));

    return arena_printf(arena, "%s\n", text);
}

const char *json_line(struct arena *arena, json_t *value)
{
    autojson json_t *owned = must_allocate(value);
    autofree char *text = must_allocate(json_dumps(owned, 0));

    return arena_strdup(arena, text);
}

json_t *json_error(struct arena *arena, int status, const char *message)
{
    static const char *const kinds[] = {"",        "other",   "usage", "target",
                                        "network", "compile", "input"};
    const char *newline = strchr(message, '\n');

    return json_pack("{si ss so so}", "status", status, "kind", kinds[status], "message",
                     json_text(text_before(arena, message, "\n")), "detail",
                     json_text(newline ? newline + 1 : ""));
}

const char *json_copy_text(struct arena *arena, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? arena_strdup(arena, text) : NULL;
}

int value_read_json(struct arena *arena, const char *path, const struct value **ret)
{
    autobuffer struct buffer text = {0};

    TRY(file_read(path, DOCUMENT_SIZE_LIMIT, &text));
    return value_parse_json(arena, path, text.data, text.size, ret);
}
