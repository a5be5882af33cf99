/* Where in a file each hunk belongs. A place is the index of the first line that it changes. */
#include "patch/parts.h"

#define REMAKE "Make the patch again for this version of the driver."

enum {
    FULL_CONTEXT = 3,
    QUOTE_LIMIT = 200
};

struct search {
    struct patch *patch;
    const char *path;
    const struct lines *file;
    const struct hunk *hunk;
    size_t leading, trailing; /* lines of context */
    size_t first;             /* the lowest place that the earlier hunks leave */
    ssize_t expected;         /* by the line numbers, and by how far the last hunk had moved */
    bool knows_heading;       /* the file has the line that the hunk's @@ line quotes */
};

/* How many lines of context must match on each side. */
struct hunk_context {
    size_t leading, trailing;
};

struct matches {
    size_t count;
    size_t nearest; /* to the expected place */
};

static bool has_return(struct line line)
{
    return line.size > 0 && line.text[line.size - 1] == '\r';
}

static bool lines_equal(struct line a, struct line b)
{
    const size_t size = a.size - has_return(a);

    return size == b.size - has_return(b) && memcmp(a.text, b.text, size) == 0;
}

static size_t distance(const struct search *search, size_t place)
{
    return (size_t)labs((ssize_t)place - search->expected);
}

/* `side` is the hunk's lines before the change, or after it. */
static bool matches_at(const struct search *search, const struct lines *side,
                       struct hunk_context context, size_t place)
{
    const size_t skipped = search->leading - context.leading;
    const size_t count = side->count - skipped - (search->trailing - context.trailing);
    const size_t start = place - context.leading, total = search->file->count;

    if (place < context.leading || start + count > total)
        return false;
    /* Only the start or the end of the file cuts all context off one side. */
    if ((search->leading == 0 && search->trailing > 1 && search->hunk->old_start == 0 &&
         start > 0) ||
        (search->trailing == 0 && search->leading > 1 && start + count < total))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!lines_equal(search->file->items[start + i], side->items[skipped + i]))
            return false;
    return true;
}

/* What diff -p and git take for the start of a function. */
static bool is_heading(struct line line)
{
    return line.size > 0 &&
           (isalpha((unsigned char)*line.text) || *line.text == '_' || *line.text == '$');
}

static bool is_label(struct line line)
{
    return line.size > 1 && line.text[line.size - 1 - has_return(line)] == ':';
}

/* They cut a long heading short. */
static bool is_own_heading(const struct search *search, struct line line)
{
    const size_t size = strlen(search->hunk->heading);

    return size > 0 && line.size >= size && memcmp(line.text, search->hunk->heading, size) == 0;
}

static bool is_under_heading(const struct search *search, size_t place)
{
    for (size_t i = place > search->leading ? place - search->leading : 0; i-- > 0;) {
        const struct line line = search->file->items[i];
        if (is_own_heading(search, line))
            return true;
        if (is_heading(line) && !is_label(line))
            break;
    }
    return false;
}

static struct matches find(const struct search *search, const struct lines *side,
                           struct hunk_context context, bool under_heading)
{
    struct matches matches = {0};

    for (size_t place = search->first; place <= search->file->count; place++)
        if (matches_at(search, side, context, place) &&
            (!under_heading || is_under_heading(search, place)) &&
            (matches.count++ == 0 || distance(search, place) < distance(search, matches.nearest)))
            matches.nearest = place;
    return matches;
}

/* Whether only its heading tells which function the hunk is for. */
static bool is_inside_function(const struct hunk *hunk)
{
    bool is_indented = false;

    list_each (line, &hunk->before) {
        if (is_heading(*line) && !is_label(*line))
            return false;
        is_indented |= line->size > 1 && isblank((unsigned char)*line->text);
    }
    return is_indented;
}

