/* glibc's ld.so.cache. ldconfig makes one only for its own architecture, and signs its version. */
#include <ctype.h>

#include "pack/packing.h"

struct cache_header {
    char magic[20];
    uint32_t count, strings_size;
    uint8_t byte_order, padding[3];
    uint32_t extension_offset, unused[3];
};

struct cache_entry {
    int32_t flags;
    uint32_t name, path, os_version; /* the first two are offsets from the file's start */
    uint64_t capabilities;
};

enum {
    LITTLE_ENDIAN_ORDER = 2,
    FLAGS_X86_64 = 0x0303,
    FLAGS_AARCH64 = 0x0a03
};

/* The loader's binary search expects this: descending, with digits after all else and by value. */
static int compare_names(const void *left, const void *right)
{
    const char *a = *(const char *const *)right, *b = *(const char *const *)left;

    while (*a || *b) {
        bool a_digit = isdigit((unsigned char)*a), b_digit = isdigit((unsigned char)*b);
        char *a_end, *b_end;
        if (a_digit != b_digit)
            return a_digit ? 1 : -1;
        if (!a_digit && *a != *b)
            return *a - *b;
        unsigned long x = strtoul(a_digit ? a : "", &a_end, 10),
                      y = strtoul(b_digit ? b : "", &b_end, 10);
        if (x != y)
            return x < y ? -1 : 1;
        a = a_digit ? a_end : a + 1;
        b = b_digit ? b_end : b + 1;
    }
    return 0;
}

static struct strings library_names(const struct packing *packing, const char *directory)
{
    struct strings names = {0};

    list_each (placed, &packing->entries) {
        const struct payload_entry *entry = &placed->entry;
        if (!text_equal(path_parent(packing->arena, placed->path), directory))
            continue;
        if (entry->soname)
            strings_add_once(packing->arena, &names, entry->soname);
        else if (entry->role == ROLE_RUNTIME_LIBRARY || ends_with(entry->name, ".so"))
            strings_add_once(packing->arena, &names, entry->name);
    }
    list_sort(&names, compare_names);
    return names;
}

int packing_add_loader_cache(struct packing *packing, const char *root, const char *directory)
{
    struct arena *arena = packing->arena;
    const struct strings names =
        library_names(packing, arena_printf(arena, "%s%s", root, directory));
    struct cache_header header = {.count = (uint32_t)names.count,
                                  .byte_order = LITTLE_ENDIAN_ORDER};
    const size_t strings_start = sizeof(header) + names.count * sizeof(struct cache_entry);
    autobuffer struct buffer strings = {0};
    autobuffer struct buffer cache = {0};

    buffer_append(&cache, &header, sizeof(header));
    list_each (name, &names) {
        const char *path = arena_printf(arena, "/%s/%s", directory, *name);
        const struct cache_entry entry = {
            .flags = text_equal(packing->lock->arch->name, "x86_64") ? FLAGS_X86_64 : FLAGS_AARCH64,
            .name = (uint32_t)(strings_start + strings.size + strlen(path) - strlen(*name)),
            .path = (uint32_t)(strings_start + strings.size),
        };
        buffer_append(&cache, &entry, sizeof(entry));
        buffer_append(&strings, path, strlen(path) + 1);
    }
    buffer_append(&cache, buffer_text(&strings), strings.size);
    memcpy(header.magic, "glibc-ld.so.cache1.1", sizeof(header.magic));
    header.strings_size = (uint32_t)strings.size;
    memcpy(cache.data, &header, sizeof(header));
    TRY(packing_add_text(packing, arena_printf(arena, "%setc/ld.so.conf", root),
                         arena_printf(arena, "/%s\n", directory)));
    return packing_add_file(packing, ROLE_GLUE, arena_printf(arena, "%setc/ld.so.cache", root),
                            cache.data, cache.size);
}
