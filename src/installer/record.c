#include "installer/record.h"

#include "base/error.h"

#define FORMAT "nvbuild-install"

enum {
    RECORD_VERSION = 1
};

struct record_reader {
    struct arena *arena;
    const char *next;
};

/* Moves past the character if it comes next. */
static bool take(struct record_reader *reader, char wanted)
{
    reader->next += strspn(reader->next, " \t\r\n");
    if (*reader->next != wanted)
        return false;
    reader->next += wanted != '\0';
    return true;
}

/* NULL for anything but a string whose escapes are those that a path can need. */
static const char *take_string(struct record_reader *reader)
{
    autobuffer struct buffer text = {0};

    if (!take(reader, '"'))
        return NULL;
    for (; *reader->next != '"'; reader->next++) {
        const bool is_escaped = *reader->next == '\\';
        reader->next += is_escaped;
        if (!*reader->next || (is_escaped && !strchr("\"\\/", *reader->next)))
            return NULL;
        buffer_append(&text, reader->next, 1);
    }
    reader->next++;
    return arena_strdup(reader->arena, buffer_text(&text));
}

/* A list of strings; or a string or a number, as a list of one. */
static bool take_value(struct record_reader *reader, struct strings *ret)
{
    const bool is_list = take(reader, '[');
    const size_t digits = strspn(reader->next, "0123456789");

    if (is_list && take(reader, ']'))
        return true;
    if (!is_list && digits > 0) {
        list_add(reader->arena, ret, arena_strndup(reader->arena, reader->next, digits));
        reader->next += digits;
        return true;
    }
    do {
        const char *item = take_string(reader);
        if (!item)
            return false;
        list_add(reader->arena, ret, item);
    } while (is_list && take(reader, ','));
    return !is_list || take(reader, ']');
}

int record_parse(struct arena *arena, const char *name, const char *text,
                 struct install_record *ret)
{
    static const char *const keys[] = {"format",  "version", "hashes",        "files",
                                       "folders", "kernels", "held_packages", NULL};
    const char *unmarked = after_prefix(text, "\xef\xbb\xbf");
    struct record_reader reader = {arena, unmarked ? unmarked : text};
    struct strings format = {0}, version = {0}, unknown = {0};
    struct strings *const values[] = {
        &format,           &version,      &ret->hashes,       &ret->files,
        &ret->directories, &ret->kernels, &ret->held_packages};
    bool is_whole = take(&reader, '{');
    int64_t number = 0;

    *ret = (struct install_record){.exists = true};
    for (bool has_more = is_whole; has_more; has_more = is_whole && take(&reader, ',')) {
        const char *key = take_string(&reader);
        const int index = name_index(keys, key);
        is_whole =
            key && take(&reader, ':') && take_value(&reader, index < 0 ? &unknown : values[index]);
    }
    if (version.count == 1 && text_to_number(version.items[0], 10, &number) &&
        number > RECORD_VERSION)
        return fail(STATUS_INPUT,
                    "%s: this is version %lld of " FORMAT
                    ", and this nvbuild reads up to version %d\nUse a newer nvbuild.",
                    name, (long long)number, RECORD_VERSION);
    if (!is_whole || !take(&reader, '}') || !take(&reader, '\0'))
        return fail(STATUS_INPUT, "%s: not valid JSON of " FORMAT ", from byte %td on", name,
                    reader.next - text);
    if (number < 1 || !strings_contain(&format, FORMAT))
        return fail(STATUS_INPUT, "%s: expected the format " FORMAT ", and its version", name);
    for (size_t i = (size_t)name_index(keys, "files"); keys[i]; i++)
        list_each (path, values[i])
            if (!path_is_plain(*path))
                return fail(STATUS_INPUT,
                            "%s: %s: found \"%.200s\", expected a relative path without . or ..",
                            name, keys[i], *path);
    return 0;
}

static void render_list(struct arena *arena, const char *key, const struct strings *items,
                        struct buffer *text)
{
    buffer_printf(text, ",\n  \"%s\": [", key);
    list_each (item, items)
        buffer_printf(text, "%s\n    \"%s\"", item == items->items ? "" : ",",
                      text_replace(arena, text_replace(arena, *item, "\\", "\\\\"), "\"", "\\\""));
    buffer_printf(text, "%s]", items->count > 0 ? "\n  " : "");
}

const char *record_render(struct arena *arena, const struct install_record *record)
{
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "{\n  \"format\": \"" FORMAT "\",\n  \"version\": %d", RECORD_VERSION);
    render_list(arena, "files", &record->files, &text);
    render_list(arena, "folders", &record->directories, &text);
    render_list(arena, "kernels", &record->kernels, &text);
    render_list(arena, "held_packages", &record->held_packages, &text);
    if (record->hashes.count > 0)
        render_list(arena, "hashes", &record->hashes, &text);
    return arena_printf(arena, "%s\n}\n", text.data);
}
