#include "wrapper/command.h"

/* Just enough reading of C to propose what to precompile. The compiler itself judges a proposal. */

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

bool line_next(struct arena *arena, struct source_line *line)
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

int line_nesting(const struct source_line *line)
{
    return starts_with(line->directive, "if") - text_equal(line->directive, "endif");
}

const char *line_included(struct arena *arena, const struct source_line *line)
{
    if (!text_equal(line->directive, "include") || (*line->operand != '"' && *line->operand != '<'))
        return NULL;
    return text_before(arena, line->operand + 1, "\">");
}

/* Compares what the preprocessor printed. */

uint64_t quick_hash(const char *data, size_t size)
{
    uint64_t hash = size;

    for (size_t i = 0; i < size; i += sizeof(hash)) {
        uint64_t word = 0;
        memcpy(&word, data + i, MIN(sizeof(word), size - i));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

/* A line of code, or a macro. */
struct entry {
    const char *key; /* the line, or the macro's name with the space before it */
    size_t key_size;
    long surplus;              /* how much more often the first side has this code */
    const char *definition[2]; /* each side's #define line that is in force, or NULL */
};

struct table {
    struct entry *entries;
    size_t used;
    uint32_t *places; /* by hash, 1 more than an index of `entries`; at least half are 0 */
    size_t place_count;
};

static struct entry *find_entry(struct table *table, const char *key, size_t key_size)
{
    size_t at = quick_hash(key, key_size) % table->place_count;

    for (; table->places[at] != 0; at = (at + 1) % table->place_count) {
        struct entry *entry = &table->entries[table->places[at] - 1];
        if (entry->key_size == key_size && memcmp(entry->key, key, key_size) == 0)
            return entry;
    }
    table->entries[table->used] = (struct entry){.key = key, .key_size = key_size};
    table->places[at] = (uint32_t)++table->used;
    return &table->entries[table->used - 1];
}

static void enter_lines(struct table *table, const char *text, int side)
{
    for (const char *end; *(text += strspn(text, " \t\n")); text = end) {
        const bool defines = starts_with(text, "#define ");
        end = strchrnul(text, '\n');
        if (defines || starts_with(text, "#undef ")) {
            const char *name = strchrnul(text, ' ');
            find_entry(table, name, 1 + strcspn(name + 1, " (\n"))->definition[side] =
                defines ? text : NULL;
        } else {
            find_entry(table, text, (size_t)(end - text))->surplus += side == 0 ? 1 : -1;
        }
    }
}

static size_t count_lines(const char *text)
{
    size_t count = 1;

    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static bool same_line(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    const size_t size = strcspn(a, "\n");
    return size == strcspn(b, "\n") && memcmp(a, b, size) == 0;
}

bool preprocessed_alike(struct arena *arena, const char *whole, const char *first,
                        const char *second)
{
    const size_t lines = count_lines(whole) + count_lines(first) + count_lines(second);
    struct table table = {.entries = arena_alloc(arena, lines * sizeof(*table.entries)),
                          .places = arena_alloc(arena, 2 * lines * sizeof(*table.places)),
                          .place_count = 2 * lines};

    enter_lines(&table, whole, 0);
    enter_lines(&table, first, 1);
    enter_lines(&table, second, 1);
    for (size_t i = 0; i < table.used; i++) {
        const struct entry *entry = &table.entries[i];
        if (entry->surplus != 0 || !same_line(entry->definition[0], entry->definition[1]))
            return false;
    }
    return true;
}
