/* A component's files: from an archive with one top directory, an rpm, or a deb in an archive. */
#include "archive/extract.h"
#include "artifact/payload.h"
#include "base/tree.h"
#include "lock/lock.h"

struct component_walk {
    struct arena *arena;
    const struct component *component;
    struct payload *payload;
    const char *directory; /* that is walked, below the payload's root */
    bool has_top_directory;
    const char *package, *program; /* their paths, once they are found */
};

static int find_package(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct component_walk *walk = context;

    (void)parent_fd;
    if (S_ISREG(info->st_mode) && starts_with(path_name(path), walk->component->package) &&
        ends_with(path, ".deb"))
        walk->package = arena_strdup(walk->arena, path);
    return 0;
}

static int gather(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct component_walk *walk = context;
    const char *below = walk->has_top_directory ? after_prefix(strchrnul(path, '/'), "/") : path;

    (void)parent_fd;
    list_each (files, &walk->component->files) {
        const char *rest =
            below && S_ISREG(info->st_mode) ? after_prefix(below, files->from) : NULL;
        if (!rest)
            continue;
        struct payload_entry entry = {
            .role = files->role,
            .name = arena_printf(walk->arena, "%s%s", files->to, rest),
            .mode = info->st_mode & 0755,
            .source = path_join(walk->arena, walk->directory, path),
            .component = walk->component->name,
        };
        if (text_equal(entry.name, walk->component->program))
            walk->program = entry.source;
        list_add(walk->arena, &walk->payload->entries, entry);
    }
    return 0;
}

/* Returns the descriptor of the directory with the files. */
static int extract(const struct cache *cache, const struct lock_input *input,
                   struct component_walk *walk)
{
    const struct blob *blob = &input->blob;
    autoclose int fd = cache_open_blob(cache, blob->sha256, blob->name);
    autoclose int directory_fd = tree_make_directories(walk->payload->root_fd, walk->directory);

    TRY(fd);
    TRY(directory_fd);
    TRY(extract_package(input->type, fd, blob->name, directory_fd, NULL));
    walk->has_top_directory = input->type == FILE_TAR && !walk->component->package;
    if (!walk->component->package)
        return take_fd(&directory_fd);
    TRY(tree_walk(directory_fd, find_package, walk));
    if (!walk->package)
        return fail(STATUS_INPUT, "%s holds no %s*.deb", blob->name, walk->component->package);
    walk->directory = arena_printf(walk->arena, "%s-package", walk->directory);
    autoclose int package_fd = tree_open_file(directory_fd, walk->package, O_RDONLY);
    autoclose int inner_fd = tree_make_directories(walk->payload->root_fd, walk->directory);
    TRY(package_fd);
    TRY(inner_fd);
    TRY(extract_package(FILE_DEB, package_fd, walk->package, inner_fd, NULL));
    return take_fd(&inner_fd);
}

static int unpack(struct arena *arena, const struct cache *cache, const struct lock_input *input,
                  const char *version, struct payload *payload)
{
    const struct component *component = component_find(input->role);
    const struct blob *blob = &input->blob;
    struct component_walk walk = {arena, component, payload, .directory = component->label};
    autoclose int directory_fd = extract(cache, input, &walk);
    automapping struct mapping program = {0};

    TRY(directory_fd);
    TRY(tree_walk(directory_fd, gather, &walk));
    if (!walk.program)
        return fail(STATUS_INPUT, "%s holds no program %s", blob->name, component->program);
    if (!text_equal(input->version, version))
        return 0;
    autoclose int program_fd = tree_open_file(payload->root_fd, walk.program, O_RDONLY);
    TRY(program_fd);
    TRY(mapping_open_whole(&program, program_fd, component->program));
    /* The program itself, as an archive's name has been seen to lie. */
    if (!memmem(program.data, program.size, version, strlen(version)))
        return fail(STATUS_INPUT,
                    "the %s in %s is not of version %s\n"
                    "With any other, CUDA cannot start.",
                    component->title, blob->name, version);
    return 0;
}

int components_unpack(struct arena *arena, const struct cache *cache, const struct lock *lock,
                      struct payload *payload)
{
    list_each (input, &lock->inputs)
        if (component_find(input->role))
            TRY(unpack(arena, cache, input, lock->driver_version, payload));
    return 0;
}
