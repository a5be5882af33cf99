/* The C library and shell for formats that run where there is none. */
#include "base/tree.h"
#include "buildroot/buildroot.h"

#define FOLDER "runtime"

/* What NVIDIA's libraries and tools link against. */
static const char libraries[] =
    "libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 libresolv.so.2 librt.so.1 libutil.so.1";

/* Both are static. The container toolkit runs the driver root's ldconfig. */
static const char tools[] = "busybox ldconfig";

struct gathering {
    struct arena *arena;
    struct payload *payload;
    const char *loader;
    struct strings names;
};

static int gather(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct gathering *gathering = context;
    struct arena *arena = gathering->arena;
    struct payload_entry entry = {.name = arena_strdup(arena, path_name(path)), .mode = 0755};

    (void)parent_fd;
    if (word_in(entry.name, libraries) || text_equal(entry.name, gathering->loader)) {
        entry.role = ROLE_RUNTIME_LIBRARY;
    } else if (word_in(entry.name, tools) && strstr(path, "bin/")) {
        entry.role = ROLE_RUNTIME_TOOL;
    } else if (starts_with(path, "usr/share/doc/") && text_equal(entry.name, "copyright")) {
        entry.role = ROLE_RUNTIME_LICENSE;
        entry.name = arena_strdup(arena, path + strlen("usr/share/doc/"));
        entry.mode = 0644;
    }
    if (!entry.role || !S_ISREG(info->st_mode) || strings_contain(&gathering->names, entry.name))
        return 0;
    entry.source = path_join(arena, FOLDER, path);
    list_add(arena, &gathering->names, entry.name);
    list_add(arena, &gathering->payload->entries, entry);
    return 0;
}

int runtime_unpack(struct arena *arena, const struct cache *cache, const struct lock *lock,
                   struct payload *payload)
{
    struct gathering gathering = {arena, payload, path_name(lock->arch->loader), {0}};
    const char *const essentials[] = {gathering.loader, "libc.so.6", "busybox", "ldconfig"};
    autoclose int folder_fd = tree_make_directories(payload->root_fd, FOLDER);

    TRY(folder_fd);
    TRY(root_unpack(cache, lock, &lock->runtime.inputs, folder_fd));
    TRY(tree_walk(folder_fd, gather, &gathering));
    for (size_t i = 0; i < ARRAY_SIZE(essentials); i++)
        if (!strings_contain(&gathering.names, essentials[i]))
            return fail(STATUS_INPUT,
                        "the lock's runtime has no %s\nAdd its package to the recipe's `runtime`.",
                        essentials[i]);
    return 0;
}
