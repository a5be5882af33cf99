/*
 * A parsed YAML or JSON document, and typed access to it.
 *
 * Scalars stay text until a getter asks for a type, so `kernel: 6.10` is never the number 6.1.
 * A getter that meets a fault records it, with file, line and key, and returns a harmless value.
 * Only the first fault is kept: read every field, then return value_status().
 */
#pragma once

#include "base/base.h"

enum value_kind {
    VALUE_NULL,
    VALUE_SCALAR,
    VALUE_LIST,
    VALUE_MAP,
};

struct document {
    struct arena *arena;
    const char *name;
    size_t values;
    int status;
    bool is_unverified; /* anybody may have written it, so its patterns are not compiled */
};

struct value {
    struct document *document;
    const struct value *parent;
    enum value_kind kind;
    size_t line;
    const char *key;  /* in a map */
    const char *text; /* of a scalar */
    bool is_fraction; /* JSON cannot tell 6.10 from 6.1, so it is a fault to read one */
    LIST(struct value *) children;
};

enum {
    DOCUMENT_SIZE_LIMIT = 16 << 20,
    DOCUMENT_DEPTH_LIMIT = 32,
    DOCUMENT_VALUE_LIMIT = 500000
};

/* Both return a map. A byte order mark and CRLF line ends are accepted. */
int value_parse_yaml(struct arena *arena, const char *name, const char *data, size_t size,
                     const struct value **ret);
int value_parse_json(struct arena *arena, const char *name, const char *data, size_t size,
                     const struct value **ret);

/* The same for a file that the user named. */
int value_read_yaml(struct arena *arena, const char *path, const struct value **ret);
int value_read_json(struct arena *arena, const char *path, const struct value **ret);

/* For the parsers: a document's root when `parent` is NULL, else a child of it. */
struct value *value_new(struct document *document, struct value *parent, const char *key,
                        enum value_kind kind) __attribute__((returns_nonnull));

int value_status(const struct value *value);
void value_fail(const struct value *value, const char *format, ...) printf_like(2);

#define value_each(child, parent)                                                                  \
    for (const struct value *                                                                      \
             child##_parent = (parent),                                                            \
            *(child) = NULL, *const *child##_next = value_children(child##_parent);                \
         ((child) = *child##_next); child##_next++)

/* NULL-terminated. */
const struct value *const *value_children(const struct value *value)
    __attribute__((returns_nonnull));

/* Checks that the value is a map and has no key outside the space-separated list. */
void value_allow(const struct value *map, const char *keys);

/* Checks the `format` and `version` keys that every stored document has. */
void value_check_format(const struct value *root, const char *format, int64_t version);

/* NULL if the key is absent or its value is null. */
const struct value *value_get(const struct value *map, const char *key);

/* Empty if the key is absent. */
const struct value *value_map(const struct value *map, const char *key);
const struct value *value_list(const struct value *map, const char *key);
/* For a list whose items get compared with each other. */
const struct value *value_list_within(const struct value *map, const char *key, size_t limit);

/* A list of scalars, or one scalar; empty if the key is absent. */
struct strings value_strings(const struct value *map, const char *key);

/* value_strings(), where each must be a version range. */
struct strings value_ranges(const struct value *map, const char *key);

/* These require the key. With a NULL key they read the value itself. */
const char *value_text(const struct value *map, const char *key);
const char *value_word(const struct value *map, const char *key);    /* text_is_word() */
const char *value_path(const struct value *map, const char *key);    /* path_is_plain() */
const char *value_pattern(const struct value *map, const char *key); /* pattern_is_valid() */
const char *value_version(const struct value *map, const char *key); /* version_is_numeric() */
const char *value_sha256(const struct value *map, const char *key);
const char *value_choice(const struct value *map, const char *key, const char *choices);
int value_enum(const struct value *map, const char *key,
               const char *const *names); /* name_index() */
int64_t value_number(const struct value *map, const char *key);
int64_t value_in_base(const struct value *map, const char *key, int base, int64_t limit);

/* NULL if the key is absent, else the getter's result. */
#define value_optional(getter, map, key) (value_get(map, key) ? getter(map, key) : NULL)

/* False if the key is absent. */
bool value_flag(const struct value *map, const char *key);
