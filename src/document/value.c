#include "document/value.h"

struct value *value_new(struct document *document, struct value *parent, const char *key,
                        enum value_kind kind)
{
    struct value *value = arena_copy(
        document->arena,
        (struct value){.document = document, .parent = parent, .key = key, .kind = kind});

    if (parent)
        list_add(document->arena, &parent->children, value);
    return value;
}

const struct value *const *value_children(const struct value *value)
{
    static const struct value *const none[] = {NULL};

    return value->children.items ? (const struct value *const *)value->children.items : none;
}

int value_status(const struct value *value)
{
    return value->document->status;
}

/* "inputs[2].sha256" */
static void describe_place(const struct value *value, struct buffer *place)
{
    size_t index = 0;

    if (!value->parent)
        return;
    describe_place(value->parent, place);
    if (value->key) {
        buffer_printf(place, "%s%s", place->size > 0 ? "." : "", value->key);
        return;
    }
    while (index < value->parent->children.count && value->parent->children.items[index] != value)
        index++;
    buffer_printf(place, "[%zu]", index);
}

void value_fail(const struct value *value, const char *format, ...)
{
    autobuffer struct buffer place = {0};
    char reason[1024], line[32] = "";
    va_list arguments;

    if (value->document->status < 0)
        return;
    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    describe_place(value, &place);
    if (value->line > 0)
        snprintf(line, sizeof(line), ":%zu", value->line);
    value->document->status = fail(STATUS_INPUT, "%s%s: %s%s%s", value->document->name, line,
                                   buffer_text(&place), place.size > 0 ? ": " : "", reason);
}

void value_allow(const struct value *map, const char *keys)
{
    struct arena *arena = map->document->arena;

    if (map->kind != VALUE_MAP) {
        value_fail(map, "expected `key: value` pairs");
        return;
    }
    value_each (child, map) {
        if (word_in(child->key, keys))
            continue;
        struct strings known = text_split(arena, keys, " ");
        value_fail(child, "unknown key%s\nKnown here: %s.", text_suggest(arena, child->key, &known),
                   strings_join(arena, &known, ", "));
        return;
    }
}

const struct value *value_list_within(const struct value *map, const char *key, size_t limit)
{
    const struct value *list = value_list(map, key);

    if (list->children.count <= limit)
        return list;
    value_fail(list, "more than %zu items", limit);
    return value_new(map->document, NULL, key, VALUE_LIST);
}

void value_check_format(const struct value *root, const char *format, int64_t version)
{
    value_choice(root, "format", format);
    int64_t found = value_number(root, "version");
    if (found < 1 || found > version)
        value_fail(root,
                   "this is version %lld of %s, and this nvbuild reads up to version %lld\n"
                   "Use a newer nvbuild.",
                   (long long)found, format, (long long)version);
}

const struct value *value_get(const struct value *map, const char *key)
{
    value_each (child, map)
        if (text_equal(child->key, key))
            return child->kind == VALUE_NULL ? NULL : child;
    return NULL;
}

static const struct value *container(const struct value *map, const char *key, enum value_kind kind)
{
    const struct value *found = value_get(map, key);

    if (found && found->kind == kind)
        return found;
    if (found)
        value_fail(found, "expected %s", kind == VALUE_MAP ? "`key: value` pairs" : "a list");
    struct value *empty = value_new(map->document, NULL, key, kind);
    empty->parent = map;
    empty->line = map->line;
    return empty;
}

const struct value *value_map(const struct value *map, const char *key)
{
    return container(map, key, VALUE_MAP);
}

const struct value *value_list(const struct value *map, const char *key)
{
    return container(map, key, VALUE_LIST);
}

struct strings value_strings(const struct value *map, const char *key)
{
    const struct value *found = value_get(map, key);
    struct strings texts = {0};

    if (found && found->kind == VALUE_SCALAR)
        list_add(map->document->arena, &texts, value_text(found, NULL));
    else
        value_each (item, value_list(map, key))
            list_add(map->document->arena, &texts, value_text(item, NULL));
    return texts;
}

struct strings value_ranges(const struct value *map, const char *key)
{
    struct strings ranges = value_strings(map, key);

    list_each (range, &ranges)
        if (!version_range_is_valid(*range))
            value_fail(map, "%s: \"%s\" is not a range such as \">=545 <550.90.07\"", key, *range);
    return ranges;
}

static const struct value *scalar(const struct value *map, const char *key)
{
    const struct value *found = key ? value_get(map, key) : map;

    if (!found)
        value_fail(map, "the key `%s` is missing", key);
    else if (found->is_fraction)
        value_fail(found, "a number with a fraction is ambiguous; put it in quotes");
    else if (found->kind != VALUE_SCALAR)
        value_fail(found, "expected one value");
    return found && found->kind == VALUE_SCALAR ? found : NULL;
}

static const char *checked(const struct value *map, const char *key, bool (*valid)(const char *),
                           const char *expected)
{
    const struct value *found = scalar(map, key);

    if (found && !valid(found->text))
        value_fail(found, "\"%.200s\" is not %s", found->text, expected);
    return found ? found->text : "";
}

const char *value_text(const struct value *map, const char *key)
{
    const struct value *found = scalar(map, key);

    return found ? found->text : "";
}

const char *value_word(const struct value *map, const char *key)
{
    return checked(map, key, text_is_word, "a name made of letters, digits and ._+~-");
}

const char *value_path(const struct value *map, const char *key)
{
    return checked(map, key, path_is_plain, "a relative path without . or ..");
}

const char *value_pattern(const struct value *map, const char *key)
{
    return map->document->is_unverified
               ? value_text(map, key)
               : checked(map, key, pattern_is_valid, "a POSIX extended regular expression");
}

const char *value_version(const struct value *map, const char *key)
{
    return checked(map, key, version_is_numeric, "a version made of numbers and dots");
}

static bool is_sha256(const char *text)
{
    return strlen(text) == 64 && strspn(text, "0123456789abcdef") == 64;
}

const char *value_sha256(const struct value *map, const char *key)
{
    return checked(map, key, is_sha256, "a SHA-256 in 64 lower-case hexadecimal digits");
}

const char *value_choice(const struct value *map, const char *key, const char *choices)
{
    const struct value *found = scalar(map, key);

    if (found && !word_in(found->text, choices))
        value_fail(found, "found \"%.200s\", expected %s", found->text,
                   text_replace(map->document->arena, choices, " ", " or "));
    return found ? found->text : "";
}

int value_enum(const struct value *map, const char *key, const char *const *names)
{
    struct strings choices = strings_from(map->document->arena, names);
    const int index = name_index(
        names, value_choice(map, key, strings_join(map->document->arena, &choices, " ")));
    return index < 0 ? 0 : index;
}

int64_t value_in_base(const struct value *map, const char *key, int base, int64_t limit)
{
    const struct value *found = scalar(map, key);
    int64_t number = 0;

    if (found && (!text_to_number(found->text, base, &number) || number > limit))
        value_fail(found, "\"%.200s\" is not a %s number", found->text,
                   base == 10 ? "whole" : "valid");
    return number;
}

int64_t value_number(const struct value *map, const char *key)
{
    return value_in_base(map, key, 10, INT64_MAX);
}

bool value_flag(const struct value *map, const char *key)
{
    const struct value *found = value_optional(scalar, map, key);
    bool flag = false;

    if (found && !text_to_flag(found->text, &flag))
        value_fail(found, "found \"%.200s\", expected true or false", found->text);
    return flag;
}
