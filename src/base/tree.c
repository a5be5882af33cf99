#include "base/tree.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

enum {
    DEPTH_LIMIT = 128,
    RACE_RETRIES = 64
};

static const int subdirectory_flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

static int open_confined(int root_fd, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = {
        .flags = (unsigned)(flags | O_CLOEXEC),
        .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | resolve,
    };
    long fd = -1;

    /* EAGAIN means that a rename elsewhere on the system raced with a ".." lookup. */
    for (int attempt = 0; attempt < RACE_RETRIES; attempt++) {
        fd = syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
        if (fd >= 0 || errno != EAGAIN)
            break;
    }
    return (int)fd;
}

int tree_open(int root_fd, const char *path, int flags)
{
    return open_confined(root_fd, path, flags, 0);
}

int tree_open_root(const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return fail(STATUS_OTHER, "cannot open the directory %s: %m", path);
    autoclose int probe = tree_open(fd, ".", O_PATH);
    if (probe < 0)
        return fail(
            STATUS_OTHER,
            "cannot confine paths to %s: openat2: %m\n"
            "nvbuild needs Linux 5.6 or later, and a container runtime that allows openat2.",
            path);
    return take_fd(&fd);
}

int tree_open_file(int root_fd, const char *path, int flags)
{
    autoclose int fd = open_confined(root_fd, path, flags | O_NONBLOCK, RESOLVE_NO_SYMLINKS);

    if (fd < 0 && errno != ELOOP)
        return fail(STATUS_INPUT, "cannot open %s: %m", path);
    if (fd < 0 || !S_ISREG(fd_mode(fd)))
        return fail(STATUS_INPUT, "%s is not a regular file", path);
    return take_fd(&fd);
}

int tree_map(int root_fd, const char *path, struct mapping *ret)
{
    autoclose int fd = TRY(tree_open_file(root_fd, path, O_RDONLY));

    return mapping_open_whole(ret, fd, path);
}

int tree_read(int root_fd, const char *path, size_t limit, struct buffer *ret)
{
    autoclose int fd = tree_open(root_fd, path, O_RDONLY | O_NONBLOCK);

    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (fd < 0)
        return fail(STATUS_INPUT, "cannot open %s: %m", path);
    if (!S_ISREG(fd_mode(fd)))
        return fail(STATUS_INPUT, "%s is not a regular file", path);
    TRY(fd_read_all(fd, path, limit, ret));
    return 1;
}

bool tree_has(int root_fd, const char *path)
{
    autoclose int fd = tree_open(root_fd, path, O_PATH);

    return fd >= 0;
}

const char *tree_text(struct arena *arena, int root_fd, const char *path)
{
    autobuffer struct buffer text = {0};

    return tree_read(root_fd, path, LARGE_FILE_LIMIT, &text) > 0 ? arena_strdup(arena, text.data)
                                                                 : "";
}

const char *tree_link(struct arena *arena, int root_fd, const char *path)
{
    autoclose int fd = tree_open(root_fd, path, O_PATH | O_NOFOLLOW);
    char target[PATH_MAX] = "";

    return fd >= 0 && readlinkat(fd, "", target, sizeof(target) - 1) > 0
               ? arena_strdup(arena, target)
               : NULL;
}

struct strings tree_list(struct arena *arena, int root_fd, const char *path)
{
    autoclose int fd = tree_open(root_fd, path, O_RDONLY | O_DIRECTORY);
    struct strings names = {0};

    if (fd >= 0)
        directory_list(arena, fd, path, &names);
    return names;
}

static int make_directory(int parent_fd, const char *name)
{
    return mkdirat(parent_fd, name, 0755) < 0 ? -1 : fchmodat(parent_fd, name, 0755, 0);
}

int tree_make_directories(int root_fd, const char *path)
{
    autoarena struct arena arena = {0};
    autoclose int fd = tree_open(root_fd, path, O_RDONLY | O_DIRECTORY);

    if (fd >= 0)
        return take_fd(&fd);
    struct strings names = text_split(&arena, path, "/");
    if (names.count > DEPTH_LIMIT)
        return fail(STATUS_INPUT, "%.200s is nested deeper than %d directories", path, DEPTH_LIMIT);
    const char *partial = ".";
    fd = tree_open(root_fd, partial, O_RDONLY | O_DIRECTORY);
    for (size_t i = 0; i < names.count && fd >= 0; i++) {
        autoclose int parent = take_fd(&fd);
        partial = path_join(&arena, partial, names.items[i]);
        if (make_directory(parent, names.items[i]) == 0 || errno == EEXIST)
            fd = tree_open(root_fd, partial, O_RDONLY | O_DIRECTORY);
    }
    if (fd < 0)
        return fail(errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? STATUS_INPUT
                                                                          : STATUS_OTHER,
                    "cannot create the directory %s: %m", path);
    return take_fd(&fd);
}

int tree_ensure_directory(int root_fd, const char *path)
{
    autoclose int fd = TRY(tree_make_directories(root_fd, path));

    return 0;
}

int tree_make_room(int root_fd, const char *path)
{
    autoarena struct arena arena = {0};
    autoclose int parent = TRY(tree_make_directories(root_fd, path_parent(&arena, path)));

    if (unlinkat(parent, path_name(path), 0) < 0 && errno != ENOENT)
        return fail(errno == EISDIR ? STATUS_INPUT : STATUS_OTHER, "cannot replace %s: %m", path);
    return take_fd(&parent);
}

