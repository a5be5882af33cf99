/* Who owns memory and other resources. */
#pragma once

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>

/* Clean-up attributes: a resource is released when its variable leaves scope. */

/* Clang 14 calls a variable unused that is only there to be released, as a lock is. */
#define scoped(function) __attribute__((cleanup(function), unused))
#define printf_like(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Defines RELEASE_scoped(), for `scoped(RELEASE_scoped) TYPE *pointer`. */
#define DEFINE_SCOPED(type, release)                                                               \
    static inline void release##_scoped(__typeof__(type) **pointer)                                \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

static inline void free_scoped(void *pointer)
{
    free(*(void **)pointer);
}

/* Closes *fd if it is open and sets it to -1. Keeps errno. */
static inline void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

/* Moves a descriptor out of its scope. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define autofree scoped(free_scoped)
#define autoclose scoped(close_fd)

/*
 * Memory. Strings and lists live in an arena and are freed together with it. Running out of memory
 * ends the program, so no allocation here returns NULL.
 */

struct arena {
    struct arena_block *blocks;
};

void arena_free(struct arena *arena);
#define autoarena scoped(arena_free)

/* Zeroed memory. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
#define arena_copy(arena, ...)                                                                     \
    ({                                                                                             \
        __auto_type copied_ = __VA_ARGS__;                                                         \
        (__typeof__(copied_) *)memcpy(arena_alloc(arena, sizeof(copied_)), &copied_,               \
                                      sizeof(copied_));                                            \
    })
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_strndup(struct arena *arena, const char *text, size_t length)
    __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) printf_like(2)
    __attribute__((returns_nonnull));

/* Returns its argument, or ends the program if a library's allocation gave NULL. */
void *must_allocate(void *pointer) __attribute__((returns_nonnull));

/* A growable array; a zeroed one is empty. One zeroed item always follows the last. */
#define LIST(type)                                                                                 \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* A LIST with a name, which can be assigned and returned. */
#define DEFINE_LIST(name, type)                                                                    \
    struct name {                                                                                  \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Appends a value. Pointers to earlier items go stale. */
#define list_add(arena, list, ...)                                                                 \
    do {                                                                                           \
        __typeof__(*(list)->items) list_value_ = __VA_ARGS__;                                      \
        (list)->items = list_grow(arena, (list)->items, (list)->count, &(list)->capacity,          \
                                  sizeof(__typeof__(list_value_)));                                \
        (list)->items[(list)->count++] = list_value_;                                              \
    } while (0)

#define list_each(item, list)                                                                      \
    for (__typeof__(*(list)->items) *(item) = (list)->items;                                       \
         (item) && (item) < (list)->items + (list)->count; (item)++)

/* The first item for which the condition holds, as a pointer; NULL if there is none. */
#define list_find(item, list, condition)                                                           \
    ({                                                                                             \
        __typeof__(*(list)->items) *item##_found = NULL;                                           \
        list_each (item, list)                                                                     \
            if (condition) {                                                                       \
                item##_found = item;                                                               \
                break;                                                                             \
            }                                                                                      \
        item##_found;                                                                              \
    })

/* A value of the first item for which the condition holds; NULL if there is none. */
#define list_lookup(item, list, condition, value)                                                  \
    ({                                                                                             \
        __typeof__(*(list)->items) *item##_match = list_find(item, list, condition);               \
        item##_match ? ({                                                                          \
            __typeof__(*(list)->items) *(item) = item##_match;                                     \
            value;                                                                                 \
        })                                                                                         \
                     : NULL;                                                                       \
    })

/* A plain array, for the macros that only read a list. */
#define ARRAY(array)                                                                               \
    (&(struct {                                                                                    \
        __typeof__((array)[0]) *items;                                                             \
        size_t count;                                                                              \
    }){array, ARRAY_SIZE(array)})

#define list_any(item, list, condition) (list_find(item, list, condition) != NULL)

#define list_count(item, list, condition)                                                          \
    ({                                                                                             \
        size_t item##_count = 0;                                                                   \
        list_each (item, list)                                                                     \
            item##_count += (condition);                                                           \
        item##_count;                                                                              \
    })

/* Takes out the items for which the condition fails. */
#define list_keep(item, list, condition)                                                           \
    do {                                                                                           \
        size_t kept_ = 0;                                                                          \
        list_each (item, list)                                                                     \
            if (condition)                                                                         \
                (list)->items[kept_++] = *(item);                                                  \
        (list)->count = kept_;                                                                     \
        if ((list)->items)                                                                         \
            memset((list)->items + kept_, 0, sizeof(__typeof__(*(list)->items)));                  \
    } while (0)

#define list_append(arena, list, others)                                                           \
    do {                                                                                           \
        list_each (other_, others)                                                                 \
            list_add(arena, list, *other_);                                                        \
    } while (0)

#define list_sort(list, compare)                                                                   \
    do {                                                                                           \
        if ((list)->count > 1)                                                                     \
            qsort((list)->items, (list)->count, sizeof(__typeof__(*(list)->items)), compare);      \
    } while (0)

void *list_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

/* Bytes on the heap, always followed by a NUL once anything was appended. */
struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_printf(struct buffer *buffer, const char *format, ...) printf_like(2);

/* The content as a string; "" for an empty buffer. */
const char *buffer_text(const struct buffer *buffer) __attribute__((returns_nonnull));
void buffer_free(struct buffer *buffer);
#define autobuffer scoped(buffer_free)
