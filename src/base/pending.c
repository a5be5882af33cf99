/* Files that appear whole or not at all. */
#include "base/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

#include "base/log.h"

#define HIDDEN_PREFIX ".nvbuild-"

enum {
    HIDDEN_DIGITS = 16,
    LOCKING_SECONDS = 60
};

static char *hidden_name_beside(const char *path)
{
    autoarena struct arena arena = {0};
    unsigned long long unique = (unsigned long long)getpid();

    if (getrandom(&unique, sizeof(unique), 0) < 0)
        unique ^= (unsigned long long)(seconds_now() * 1e9);
    return must_allocate(strdup(arena_printf(&arena, "%s/" HIDDEN_PREFIX "%0*llx",
                                             path_parent(&arena, path), HIDDEN_DIGITS, unique)));
}

int pending_open(struct pending_file *file, const char *path, mode_t mode)
{
    autoarena struct arena arena = {0};

    *file = PENDING_FILE_INIT;
    file->path = must_allocate(strdup(path));
    /* Giving a nameless file its name takes /proc. */
    if (access("/proc/self/fd", F_OK) == 0)
        file->fd = open(path_parent(&arena, path), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (file->fd < 0) {
        file->temporary_path = hidden_name_beside(path);
        file->fd = open(file->temporary_path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    }
    if (file->fd < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", path);
    flock(file->fd, LOCK_EX); /* for pending_sweep() */
    return 0;
}

int pending_fill(struct pending_file *file, const char *path, mode_t mode, const void *data,
                 size_t size)
{
    TRY(pending_open(file, path, mode));
    return fd_write_all(file->fd, path, data, size);
}

/* A new name survives a power cut only once its directory is on the disk too. */
static int sync_directory_of(const char *path)
{
    autoarena struct arena arena = {0};
    autoclose int fd = open(path_parent(&arena, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    /* A directory may be unreadable, or on a file system that cannot sync one. */
    if (fd >= 0 && fsync(fd) < 0 && errno != EINVAL)
        return fail(STATUS_OTHER, "cannot write %s: %m", path);
    return 0;
}

int pending_commit(struct pending_file *file)
{
    if (fsync(file->fd) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", file->path);
    TRY(pending_commit_unsynced(file));
    return sync_directory_of(file->path);
}

static int link_file(const struct pending_file *file, const char *path)
{
    char self[64];

    snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
    return linkat(AT_FDCWD, file->temporary_path ? file->temporary_path : self, AT_FDCWD, path,
                  AT_SYMLINK_FOLLOW);
}

int pending_commit_new(struct pending_file *file)
{
    if (fsync(file->fd) < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", file->path);
    if (link_file(file, file->path) < 0)
        return errno == EEXIST ? 0 : fail(STATUS_OTHER, "cannot create %s: %m", file->path);
    TRY(sync_directory_of(file->path));
    return 1;
}

/* Whether the path names a link, a device or a pipe, which are written through. */
static bool leads_elsewhere(const char *path)
{
    struct stat info;

    return lstat(path, &info) == 0 && !S_ISREG(info.st_mode);
}

static int write_through(const char *path, struct extent content)
{
    autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666);

    if (fd < 0)
        return fail(STATUS_OTHER, "cannot write %s: %m", path);
    TRY(extent_copy(content, path, fd));
    return fsync(fd) < 0 && errno != EINVAL ? fail(STATUS_OTHER, "cannot write %s: %m", path) : 0;
}

int pending_commit_output(struct pending_file *file)
{
    return leads_elsewhere(file->path) ? write_through(file->path, extent_of_file(file->fd))
                                       : pending_commit(file);
}

int output_write(const char *path, const char *text)
{
    if (!leads_elsewhere(path))
        return file_write(path, 0666, text, strlen(text));
    autoclose int fd = file_in_memory(text, strlen(text));
    TRY(fd);
    return write_through(path, extent_of_file(fd));
}

int output_check(const char *path)
{
    autoarena struct arena arena = {0};

    if (path && !leads_elsewhere(path) && access(path_parent(&arena, path), W_OK | X_OK) < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", path);
    return 0;
}

int pending_commit_unsynced(struct pending_file *file)
{
    if (!file->temporary_path) {
        if (link_file(file, file->path) == 0)
            return 0;
        /* A link cannot replace a file; a rename can. */
        char *hidden = hidden_name_beside(file->path);
        const int linked = link_file(file, hidden);
        file->temporary_path = hidden;
        if (linked < 0)
            return fail(STATUS_OTHER, "cannot create %s: %m", file->path);
    }
    if (rename(file->temporary_path, file->path) < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", file->path);
    free(file->temporary_path);
    file->temporary_path = NULL;
    return 0;
}

void pending_discard(struct pending_file *file)
{
    close_fd(&file->fd);
    if (file->temporary_path)
        unlink(file->temporary_path);
    free(file->temporary_path);
    free(file->path);
    *file = PENDING_FILE_INIT;
}

int file_write(const char *path, mode_t mode, const void *data, size_t size)
{
    autopending struct pending_file file = PENDING_FILE_INIT;

    TRY(pending_fill(&file, path, mode, data, size));
    return pending_commit(&file);
}

void pending_sweep(const char *directory)
{
    autoarena struct arena arena = {0};
    autoclose int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct strings names = {0};
    struct stat info;

    if (directory_fd >= 0)
        directory_list(&arena, directory_fd, directory, &names);
    list_each (name, &names) {
        const char *digits = after_prefix(*name, HIDDEN_PREFIX);
        if (!digits || strlen(digits) != HIDDEN_DIGITS)
            continue;
        autoclose int fd =
            openat(directory_fd, *name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        /* An empty one may be so new that its writer has not locked it yet. */
        if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) == 0 && fstat(fd, &info) == 0 &&
            (info.st_size > 0 || info.st_mtime + LOCKING_SECONDS < time(NULL)))
            unlinkat(directory_fd, *name, 0);
    }
}
