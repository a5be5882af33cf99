/* Strings, lists of strings, and versions. */
#pragma once

#include "base/arena.h"

/* NULL-terminated once it has an item, so `items` serves as an argv. */
DEFINE_LIST(strings, const char *);

/* NULL equals only NULL. */
bool text_equal(const char *a, const char *b);
bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* What follows the prefix, or NULL if the text does not start with it. */
const char *after_prefix(const char *text, const char *prefix);

/* The text without the suffix, if it ends with that. */
const char *without_suffix(struct arena *arena, const char *text, const char *suffix);

/* What follows the byte order mark with which some editors start UTF-8. */
const char *after_byte_order_mark(const char *text);

/* The last component of a path. */
const char *path_name(const char *path);

/* All but the last component; "." for a bare name. */
const char *path_parent(struct arena *arena, const char *path);
const char *path_join(struct arena *arena, const char *directory, const char *name);
/* Joins the two, without "." and ".."; NULL if that climbs above where `directory` starts. */
const char *path_follow(struct arena *arena, const char *directory, const char *relative);

/* Whether it is the directory, or lies below it. */
bool path_is_within(const char *path, const char *directory);

/* Relative, and no component is empty, "." or "..", or holds a control character. */
bool path_is_plain(const char *path);

/* Letters, digits and "._+~-", starting with a letter or digit: safe in paths, make and shell. */
bool text_is_word(const char *text);

/* Whether the word stands in a space-separated list. */
bool word_in(const char *word, const char *words);

/* The place of a name in an enum's table of names, which ends with NULL; -1 if it is not there. */
int name_index(const char *const *names, const char *name);

/* Parses a whole, non-negative number. */
bool text_to_number(const char *text, int base, int64_t *ret);

/* Parses true/false, yes/no, on/off and 1/0 in any case. */
bool text_to_flag(const char *text, bool *ret);

char *text_trim(struct arena *arena, const char *text);
/* The rest of the first line that starts so, trimmed; NULL if none does. */
const char *text_line_after(struct arena *arena, const char *text, const char *start);
/* Up to the first of these characters, or all of it. */
char *text_before(struct arena *arena, const char *text, const char *stops);
char *text_lower(struct arena *arena, const char *text);
const char *text_replace(struct arena *arena, const char *text, const char *find,
                         const char *replacement);

/* Splits at any of the separators, trims each piece and drops the empty ones. */
struct strings text_split(struct arena *arena, const char *text, const char *separators);

/* " (did you mean X?)" for the candidate that a typing slip explains, else "". */
const char *text_suggest(struct arena *arena, const char *typed, const struct strings *candidates);

#define SECONDS_PER_DAY 86400

/* In UTC, by a format of strftime(). */
#define time_text(arena, format, time)                                                             \
    ({                                                                                             \
        char text_[64] = "";                                                                       \
        strftime(text_, sizeof(text_), format, gmtime(&(time_t){time}));                           \
        arena_strdup(arena, text_);                                                                \
    })

/* NULL if the environment variable is not set, or is empty. */
const char *env_text(const char *name);

/* "1.5 MB", by value so that it can stand in an argument list: size_text(n).text. */
struct size_text {
    char text[24];
};
struct size_text size_text(int64_t bytes);

/* Gives the texts themselves, of a list that a call returns. */
#define strings_each(text, call)                                                                   \
    for (const char *(text), *const *text##_next = (call).items;                                   \
         text##_next && ((text) = *text##_next); text##_next++)

/* A text for each item of any list, or for each that meets the condition. */
#define strings_map(arena, item, list, text) strings_select(arena, item, list, true, text)
#define strings_select(arena, item, list, condition, text)                                         \
    ({                                                                                             \
        struct strings item##_texts = {0};                                                         \
        list_each (item, list)                                                                     \
            if (condition)                                                                         \
                list_add(arena, &item##_texts, text);                                              \
        item##_texts;                                                                              \
    })

bool strings_contain(const struct strings *list, const char *text);
void strings_add_once(struct arena *arena, struct strings *list, const char *text);
void strings_merge(struct arena *arena, struct strings *list, const struct strings *others);
void strings_sort(struct strings *list);
const char *strings_join(struct arena *arena, const struct strings *list, const char *separator);

/* "a, b and c", with the conjunction given. */
const char *strings_join_words(struct arena *arena, const struct strings *list,
                               const char *conjunction);

#define strings_printf(arena, list, ...) list_add(arena, list, arena_printf(arena, __VA_ARGS__))

/* The arguments as an array, with a NULL after them. */
#define TEXTS(...) ((const char *[]){__VA_ARGS__, NULL})

/* Appends each of the arguments, up to the first that is NULL. */
#define strings_add(arena, list, ...) strings_add_all(arena, list, TEXTS(__VA_ARGS__))
void strings_add_all(struct arena *arena, struct strings *list, const char *const *texts);

/* A new list of the same. */
#define strings_of(arena, ...) strings_from(arena, TEXTS(__VA_ARGS__))
struct strings strings_from(struct arena *arena, const char *const *texts);

/* Searches the text; ^ and $ match at each of its lines. */
bool text_matches(const char *text, const char *pattern);
/* For checking a value: all of it must match, and it must be one line. */
bool text_has_form(const char *text, const char *pattern);

/* Compiling can take glibc very long, so a pattern from a stranger must not get here. */
bool pattern_is_valid(const char *pattern);

/* Orders runs of digits by value, so 550.100 follows 550.90.07. Returns <0, 0 or >0. */
int version_compare(const char *a, const char *b);

/* Whether the prefix ends at a component: 550.54 is one of 550.54.15, and 550.5 is not. */
bool version_has_prefix(const char *version, const char *prefix);

/* Numbers joined by dots. */
bool version_is_numeric(const char *text);

/* A range is one or more bounds that must all hold, such as ">=545 <550.90.07". */
bool version_range_is_valid(const char *range);

/* Whether the version lies in any of the ranges. An empty list holds every version. */
bool version_in_ranges(const char *version, const struct strings *ranges);

void versions_sort(struct strings *versions);

/* Up to `limit` versions around the place where `wanted` would sort, in order. */
struct strings versions_nearest(struct arena *arena, const struct strings *versions,
                                const char *wanted, size_t limit);
