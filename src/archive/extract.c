#include "archive/extract.h"

#include "base/tree.h"

int extract_symlink(int root_fd, const char *path, const char *target)
{
    autoclose int parent = tree_make_room(root_fd, path);

    TRY(parent);
    if (!target || !*target)
        return fail(STATUS_INPUT, "the link %s has no target", path);
    if (symlinkat(target, parent, path_name(path)) < 0)
        return fail(STATUS_OTHER, "cannot create the link %s: %m", path);
    return 0;
}

static int extract_file(struct reader *reader, int root_fd)
{
    autoclose int fd = tree_create(root_fd, reader->path);

    TRY(fd);
    if ((archive_entry_perm(reader->entry) & 0111) && fchmod(fd, 0755) < 0)
        return fail(STATUS_OTHER, "cannot make %s executable: %m", reader->path);
    TRY(reader_copy(reader, fd, reader->path));
    /* One time for all, so that make never thinks one unpacked file is newer than another. */
    const struct timespec times[2] = {{.tv_sec = 1}, {.tv_sec = 1}};
    futimens(fd, times);
    return 0;
}

static int extract_hard_link(const struct reader *reader, int root_fd, const char *target)
{
    autoarena struct arena arena = {0};
    autoclose int from = tree_open(root_fd, path_parent(&arena, target), O_PATH | O_DIRECTORY);

    if (!path_is_plain(target) || from < 0)
        return fail(STATUS_INPUT, "%s is a hard link to %.200s, which is not in the archive",
                    reader->path, target);
    autoclose int to = tree_make_room(root_fd, reader->path);
    TRY(to);
    if (linkat(from, path_name(target), to, path_name(reader->path), 0) < 0)
        return fail(errno == ENOSPC ? STATUS_OTHER : STATUS_INPUT, "cannot link %s to %s: %m",
                    reader->path, target);
    return 0;
}

static int extract_directory(int root_fd, const char *path)
{
    autoclose int fd = tree_make_directories(root_fd, path);

    return fd < 0 ? fd : 0;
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
        return extract_directory(root_fd, reader->path);
    case AE_IFLNK:
        return extract_symlink(root_fd, reader->path, archive_entry_symlink(reader->entry));
    default:
        return fail(STATUS_INPUT, "%s is a device, pipe or socket", reader->path);
    }
}

int extract_all(struct reader *reader, int root_fd, extract_filter *wanted)
{
    int result;

    while ((result = reader_next(reader)) > 0) {
        if (!*reader->path || (wanted && !wanted(reader->path)))
            continue;
        result = extract_entry(reader, root_fd);
        if (result < 0 && !starts_with(error_message(), reader->name))
            error_set("cannot unpack %s: %s", reader->name, error_message());
        TRY(result);
    }
    return result;
}

int extract_tar(int fd, const char *name, int root_fd, extract_filter *wanted)
{
    autoreader struct reader reader = {0};

    TRY(reader_open_fd(&reader, READER_TAR, name, fd, 0));
    return extract_all(&reader, root_fd, wanted);
}

int extract_deb(int fd, const char *name, int root_fd, extract_filter *wanted)
{
    autoreader struct reader package = {0};
    int result;

    TRY(reader_open_fd(&package, READER_AR, name, fd, 0));
    while ((result = reader_next(&package)) > 0) {
        if (!starts_with(package.path, "data.tar"))
            continue;
        autoreader struct reader data = {0};
        TRY(reader_open_nested(&data, READER_TAR, &package));
        return extract_all(&data, root_fd, wanted);
    }
    TRY(result);
    return fail(STATUS_INPUT, "%s is not a Debian package: it has no data.tar", name);
}

int extract_member(int fd, const char *name, const char *member, int to_fd)
{
    autoreader struct reader reader = {0};
    int result;

    TRY(reader_open_fd(&reader, READER_TAR, name, fd, 0));
    while ((result = reader_next(&reader)) > 0)
        if (archive_entry_filetype(reader.entry) == AE_IFREG &&
            text_equal(path_name(reader.path), member))
            return reader_copy(&reader, to_fd, member);
    TRY(result);
    return fail(STATUS_INPUT, "%s does not hold %s", name, member);
}
