#include "archive/extract.h"

#include "archive/packages.h"

enum {
    MEMBER_LIMIT = 16 << 20,
    LINK_IS_SPLIT = 1
};

int extract_symlink(int root_fd, const char *path, const char *target)
{
    autoarena struct arena arena = {0};
    autoclose int parent = TRY(tree_make_directories(root_fd, path_parent(&arena, path)));

    if (!target || !*target)
        return fail(STATUS_INPUT, "the link %s has no target", path);
    if (symlinkat(target, parent, path_name(path)) == 0)
        return 0;
    /* In one step: another task may be unpacking through the old link, as with /lib. */
    const char *temporary = arena_printf(&arena, ".link-%d", (int)getpid());
    if (errno != EEXIST || symlinkat(target, parent, temporary) < 0)
        return fail(STATUS_OTHER, "cannot create the link %s: %m", path);
    if (renameat(parent, temporary, parent, path_name(path)) < 0)
        return fail(errno == EISDIR ? STATUS_INPUT : STATUS_OTHER, "cannot replace %s: %m", path);
    return 0;
}

int extract_finish_file(int fd, const char *path, mode_t mode)
{
    /* One time for all, so that make never thinks one unpacked file is newer than another. */
    const struct timespec times[2] = {{.tv_sec = 1}, {.tv_sec = 1}};

    if ((mode & 0111) && fchmod(fd, 0755) < 0)
        return fail(STATUS_OTHER, "cannot make %s executable: %m", path);
    futimens(fd, times);
    return 0;
}

static int fill_file(struct reader *reader, int fd)
{
    TRY(reader_copy(reader, fd, reader->path));
    return extract_finish_file(fd, reader->path, archive_entry_perm(reader->entry));
}

static int extract_file(struct reader *reader, int root_fd)
{
    autoclose int fd = TRY(tree_create(root_fd, reader->path));

    return fill_file(reader, fd);
}

static int extract_hard_link(struct reader *reader, int root_fd, const char *target)
{
    autoarena struct arena arena = {0};
    autoclose int from = tree_open(root_fd, path_parent(&arena, target), O_PATH | O_DIRECTORY);

    if (!path_is_plain(target) || from < 0)
        return fail(STATUS_INPUT, "%s is a hard link to %.200s, which is not in the archive",
                    reader->path, target);
    autoclose int to = TRY(tree_make_room(root_fd, reader->path));
    if (linkat(from, path_name(target), to, path_name(reader->path), 0) < 0)
        return fail(errno == ENOSPC ? STATUS_OTHER : STATUS_INPUT, "cannot link %s to %s: %m",
                    reader->path, target);
    if (archive_entry_size(reader->entry) == 0)
        return 0;
    /* In an rpm, the last of a file's names brings its content. */
    autoclose int fd = TRY(tree_open_file(to, path_name(reader->path), O_WRONLY));
    return fill_file(reader, fd);
}

static int extract_entry(struct reader *reader, int root_fd)
{
    const char *hard_link = archive_entry_hardlink(reader->entry);

    if (hard_link)
        return extract_hard_link(reader, root_fd, archive_path_clean(hard_link));
    switch (archive_entry_filetype(reader->entry)) {
    case AE_IFREG:
        return extract_file(reader, root_fd);
    case AE_IFDIR:
        return tree_ensure_directory(root_fd, reader->path);
    case AE_IFLNK:
        return extract_symlink(root_fd, reader->path, archive_entry_symlink(reader->entry));
    default:
        return fail(STATUS_INPUT, "%s is a device, pipe or socket", reader->path);
    }
}

/* At most one is set. With neither, all is wanted. */
struct wish {
    extract_filter *filter;
    const struct strings *names;
};

static bool is_wanted(struct wish wish, const char *path)
{
    return wish.names ? strings_contain(wish.names, path_name(path))
                      : !wish.filter || wish.filter(path);
}

/* Whether a wanted name needs an unwanted one: a tar's first has the content, and an rpm's last. */
static bool splits_link(const struct reader *reader, struct wish wish)
{
    const char *first = archive_entry_hardlink(reader->entry);

    if (!first)
        return false;
    const bool wants_first = is_wanted(wish, archive_path_clean(first));
    return is_wanted(wish, reader->path) ? !wants_first
                                         : wants_first && archive_entry_size(reader->entry) > 0;
}