static int choose(const struct search *search, struct hunk_context context, struct matches all,
                  size_t *ret)
{
    const struct hunk *hunk = search->hunk;
    const struct matches own =
        search->knows_heading ? find(search, &hunk->before, context, true) : (struct matches){0};
    const bool is_exact = context.leading + context.trailing == search->leading + search->trailing;
    const bool is_expected = is_exact && distance(search, all.nearest) == 0;

    *ret = all.nearest;
    if (is_expected && (own.count == 0 || own.nearest == all.nearest))
        return 0;
    if (own.count == 1 && !is_expected) {
        *ret = own.nearest;
        return 0;
    }
    if (all.count > 1)
        return patch_doubt(search->patch, hunk->number,
                           "this hunk fits %zu places in %s, and nothing shows which is meant; the "
                           "nearest is line %zu\n" REMAKE,
                           all.count, search->path, all.nearest + 1);
    if (search->knows_heading && is_inside_function(hunk))
        return patch_doubt(
            search->patch, hunk->number,
            "this hunk is for \"%s\", and fits %s only elsewhere, at line %zu\n" REMAKE,
            hunk->heading, search->path, all.nearest + 1);
    return 0;
}

/* The old lines can match a file that has the change too: inside the new ones, or at a twin. */
static bool is_applied(const struct search *search, size_t place)
{
    const struct hunk *hunk = search->hunk;
    const struct hunk_context whole = {search->leading, search->trailing};
    const size_t old_count = hunk->before.count, new_count = hunk->after.count;

    for (size_t back = 0; new_count > old_count && back <= new_count - old_count && back <= place;
         back++)
        if (matches_at(search, &hunk->after, whole, place - back))
            return true;
    if (new_count == 0)
        return false;
    const struct matches done = find(search, &hunk->after, whole, search->knows_heading);
    const bool is_inside = done.nearest >= place && done.nearest + new_count <= place + old_count;
    return done.count > 0 && !is_inside && distance(search, done.nearest) < distance(search, place);
}

#define APPLIED                                                                                    \
    "%s has this hunk's change already\nDrop the patch; or, if it is reversed, make it again."

/* Quotes the first line that differs, at the place where the most lines agree. */
static int explain_mismatch(const struct search *search)
{
    const struct lines *old = &search->hunk->before, *file = search->file;
    size_t best = 0;

    for (size_t start = 0; start < file->count; start++) {
        size_t count = 0;
        while (count + 1 < old->count && start + count < file->count &&
               lines_equal(file->items[start + count], old->items[count]))
            count++;
        best = MAX(best, count);
    }
    const struct line line = old->items[best];
    const size_t size = line.size - has_return(line);
    const bool ends_blank = size > 0 && isblank((unsigned char)line.text[size - 1]);
    return patch_fail(search->patch, search->hunk->number,
                      "this hunk does not fit %s, from this line of it on: %.*s\n%s" REMAKE,
                      search->path, size < QUOTE_LIMIT ? (int)size : QUOTE_LIMIT, line.text,
                      ends_blank ? "That line ends in white space, which must match too. " : "");
}

static int locate_without_context(const struct search *search, size_t *ret)
{
    const size_t total = search->file->count;

    if (search->expected < (ssize_t)search->first || search->expected > (ssize_t)total)
        return patch_fail(search->patch, search->hunk->number,
                          "this hunk is for a line that %s does not have\n" REMAKE, search->path);
    *ret = (size_t)search->expected;
    if (*ret == 0)
        return 0;
    return patch_doubt(
        search->patch, search->hunk->number,
        "this hunk has no context, so nothing shows that it belongs at line %zu of %s\n"
        "Make the patch again without -U0.",
        *ret + 1, search->path);
}

/* The outermost context may differ, if the rest and the line number or heading tell the place. */
static int locate_with_fuzz(const struct search *search, size_t *ret)
{
    const struct hunk *hunk = search->hunk;
    const struct hunk_context whole = {search->leading, search->trailing};
    const size_t least = search->patch->strict ? FULL_CONTEXT : 1;
    const struct hunk_context context = {whole.leading - (whole.leading >= least),
                                         whole.trailing - (whole.trailing >= least)};
    const struct matches all = find(search, &hunk->before, context, false);

    if (hunk->after.count > 0 && find(search, &hunk->after, whole, false).count > 0)
        TRY(all.count > 0 ? patch_doubt(search->patch, hunk->number, APPLIED, search->path)
                          : patch_fail(search->patch, hunk->number, APPLIED, search->path));
    if (all.count == 0)
        return explain_mismatch(search);
    TRY(choose(search, context, all, ret));
    if (search->patch->strict && distance(search, *ret) > 0 && !is_under_heading(search, *ret))
        return explain_mismatch(search);
    strings_printf(search->patch->arena, &search->patch->warnings,
                   "%s:%zu: this hunk went to line %zu of %s, where its outermost context differs",
                   search->patch->name, hunk->number, *ret + 1, search->path);
    return 0;
}