int tree_create(int root_fd, const char *path)
{
    autoclose int parent = TRY(tree_make_room(root_fd, path));
    autoclose int fd = openat(parent, path_name(path), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0 || fchmod(fd, 0644) < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", path);
    return take_fd(&fd);
}

int tree_write(int root_fd, const char *path, const void *data, size_t size)
{
    autoclose int fd = TRY(tree_create(root_fd, path));

    return fd_write_all(fd, path, data, size);
}

int tree_write_text(int root_fd, const char *path, const char *text)
{
    return tree_write(root_fd, path, text, strlen(text));
}

int tree_write_file(int root_fd, const char *path, int from_fd, mode_t mode)
{
    autoclose int fd = TRY(tree_create(root_fd, path));

    TRY(extent_copy(extent_of_file(from_fd), path, fd));
    return fchmod(fd, mode) < 0 ? fail(STATUS_OTHER, "cannot set the mode of %s: %m", path) : 0;
}

static int scan(struct arena *arena, int fd, const char *prefix, int depth,
                struct tree_entries *ret)
{
    struct strings names;

    if (depth > DEPTH_LIMIT)
        return fail(STATUS_INPUT, "%.200s is nested deeper than %d directories", prefix,
                    DEPTH_LIMIT);
    TRY(directory_list(arena, fd, *prefix ? prefix : "a directory", &names));
    list_each (name, &names) {
        struct tree_entry entry = {.path = *prefix ? path_join(arena, prefix, *name) : *name};
        TRY(interrupt_check());
        if (fstatat(fd, *name, &entry.info, AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno == ENOENT)
                continue;
            return fail(STATUS_OTHER, "cannot read %s: %m", entry.path);
        }
        list_add(arena, ret, entry);
        if (!S_ISDIR(entry.info.st_mode))
            continue;
        autoclose int child = openat(fd, *name, subdirectory_flags);
        if (child < 0)
            return fail(STATUS_OTHER, "cannot open the directory %s: %m", entry.path);
        TRY(scan(arena, child, entry.path, depth + 1, ret));
    }
    return 0;
}

int tree_scan(struct arena *arena, int root_fd, struct tree_entries *ret)
{
    *ret = (struct tree_entries){0};
    return scan(arena, root_fd, "", 0, ret);
}

int tree_open_for_program(int root_fd, const char *path, const char *pattern)
{
    autoarena struct arena arena = {0};
    autoclose int fd = TRY(tree_make_directories(root_fd, path));
    struct tree_entries entries;

    TRY(tree_scan(&arena, fd, &entries));
    list_each (entry, &entries)
        if (S_ISLNK(entry->info.st_mode) && text_matches(entry->path, pattern))
            return fail(STATUS_INPUT,
                        "%s/%s is a link, which could lead out of the root\n"
                        "Put the file or directory itself there.",
                        path, entry->path);
    return take_fd(&fd);
}

static int copy_entry(int from_fd, const struct tree_entry *entry, int to_fd)
{
    if (S_ISDIR(entry->info.st_mode))
        return tree_ensure_directory(to_fd, entry->path);
    if (!S_ISREG(entry->info.st_mode))
        return fail(STATUS_INPUT, "%s is neither a file nor a directory", entry->path);
    autoclose int fd = TRY(tree_open_file(from_fd, entry->path, O_RDONLY));
    return tree_write_file(to_fd, entry->path, fd, entry->info.st_mode & S_IXUSR ? 0755 : 0644);
}

int tree_copy(int from_fd, int to_fd)
{
    autoarena struct arena arena = {0};
    struct tree_entries entries;

    TRY(tree_scan(&arena, from_fd, &entries));
    list_each (entry, &entries)
        TRY(copy_entry(from_fd, entry, to_fd));
    return 0;
}

struct removal {
    int top_fd;
    size_t lifted;
};

static bool remove_entry(int parent_fd, const char *name, int depth, struct removal *removal)
{
    autoarena struct arena arena = {0};
    struct strings names;
    size_t lifted_before;

    if (unlinkat(parent_fd, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    /* A build may have left directories that even their owner cannot enter. */
    if (faccessat(parent_fd, name, R_OK | W_OK | X_OK, 0) < 0 &&
        fchmodat(parent_fd, name, 0700, 0) < 0)
        return false;
    /* Or more levels than there are descriptors. Those move to the top, for another pass. */
    while (depth > DEPTH_LIMIT) {
        const char *place = arena_printf(&arena, ".deep-%zu", removal->lifted++);
        const int result = renameat(parent_fd, name, removal->top_fd, place);
        if (result == 0 || (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)) {
            removal->lifted -= result != 0;
            return result == 0;
        }
    }
    autoclose int fd = openat(parent_fd, name, subdirectory_flags);
    if (depth == 0)
        removal->top_fd = fd;
    do {
        lifted_before = removal->lifted;
        if (fd < 0 || directory_list(&arena, fd, name, &names) < 0)
            return false;
        list_each (child, &names)
            remove_entry(fd, *child, depth + 1, removal);
    } while (depth == 0 && removal->lifted > lifted_before);
    return unlinkat(parent_fd, name, AT_REMOVEDIR) == 0;
}

bool tree_remove(int parent_fd, const char *name)
{
    return remove_entry(parent_fd, name, 0, &(struct removal){.top_fd = -1});
}
