#include "base/tree.h"

#include <linux/openat2.h>
#include <sys/sendfile.h>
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

static bool is_regular(int fd)
{
    struct stat info;

    return fstat(fd, &info) == 0 && S_ISREG(info.st_mode);
}

int tree_open_file(int root_fd, const char *path, int flags)
{
    autoclose int fd = open_confined(root_fd, path, flags | O_NONBLOCK, RESOLVE_NO_SYMLINKS);

    if (fd < 0 && errno != ELOOP)
        return fail(STATUS_INPUT, "cannot open %s: %m", path);
    if (fd < 0 || !is_regular(fd))
        return fail(STATUS_INPUT, "%s is not a regular file", path);
    return take_fd(&fd);
}

int tree_read(int root_fd, const char *path, size_t limit, struct buffer *ret)
{
    autoclose int fd = tree_open(root_fd, path, O_RDONLY | O_NONBLOCK);

    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (fd < 0)
        return fail(STATUS_INPUT, "cannot open %s: %m", path);
    if (!is_regular(fd))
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

static int walk(int fd, const char *prefix, int depth, tree_visitor *visit, void *context)
{
    autoarena struct arena arena = {0};
    struct strings names;

    if (depth > DEPTH_LIMIT)
        return fail(STATUS_INPUT, "%.200s is nested deeper than %d directories", prefix,
                    DEPTH_LIMIT);
    TRY(directory_list(&arena, fd, *prefix ? prefix : "a directory", &names));
    list_each (name, &names) {
        const char *path = *prefix ? path_join(&arena, prefix, *name) : *name;
        struct stat info;
        TRY(interrupt_check());
        if (fstatat(fd, *name, &info, AT_SYMLINK_NOFOLLOW) < 0) {
            if (errno == ENOENT)
                continue;
            return fail(STATUS_OTHER, "cannot read %s: %m", path);
        }
        TRY(visit(context, fd, path, &info));
        if (!S_ISDIR(info.st_mode))
            continue;
        autoclose int child = openat(fd, *name, subdirectory_flags);
        if (child < 0)
            return fail(STATUS_OTHER, "cannot open the directory %s: %m", path);
        TRY(walk(child, path, depth + 1, visit, context));
    }
    return 0;
}

int tree_walk(int root_fd, tree_visitor *visit, void *context)
{
    return walk(root_fd, "", 0, visit, context);
}

struct link_search {
    const char *directory, *pattern;
};

static int refuse_link(void *context, int parent_fd, const char *path, const struct stat *info)
{
    const struct link_search *search = context;

    (void)parent_fd;
    if (S_ISLNK(info->st_mode) && text_matches(path, search->pattern))
        return fail(STATUS_INPUT,
                    "%s/%s is a link, which could lead out of the root\n"
                    "Put the file or directory itself there.",
                    search->directory, path);
    return 0;
}

int tree_open_for_program(int root_fd, const char *path, const char *pattern)
{
    autoclose int fd = TRY(tree_make_directories(root_fd, path));

    TRY(tree_walk(fd, refuse_link, &(struct link_search){path, pattern}));
    return take_fd(&fd);
}

struct copy {
    int to_fd;
    uid_t owner;
};

static int copy_file(int parent_fd, const char *path, const struct stat *info, int to_fd)
{
    autoclose int from = TRY(tree_open_file(parent_fd, path_name(path), O_RDONLY));
    autoclose int to = openat(to_fd, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t count = to < 0 ? -1 : 1;

    while (count > 0)
        count = sendfile(to, from, NULL, (size_t)1 << 30);
    if (count < 0 || fchmod(to, info->st_mode & S_IXUSR ? 0755 : 0644) < 0)
        return fail(STATUS_OTHER, "cannot copy %s: %m", path);
    return 0;
}

static int copy_entry(void *context, int parent_fd, const char *path, const struct stat *info)
{
    const struct copy *copy = context;

    if (S_ISREG(info->st_mode))
        TRY(copy_file(parent_fd, path, info, copy->to_fd));
    else if (!S_ISDIR(info->st_mode))
        return fail(STATUS_INPUT, "%s is neither a file nor a directory", path);
    else if (make_directory(copy->to_fd, path) < 0)
        return fail(STATUS_OTHER, "cannot create the directory %s: %m", path);
    if (fchownat(copy->to_fd, path, copy->owner, copy->owner, AT_SYMLINK_NOFOLLOW) < 0)
        return fail(STATUS_OTHER, "cannot set the owner of %s: %m", path);
    return 0;
}

int tree_copy(int from_fd, int to_fd, uid_t owner)
{
    struct copy copy = {to_fd, owner};

    if (fchown(to_fd, owner, owner) < 0)
        return fail(STATUS_OTHER, "cannot set the owner of a build directory: %m");
    return tree_walk(from_fd, copy_entry, &copy);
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
