#include "cc/lines.h"

#include <ctype.h>

uint64_t text_hash(const char *data, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)data[i]) * 0x100000001b3;
    return hash;
}

/* Appends one logical line, and returns what follows it. */
static const char *take_line(const char *c, struct buffer *line)
{
    char quote = '\0';

    while (*c && *c != '\n') {
        const char *end;
        if (c[0] == '\\' && c[1] == '\n') {
            c += 2;
        } else if (!quote && c[0] == '/' && c[1] == '*') {
            end = strstr(c + 2, "*/");
            c = end ? end + 2 : c + strlen(c);
            buffer_append(line, " ", 1);
        } else if (!quote && c[0] == '/' && c[1] == '/') {
            for (c = strchrnul(c, '\n'); *c && c[-1] == '\\';)
                c = strchrnul(c + 1, '\n');
        } else {
            size_t size = quote && c[0] == '\\' && c[1] ? 2 : 1;
            if (*c == quote)
                quote = '\0';
            else if (!quote && (*c == '"' || *c == '\''))
                quote = *c;
            buffer_append(line, c, size);
            c += size;
        }
    }
    return c + (*c != '\0');
}

bool line_next(struct arena *arena, struct line *line)
{
    for (line->text = ""; !*line->text && *line->rest;) {
        autobuffer struct buffer text = {0};
        line->rest = take_line(line->rest, &text);
        line->text = text_trim(arena, buffer_text(&text));
    }
    line->directive = line->operand = "";
    if (*line->text == '#') {
        const char *name = line->text + 1 + strspn(line->text + 1, " \t"), *end = name;
        while (isalpha((unsigned char)*end) || *end == '_')
            end++;
        line->directive = arena_strndup(arena, name, (size_t)(end - name));
        line->operand = end + strspn(end, " \t");
    }
    return *line->text != '\0';
}

int line_nesting(const struct line *line)
{
    return starts_with(line->directive, "if") - text_equal(line->directive, "endif");
}

const char *line_included(struct arena *arena, const struct line *line)
{
    if (!text_equal(line->directive, "include") || (*line->operand != '"' && *line->operand != '<'))
        return NULL;
    return arena_strndup(arena, line->operand + 1, strcspn(line->operand + 1, "\">"));
}

/* A line of output. Macros sort by name, then by place; code has its own text as its name. */
struct item {
    const char *text;
    size_t size;
    uint64_t name;
    bool is_macro;
};

struct items {
    LIST(struct item) list;
};

static int compare_items(const void *first, const void *second)
{
    const struct item *a = first, *b = second;

    return a->name != b->name ? (a->name > b->name) - (a->name < b->name)
                              : (a->text > b->text) - (a->text < b->text);
}

static struct items lasting_items(struct arena *arena, const char *text)
{
    struct items all = {0}, kept = {0};

    for (const char *end; *(text += strspn(text, " \t\n")); text = end) {
        end = strchrnul(text, '\n');
        const bool is_macro = starts_with(text, "#define ") || starts_with(text, "#undef ");
        const char *name = is_macro ? strchrnul(text, ' ') : text;
        const size_t size = (size_t)(end - text);
        list_add(arena, &all.list,
                 (struct item){text, size,
                               text_hash(name, is_macro ? 1 + strcspn(name + 1, " (\n") : size),
                               is_macro});
    }
    list_sort(&all.list, compare_items);
    list_each (item, &all.list)
        if (!item->is_macro || (item[1].name != item->name && starts_with(item->text, "#define")))
            list_add(arena, &kept.list, *item);
    return kept;
}

bool preprocessed_alike(struct arena *arena, const char *a, const char *b)
{
    const struct items first = lasting_items(arena, a), second = lasting_items(arena, b);

    if (first.list.count != second.list.count)
        return false;
    for (size_t i = 0; i < first.list.count; i++) {
        const struct item *one = &first.list.items[i], *other = &second.list.items[i];
        if (one->size != other->size || memcmp(one->text, other->text, one->size) != 0)
            return false;
    }
    return true;
}
