#include "base/arena.h"

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

void *must_allocate(void *pointer)
{
    if (!pointer) {
        fputs("error: out of memory\n", stderr);
        _exit(1);
    }
    return pointer;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    struct arena_block *block = must_allocate(calloc(1, sizeof(*block) + size));

    block->next = arena->blocks;
    arena->blocks = block;
    return block->data;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    length = strnlen(text, length);
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

__attribute__((format(printf, 1, 0))) static char *format_on_heap(const char *format,
                                                                  va_list arguments)
{
    char *text = NULL;

    return must_allocate(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    autofree char *text = format_on_heap(format, arguments);
    va_end(arguments);
    return arena_strdup(arena, text);
}

void *list_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count + 1 < *capacity)
        return items;
    *capacity = 2 * count + 4;
    void *grown = arena_alloc(arena, *capacity * item_size);
    return items ? memcpy(grown, items, count * item_size) : grown;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (!buffer->data || buffer->size + size >= buffer->capacity) {
        buffer->capacity = buffer->size + buffer->size / 2 + size + 64;
        buffer->data = must_allocate(realloc(buffer->data, buffer->capacity));
    }
    if (size > 0)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    autofree char *text = format_on_heap(format, arguments);
    va_end(arguments);
    buffer_append(buffer, text, strlen(text));
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ?: "";
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