static int extract_wanted(struct reader *reader, int root_fd, struct wish wish)
{
    while (TRY(reader_next(reader))) {
        if (splits_link(reader, wish))
            return LINK_IS_SPLIT;
        if (!*reader->path || !is_wanted(wish, reader->path))
            continue;
        const int result = extract_entry(reader, root_fd);
        if (result < 0 && !starts_with(error_text(), reader->name))
            error_set("cannot unpack %s: %s", reader->name, error_text());
        TRY(result);
    }
    return 0;
}

int extract_all(struct reader *reader, int root_fd, extract_filter *wanted)
{
    int result = extract_wanted(reader, root_fd, (struct wish){.filter = wanted});

    if (result == LINK_IS_SPLIT)
        return fail(STATUS_INPUT, "cannot unpack %s: %s is a hard link to a part that is left out",
                    reader->name, reader->path);
    return result;
}

const char *const file_type_names[] = {[FILE_TAR] = "tar",
                                       [FILE_DEB] = "deb",
                                       [FILE_RPM] = "rpm",
                                       [FILE_DISK] = "disk",
                                       [FILE_RUNFILE] = "runfile",
                                       [FILE_PROGRAM] = "program",
                                       NULL};

struct package_reader {
    struct reader outer, files;
    int converted_fd;
};

static void package_close(struct package_reader *package)
{
    reader_close(&package->files);
    reader_close(&package->outer);
    close_fd(&package->converted_fd);
}

static int package_open(struct package_reader *package, enum file_type type, int fd,
                        const char *name)
{
    if (type == FILE_RPM && rpm_is_stripped(fd)) {
        package->converted_fd = TRY(rpm_to_tar(fd, name));
        return reader_open_fd(&package->files, READER_TAR, name, package->converted_fd, 0);
    }
    if (type != FILE_DEB)
        return reader_open_fd(&package->files, type == FILE_RPM ? READER_RPM : READER_TAR, name, fd,
                              0);
    TRY(reader_open_fd(&package->outer, READER_AR, name, fd, 0));
    while (TRY(reader_next(&package->outer)))
        if (starts_with(package->outer.path, "data.tar"))
            return reader_open_nested(&package->files, READER_TAR, &package->outer);
    return fail(STATUS_INPUT, "%s is not a Debian package: it has no data.tar", name);
}

static int unpack_once(enum file_type type, int fd, const char *name, int root_fd, struct wish wish)
{
    scoped(package_close) struct package_reader package = {.converted_fd = -1};

    TRY(package_open(&package, type, fd, name));
    return extract_wanted(&package.files, root_fd, wish);
}

static int unpack_package(enum file_type type, int fd, const char *name, int root_fd,
                          struct wish wish)
{
    int result = unpack_once(type, fd, name, root_fd, wish);

    return result == LINK_IS_SPLIT ? unpack_once(type, fd, name, root_fd, (struct wish){0})
                                   : result;
}

int extract_package(enum file_type type, int fd, const char *name, int root_fd,
                    extract_filter *wanted)
{
    return unpack_package(type, fd, name, root_fd, (struct wish){.filter = wanted});
}

int extract_package_names(enum file_type type, int fd, const char *name, int root_fd,
                          const struct strings *names)
{
    return unpack_package(type, fd, name, root_fd, (struct wish){.names = names});
}

/* Returns 1 with the reader at that file, or 0 at its end. */
static int find_member(struct reader *reader, const char *member)
{
    while (TRY(reader_next(reader)))
        if (archive_entry_filetype(reader->entry) == AE_IFREG &&
            archive_entry_size(reader->entry) > 0 && text_equal(path_name(reader->path), member))
            return 1;
    return 0;
}

int extract_read(enum file_type type, int fd, const char *name, const char *member,
                 struct buffer *ret)
{
    scoped(package_close) struct package_reader package = {.converted_fd = -1};

    TRY(package_open(&package, type, fd, name));
    int found = find_member(&package.files, member);
    if (found > 0)
        TRY(reader_load(&package.files, MEMBER_LIMIT, ret));
    return found;
}

int extract_member(int fd, const char *name, const char *member, int to_fd)
{
    autoreader struct reader reader = {0};

    TRY(reader_open_fd(&reader, READER_TAR, name, fd, 0));
    int found = TRY(find_member(&reader, member));
    return found ? reader_copy(&reader, to_fd, member)
                 : fail(STATUS_INPUT, "%s does not hold %s", name, member);
}
