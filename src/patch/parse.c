/* From a patch's text to its changes. */
#include "patch/parts.h"

/* File names as the headers of a diff spell them. */

/* With C's escapes. A NUL would cut the name short, so it becomes another control character. */
static const char *read_quoted(struct arena *arena, const char *text, const char **ret_rest)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    char *name = arena_alloc(arena, strlen(text)), *end = name;

    for (text++; *text && *text != '"'; end++) {
        const bool is_escaped = *text == '\\' && text[1];
        text += is_escaped;
        if (is_escaped && strspn(text, "01234567") >= 3) {
            const int byte = ((text[0] - '0') * 64 + (text[1] - '0') * 8 + text[2] - '0') & 0xff;
            *end = (char)(byte ?: 1);
            text += 3;
            continue;
        }
        const char *letter = is_escaped ? strchr(letters, *text) : NULL;
        *end = *(letter ? controls + (letter - letters) : text);
        text++;
    }
    *ret_rest = text + (*text != '\0');
    return name;
}

/* A name from a "---" or "+++" line, or one of git's. `ret_rest` gets what follows, or is NULL. */
static const char *name_read(struct arena *arena, const char *text, bool may_have_spaces,
                             const char **ret_rest)
{
    const char *rest = NULL;

    ret_rest = ret_rest ?: &rest;
    text += strspn(text, " ");
    if (*text == '"')
        return read_quoted(arena, text, ret_rest);
    /* A tab comes before the time, unless a mail or an editor has made spaces of it. */
    const size_t length = strcspn(text, may_have_spaces || strchr(text, '\t') ? "\t" : " ");
    *ret_rest = text + length;
    return arena_strndup(arena, text, length);
}

/* Git does not quote a name for its spaces, so only both names tell where the first ends. */
static const char *find_gap(const char *text, const char *from)
{
    const size_t length = strlen(text);
    const char *quote = strstr(text, " \"");

    if (quote)
        return quote;
    if (!from && text[length / 2] == ' ')
        return text + length / 2;
    for (const char *gap = text; from && (gap = strchr(gap, ' ')); gap++)
        if ((size_t)(gap - text) >= strlen(from) && starts_with(gap - strlen(from), from))
            return gap;
    return strchrnul(text, ' ');
}

/* Takes the names from what follows "diff --git ". `from` and `to` are a rename's, or NULL. */
static void names_read_git(struct arena *arena, const char *text, const char *from, const char *to,
                           struct change *change)
{
    const char *gap;

    if (*text == '"') {
        change->old_name = read_quoted(arena, text, &gap);
    } else {
        gap = find_gap(text, from);
        change->old_name = arena_strndup(arena, text, (size_t)(gap - text));
    }
    change->new_name = name_read(arena, gap, true, NULL);
    /* The header has the prefixes, but these lines have the last word. */
    if (from && to && !(ends_with(change->old_name, from) && ends_with(change->new_name, to))) {
        change->old_name = from;
        change->new_name = to;
    }
}

#define REMAKE "Make the patch again with `git diff` or `diff -u`; do not edit its hunks by hand."

enum {
    LINE_NUMBER_LIMIT = 1 << 30,
    CHOPPED_LINES_LIMIT = 3
};

struct parser {
    struct patch *patch;
    struct arena *arena;
    const struct patch_line *first, *line; /* the text of the one after the last is NULL */
    const struct patch_line *change_end;   /* the line after the latest change */
    bool is_crlf; /* the diff was saved so; else a carriage return in a hunk is the source's */
};

int patch_settle_doubt(struct patch *patch, int failure)
{
    if (patch->strict)
        return failure;
    list_add(patch->arena, &patch->warnings, error_summary(patch->arena));
    return 0;
}

static struct patch_lines split_lines(struct arena *arena, const char *text)
{
    struct patch_lines lines = {0};

    for (const char *end; *text; text = end + (*end != '\0')) {
        /* Files that were joined with cat each bring their byte order mark. */
        text = after_byte_order_mark(text);
        end = strchrnul(text, '\n');
        const bool has_return = end > text && end[-1] == '\r';
        const char *line = arena_strndup(arena, text, (size_t)(end - text) - has_return);
        list_add(arena, &lines, (struct patch_line){line, .has_return = has_return});
    }
    return lines;
}

static size_t line_number(const struct parser *parser)
{
    return (size_t)(parser->line - parser->first) + 1;
}

static const char *line_after(const struct patch_line *line, const char *prefix)
{
    return line->text ? after_prefix(line->text, prefix) : NULL;
}

struct range {
    size_t start, count;
};

/* Reads PREFIX START[,COUNT]. Returns what follows, or NULL. */
static const char *read_range(const char *text, const char *prefix, struct range *ret)
{
    char *end;

    text = text ? after_prefix(text, prefix) : NULL;
    if (!text || !isdigit((unsigned char)*text))
        return NULL;
    *ret = (struct range){strtoul(text, &end, 10), 1};
    if (*end == ',' && isdigit((unsigned char)end[1]))
        ret->count = strtoul(end + 1, &end, 10);
    return ret->start < LINE_NUMBER_LIMIT && ret->count < LINE_NUMBER_LIMIT ? end : NULL;
}

