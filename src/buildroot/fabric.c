/* The fabric manager's redist archive: one top folder with bin/, lib/, etc/, share/ and LICENSE. */
#include "archive/extract.h"
#include "base/tree.h"
#include "buildroot/buildroot.h"

#define FOLDER "fabric"

static const struct {
    const char *from, *role, *to;
} places[] = {
    {"bin/", ROLE_TOOL, ""},
    {"lib/", ROLE_LIBRARY, ""},
    {"etc/", ROLE_DATA, "nvidia/nvswitch/"},
    {"share/", ROLE_DATA, ""},
    {"LICENSE", ROLE_LICENSE, "fabric-manager.LICENSE"},
};

struct gathering {
    struct arena *arena;
    struct payload *payload;
    const char *program; /* the daemon's source path */
};

static int gather(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct gathering *gathering = context;
    const char *below = strchrnul(path, '/');

    (void)parent_fd;
    for (size_t i = 0; *below && S_ISREG(info->st_mode) && i < ARRAY_SIZE(places); i++) {
        const char *rest = after_prefix(below + 1, places[i].from);
        if (!rest)
            continue;
        struct payload_entry entry = {
            .role = places[i].role,
            .name = arena_printf(gathering->arena, "%s%s", places[i].to, rest),
            .mode = info->st_mode & 0755,
            .source = path_join(gathering->arena, FOLDER, path),
        };
        if (text_equal(entry.name, FABRIC_MANAGER_NAME))
            gathering->program = entry.source;
        list_add(gathering->arena, &gathering->payload->entries, entry);
    }
    return 0;
}

int fabric_unpack(struct arena *arena, const struct cache *cache, const struct lock *lock,
                  struct payload *payload)
{
    const struct blob *blob = &lock_find_role(lock, ROLE_FABRIC_MANAGER)->blob;
    autoclose int fd = cache_open_blob(cache, blob->sha256, blob->name);
    autoclose int folder_fd = tree_make_directories(payload->root_fd, FOLDER);
    struct gathering gathering = {arena, payload, NULL};
    automapping struct mapping program = {0};

    TRY(fd);
    TRY(folder_fd);
    TRY(extract_package("tar", fd, blob->name, folder_fd, NULL));
    TRY(tree_walk(folder_fd, gather, &gathering));
    if (!gathering.program)
        return fail(STATUS_INPUT, "%s holds no bin/" FABRIC_MANAGER_NAME, blob->name);
    autoclose int program_fd = tree_open_file(payload->root_fd, gathering.program, O_RDONLY);
    TRY(program_fd);
    TRY(mapping_open_whole(&program, program_fd, FABRIC_MANAGER_NAME));
    /* The program itself, as an archive's name has been seen to lie. */
    if (!memmem(program.data, program.size, lock->driver_version, strlen(lock->driver_version)))
        return fail(STATUS_INPUT,
                    "the fabric manager in %s is not of version %s\n"
                    "With any other, CUDA cannot start.",
                    blob->name, lock->driver_version);
    return 0;
}
