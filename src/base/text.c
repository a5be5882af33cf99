#include "base/text.h"

#include <regex.h>

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

const char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool starts_with(const char *text, const char *prefix)
{
    return after_prefix(text, prefix) != NULL;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *without_suffix(struct arena *arena, const char *text, const char *suffix)
{
    return arena_strndup(arena, text,
                         strlen(text) - (ends_with(text, suffix) ? strlen(suffix) : 0));
}

const char *after_byte_order_mark(const char *text)
{
    return starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

const char *path_parent(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return ".";
    return slash == path ? "/" : arena_strndup(arena, path, (size_t)(slash - path));
}

const char *path_join(struct arena *arena, const char *directory, const char *name)
{
    return arena_printf(arena, "%s%s%s", directory, ends_with(directory, "/") ? "" : "/", name);
}

const char *path_follow(struct arena *arena, const char *directory, const char *relative)
{
    struct strings kept = {0};

    strings_each (name, text_split(arena, path_join(arena, directory, relative), "/")) {
        if (text_equal(name, "..") && kept.count-- == 0)
            return NULL;
        if (!word_in(name, ". .."))
            list_add(arena, &kept, name);
    }
    return strings_join(arena, &kept, "/");
}

bool path_is_within(const char *path, const char *directory)
{
    const char *rest = after_prefix(path, directory);

    return rest && (*rest == '\0' || *rest == '/');
}

bool path_is_plain(const char *path)
{
    for (const char *c = path; *c; c++)
        if (iscntrl((unsigned char)*c))
            return false;
    for (;;) {
        size_t length = strcspn(path, "/");
        if (length <= 2 && strspn(path, ".") >= length)
            return false;
        if (!path[length])
            return true;
        path += length + 1;
    }
}

bool text_is_word(const char *text)
{
    if (!isalnum((unsigned char)*text))
        return false;
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr("._+~-", *text))
            return false;
    return true;
}

bool word_in(const char *word, const char *words)
{
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && strncmp(words, word, length) == 0)
            return true;
        words += length + strspn(words + length, " ");
    }
    return false;
}

bool text_to_number(const char *text, int base, int64_t *ret)
{
    char *end;

    if (!isxdigit((unsigned char)*text))
        return false;
    errno = 0;
    long long value = strtoll(text, &end, base);
    if (errno || *end)
        return false;
    *ret = value;
    return true;
}

bool text_to_flag(const char *text, bool *ret)
{
    autoarena struct arena arena = {0};
    const char *lower = text_lower(&arena, text);

    *ret = word_in(lower, "true yes on 1");
    return *ret || word_in(lower, "false no off 0");
}

static char *trim_span(struct arena *arena, const char *text, size_t length)
{
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_strndup(arena, text, length);
}

char *text_trim(struct arena *arena, const char *text)
{
    return trim_span(arena, text, strlen(text));
}

const char *text_line_after(struct arena *arena, const char *text, const char *start)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const char *rest = after_prefix(line, start);
        if (rest)
            return trim_span(arena, rest, strcspn(rest, "\n"));
    }
    return NULL;
}

char *text_before(struct arena *arena, const char *text, const char *stops)
{
    return arena_strndup(arena, text, strcspn(text, stops));
}

char *text_lower(struct arena *arena, const char *text)
{
    char *lower = arena_strdup(arena, text);

    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

const char *text_replace(struct arena *arena, const char *text, const char *find,
                         const char *replacement)
{
    autobuffer struct buffer result = {0};
    const char *found;

    while (*find && (found = strstr(text, find))) {
        buffer_append(&result, text, (size_t)(found - text));
        buffer_append(&result, replacement, strlen(replacement));
        text = found + strlen(find);
    }
    return arena_printf(arena, "%s%s", buffer_text(&result), text);
}

struct strings text_split(struct arena *arena, const char *text, const char *separators)
{
    struct strings pieces = {0};

    while (*text) {
        size_t length = strcspn(text, separators);
        const char *piece = trim_span(arena, text, length);
        if (*piece)
            list_add(arena, &pieces, piece);
        text += length + (text[length] != '\0');
    }
    return pieces;
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    autofree size_t *row = must_allocate(calloc(length + 1, sizeof(size_t)));

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replace = diagonal + (tolower((unsigned char)*a) != b[j - 1]);
            size_t shift = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replace, shift);
        }
    }
    return row[length];
}

const char *text_suggest(struct arena *arena, const char *typed, const struct strings *candidates)
{
    const char *best = NULL;
    size_t best_distance = strlen(typed) > 3 ? 3 : 2;

    list_each (candidate, candidates) {
        size_t distance = edit_distance(typed, *candidate);
        if (distance < best_distance) {
            best = *candidate;
            best_distance = distance;
        }
    }
    return best ? arena_printf(arena, " (did you mean %s?)", best) : "";
}

struct size_text size_text(int64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    struct size_text result;
    double value = (double)bytes;
    size_t unit = 0;

    for (; value >= 1000 && unit + 1 < ARRAY_SIZE(units); unit++)
        value /= 1000;
    snprintf(result.text, sizeof(result.text), "%.*f %s", unit > 0, value, units[unit]);
    return result;
}

bool strings_contain(const struct strings *list, const char *text)
{
    return list_any(item, list, text_equal(*item, text));
}

void strings_add_once(struct arena *arena, struct strings *list, const char *text)
{
    if (!strings_contain(list, text))
        list_add(arena, list, text);
}

void strings_merge(struct arena *arena, struct strings *list, const struct strings *others)
{
    list_each (text, others)
        strings_add_once(arena, list, *text);
}

const char *strings_join_words(struct arena *arena, const struct strings *list,
                               const char *conjunction)
{
    if (list->count < 2)
        return strings_join(arena, list, "");
    const struct strings first = {list->items, list->count - 1, 0};
    return arena_printf(arena, "%s %s %s", strings_join(arena, &first, ", "), conjunction,
                        list->items[first.count]);
}

void strings_add_all(struct arena *arena, struct strings *list, const char *const *texts)
{
    for (; texts && *texts; texts++)
        list_add(arena, list, *texts);
}

struct strings strings_from(struct arena *arena, const char *const *texts)
{
    struct strings list = {0};

    strings_add_all(arena, &list, texts);
    return list;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
    list_sort(list, compare_strings);
}

const char *strings_join(struct arena *arena, const struct strings *list, const char *separator)
{
    autobuffer struct buffer joined = {0};

    list_each (item, list)
        buffer_printf(&joined, "%s%s", item == list->items ? "" : separator, *item);
    return arena_strdup(arena, buffer_text(&joined));
}

int name_index(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (text_equal(names[i], name))
            return i;
    return -1;
}

/* POSIX extended regular expressions. An invalid one matches nothing. */

/* 0 on a match, REG_NOMATCH on none, -1 for an invalid pattern. */
static int match(const char *text, const char *pattern)
{
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) != 0)
        return -1;
    int result = regexec(&compiled, text, 0, NULL, 0);
    regfree(&compiled);
    return result;
}

bool text_matches(const char *text, const char *pattern)
{
    return match(text, pattern) == 0;
}

bool text_has_form(const char *text, const char *pattern)
{
    autoarena struct arena arena = {0};

    return !strchr(text, '\n') && text_matches(text, arena_printf(&arena, "^(%s)$", pattern));
}

bool pattern_is_valid(const char *pattern)
{
    return match("", pattern) >= 0;
}

const char *env_text(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}