/* Takes the next line of a hunk. Editors and mail drop the space of a context line. */
static char take_line(struct parser *parser, struct line *ret)
{
    const char *text = parser->line->text;
    const bool lost_space = !*text || *text == '\t';

    if (parser->line->has_return && !parser->is_crlf)
        text = arena_printf(parser->arena, "%s\r", text);
    *ret = (struct line){text + !lost_space, strlen(text + !lost_space), true};
    if (line_after(++parser->line, "\\ ")) {
        ret->has_newline = false;
        parser->line++;
    }
    return *(lost_space ? " " : text);
}

static int read_hunk_lines(struct parser *parser, size_t old_count, size_t new_count,
                           struct hunk *hunk)
{
    autobuffer struct buffer signs = {0};

    while (old_count > 0 || new_count > 0) {
        struct line line = {"", 0, true};
        char sign = '?';
        if (parser->line->text)
            sign = take_line(parser, &line);
        else if (old_count == new_count && old_count <= CHOPPED_LINES_LIMIT)
            sign = ' '; /* editors drop the empty lines at the end of a file */
        if (!strchr(" +-", sign) || (sign != '+' && old_count-- == 0) ||
            (sign != '-' && new_count-- == 0))
            return patch_fail(parser->patch, hunk->number,
                              "this hunk does not have the lines that its @@ line counts\n" REMAKE);
        if (sign != '+')
            list_add(parser->arena, &hunk->before, line);
        if (sign != '-')
            list_add(parser->arena, &hunk->after, line);
        buffer_append(&signs, &sign, 1);
    }
    hunk->signs = arena_strdup(parser->arena, buffer_text(&signs));
    return 0;
}

static int read_hunk(struct parser *parser, struct change *change)
{
    struct hunk hunk = {.number = line_number(parser)};
    struct range old, new;
    const char *rest = read_range(read_range(parser->line->text, "@@ -", &old), " +", &new);

    if (!rest || !starts_with(rest, " @@"))
        return patch_fail(parser->patch, hunk.number, "this @@ line is damaged\n" REMAKE);
    /* An empty range names the line before it. */
    hunk.old_start = old.start - (old.count > 0 && old.start > 0);
    hunk.heading = text_trim(parser->arena, rest + strlen(" @@"));
    parser->line++;
    TRY(read_hunk_lines(parser, old.count, new.count, &hunk));
    const struct patch_line *next = parser->line;
    while (line_after(next, " "))
        next++;
    if (line_after(next, "+") || (line_after(next, "-") && !line_after(next, "--")))
        TRY(patch_doubt(parser->patch, hunk.number,
                        "this hunk has more lines than its @@ line counts\n" REMAKE));
    if (strpbrk(hunk.signs, "+-"))
        list_add(parser->arena, &change->hunks, hunk);
    /* Spare context and empty lines may stand between two hunks. */
    while (text_equal(next->text, "") || line_after(next, " "))
        next++;
    if (line_after(next, "@@ -"))
        parser->line = next;
    return 0;
}

static bool starts_names(const struct patch_line *line)
{
    return line_after(line, "--- ") && line_after(line + 1, "+++ ");
}

/* diff -N gives a file that is not there the time 0, in the local zone. */
static bool is_absent(const char *name, const char *time, bool is_empty)
{
    return text_equal(name, "/dev/null") ||
           (is_empty && text_matches(time, "1970-01-01|1969-12-31|(Jan  1|Dec 31) .* 19(69|70)"));
}

static int read_names_and_hunks(struct parser *parser, struct change *change)
{
    const char *old_time, *new_time;
    const char *old = name_read(parser->arena, parser->line[0].text + 4, false, &old_time);
    const char *new = name_read(parser->arena, parser->line[1].text + 4, false, &new_time);

    parser->is_crlf = parser->line->has_return;
    parser->line += 2;
    const char *ranges = line_after(parser->line, "@@");
    if (!ranges)
        return patch_doubt(parser->patch, change->number, "the diff of %s has no hunk\n" REMAKE,
                           new);
    while (line_after(parser->line, "@@"))
        TRY(read_hunk(parser, change));
    if (is_absent(old, old_time, starts_with(ranges, " -0,0 ")))
        change->kind = CHANGE_CREATE;
    else if (is_absent(new, new_time, strstr(ranges, " +0,0 @@")))
        change->kind = CHANGE_DELETE;
    if (change->is_git && change->kind != CHANGE_EDIT)
        return 0;
    change->old_name = text_equal(old, "/dev/null") ? new : old;
    change->new_name = text_equal(new, "/dev/null") ? old : new;
    return 0;
}

