/* Writing JSON with jansson. Reading is in document/value.h. */
#pragma once

#include <jansson.h>

#include "base/base.h"

#define autojson scoped(json_decrefp)

/* A string, with '?' for each non-ASCII byte if it is not UTF-8; null for NULL. */
json_t *json_text(const char *text);
json_t *json_texts(const struct strings *texts);

/* An array with a value for each item of a list. */
#define json_map(item, list, value)                                                                \
    ({                                                                                             \
        json_t *item##_array = must_allocate(json_array());                                        \
        list_each (item, list)                                                                     \
            json_array_append_new(item##_array, value);                                            \
        item##_array;                                                                              \
    })

/* Sets a string member, unless the text is NULL. */
void json_set_text(json_t *object, const char *key, const char *text);

/* A copy of a string member; NULL if there is none. `object` may be NULL. */
const char *json_copy_text(struct arena *arena, const json_t *object, const char *key);

bool text_is_utf8(const char *text, size_t size);

/* The stored form: indented, members in the order they were added, with a final newline. */
const char *json_render(struct arena *arena, const json_t *value);

/* The same on one line, without a newline. It takes over the value. */
const char *json_line(struct arena *arena, json_t *value);

/* A failure, as the `error` member of a command's result. */
json_t *json_error(struct arena *arena, int status, const char *message);