static int locate(const struct search *search, size_t *ret)
{
    const struct hunk *hunk = search->hunk;
    const struct hunk_context whole = {search->leading, search->trailing};
    const struct matches all = find(search, &hunk->before, whole, false);

    if (hunk->before.count == 0)
        TRY(locate_without_context(search, ret));
    else if (all.count == 0)
        return locate_with_fuzz(search, ret);
    else
        TRY(choose(search, whole, all, ret));
    return is_applied(search, *ret)
               ? patch_doubt(search->patch, hunk->number, APPLIED, search->path)
               : 0;
}

static void put_line(struct buffer *out, struct line line, bool with_return)
{
    /* The line that was the last has a successor now. */
    if (out->size > 0 && out->data[out->size - 1] != '\n')
        buffer_append(out, "\n", 1);
    buffer_append(out, line.text, line.size - has_return(line));
    buffer_printf(out, "%s%s", with_return ? "\r" : "", line.has_newline ? "\n" : "");
}

static void copy_lines(const struct lines *file, size_t *next, size_t end, struct buffer *out)
{
    for (; *next < end && *next < file->count; ++*next)
        put_line(out, file->items[*next], has_return(file->items[*next]));
}

/* Context comes from the file. `next` is its first line that is not in `out` yet. */
static void write_hunk(const struct search *search, size_t place, size_t *next, struct buffer *out)
{
    const struct hunk *hunk = search->hunk;
    const struct lines *file = search->file;
    const struct line *added = hunk->after.items + search->leading;
    /* A line that both have shows whether the patch has the file's line endings. */
    const size_t back = search->leading > 0 && place > 0;
    const bool can_compare = hunk->before.count > 0 && place - back < file->count;
    const bool file_has_return = can_compare && has_return(file->items[place - back]);
    const bool converts =
        can_compare && file_has_return != has_return(hunk->before.items[search->leading - back]);

    for (size_t i = search->leading, end = strlen(hunk->signs) - search->trailing; i < end; i++) {
        const char sign = hunk->signs[i];
        place += sign != '+';
        copy_lines(file, next, place - (sign == '-'), out);
        if (sign == '+')
            put_line(out, *added,
                     converts ? file_has_return && added->has_newline : has_return(*added));
        added += sign != '-';
        *next = place;
    }
}

static struct lines split_content(struct arena *arena, const struct buffer *content)
{
    struct lines lines = {0};

    for (size_t start = 0; start < content->size;) {
        const char *text = content->data + start, *end = memchr(text, '\n', content->size - start);
        const size_t size = end ? (size_t)(end - text) : content->size - start;
        list_add(arena, &lines, (struct line){text, size, end != NULL});
        start += size + 1;
    }
    return lines;
}

int hunks_apply(struct patch *patch, const struct change *change, const struct buffer *content,
                struct buffer *ret)
{
    autoarena struct arena arena = {0};
    const struct lines file = split_content(&arena, content);
    ssize_t offset = 0;
    size_t next = 0;

    list_each (hunk, &change->hunks) {
        struct search search = {patch, change->old_name,         &file,
                                hunk,  strspn(hunk->signs, " "), .first = next};
        size_t place = 0;
        for (const char *sign = strchr(hunk->signs, '\0'); *--sign == ' ';)
            search.trailing++;
        search.expected = (ssize_t)(hunk->old_start + search.leading) + offset;
        list_each (line, &file)
            search.knows_heading |= is_own_heading(&search, *line);
        TRY(interrupt_check());
        TRY(locate(&search, &place));
        offset += (ssize_t)place - search.expected;
        write_hunk(&search, place, &next, ret);
    }
    copy_lines(&file, &next, file.count, ret);
    return 0;
}