static const struct git_header {
    const char *start;
    enum change_kind kind;
    enum {
        NOTHING,
        MODE,
        SOURCE,
        TARGET,
        BINARY
    } gives;
} git_headers[] = {
    {"old mode ", CHANGE_EDIT, NOTHING},
    {"new mode ", CHANGE_EDIT, MODE},
    {"new file mode ", CHANGE_CREATE, MODE},
    {"deleted file mode ", CHANGE_DELETE, NOTHING},
    {"rename from ", CHANGE_RENAME, SOURCE},
    {"rename to ", CHANGE_RENAME, TARGET},
    {"copy from ", CHANGE_COPY, SOURCE},
    {"copy to ", CHANGE_COPY, TARGET},
    {"similarity index ", CHANGE_EDIT, NOTHING},
    {"dissimilarity index ", CHANGE_EDIT, NOTHING},
    {"index ", CHANGE_EDIT, NOTHING},
    {"Binary files ", CHANGE_EDIT, BINARY},
    {"GIT binary patch", CHANGE_EDIT, BINARY},
};

static const struct git_header *find_git_header(const struct patch_line *line)
{
    return list_find(header, ARRAY(git_headers), line_after(line, header->start));
}

static void read_git_headers(struct parser *parser, struct change *change)
{
    const char *names = line_after(parser->line++, "diff --git "), *from = NULL, *to = NULL;

    for (const struct git_header *header; (header = find_git_header(parser->line));
         parser->line++) {
        const char *value = line_after(parser->line, header->start);
        if (header->kind != CHANGE_EDIT)
            change->kind = header->kind;
        if (header->gives == MODE)
            change->mode = (mode_t)strtoul(value, NULL, 8);
        else if (header->gives == SOURCE)
            from = name_read(parser->arena, value, true, NULL);
        else if (header->gives == TARGET)
            to = name_read(parser->arena, value, true, NULL);
        change->is_binary |= header->gives == BINARY;
    }
    names_read_git(parser->arena, names, from, to, change);
    /* The content is in base 85, which has no space. */
    while (change->is_binary && parser->line->text &&
           (line_after(parser->line, "literal ") || line_after(parser->line, "delta ") ||
            !strchr(parser->line->text, ' ')))
        parser->line++;
}

static int read_change(struct parser *parser)
{
    const struct patch_line *start = parser->line, *end = parser->change_end;
    struct change change = {.number = line_number(parser),
                            .commit = start->commit,
                            .is_git = line_after(start, "diff --git ")};

    if (change.is_git && start->may_be_quoted && end && end != start &&
        end[-1].commit == start->commit)
        TRY(patch_doubt(parser->patch, change.number,
                        "the diff above this one may be a part of the commit message\n"
                        "Run `git format-patch` without --no-stat, so that it marks the message's "
                        "end."));
    if (change.is_git)
        read_git_headers(parser, &change);
    if (starts_names(parser->line) && !change.is_binary)
        TRY(read_names_and_hunks(parser, &change));
    if (change.hunks.count > 0 || change.kind != CHANGE_EDIT || change.mode || change.is_binary)
        list_add(parser->arena, &parser->patch->changes, change);
    parser->change_end = parser->line;
    return 0;
}

/* What stands between the diffs must not be a change that would be lost. */
static int read_other_line(struct parser *parser)
{
    struct patch *patch = parser->patch;
    const size_t number = line_number(parser);
    const struct patch_line *line = parser->line++;
    const char *binaries = line_after(line, "Binary files ");
    const char *second = binaries ? strstr(binaries, " and ") : NULL;

    if (line_after(line, "@@ -"))
        return patch_fail(patch, number,
                          "this hunk follows neither a file's names nor another hunk\n" REMAKE);
    if (line_after(line, "diff --cc ") || line_after(line, "diff --combined ") ||
        (line_after(line, "***************") && line_after(line + 1, "*** ") &&
         ends_with(line[1].text, " ****")))
        return patch_fail(patch, number,
                          "this is not a unified diff\nMake it with `diff -u` or `git diff`.");
    if (second && ends_with(second + strlen(" and"), " differ") &&
        strlen(second) > strlen(" and  differ")) {
        const char *old = arena_strndup(parser->arena, binaries, (size_t)(second - binaries));
        const char *new = arena_strndup(parser->arena, second + strlen(" and "),
                                        strlen(second) - strlen(" and  differ"));
        list_add(parser->arena, &patch->changes,
                 (struct change){number, line->commit, CHANGE_EDIT, old, new, .is_binary = true});
    }
    if (line_after(line, "Only in ") && strstr(line->text, ": "))
        strings_printf(parser->arena, &patch->warnings,
                       "%s:%zu: the patch neither adds nor removes this file, as diff ran "
                       "without -N: %s",
                       patch->name, number, line->text);
    return 0;
}

int patch_parse(struct arena *arena, const char *name, const char *text, bool strict,
                struct patch *ret)
{
    struct patch patch = {.arena = arena, .name = name, .strict = strict};
    struct patch_lines lines = split_lines(arena, text);
    struct parser parser = {&patch, arena, lines.items, lines.items, NULL, false};

    TRY(mail_remove_messages(&patch, &lines));
    while (parser.line && parser.line->text)
        TRY(line_after(parser.line, "diff --git ") || starts_names(parser.line)
                ? read_change(&parser)
                : read_other_line(&parser));
    *ret = patch;
    return 0;
}
