#include "base/file.h"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/random.h>

DEFINE_SCOPED(DIR, closedir)

int fd_read_all(int fd, const char *name, size_t limit, struct buffer *ret)
{
    char block[65536];

    buffer_append(ret, "", 0);
    for (;;) {
        TRY(interrupt_check());
        ssize_t count = read(fd, block, sizeof(block));
        if (count == 0)
            return 0;
        if (count < 0 && errno != EINTR)
            return fail(STATUS_INPUT, "cannot read %s: %m", name);
        if (count > 0)
            buffer_append(ret, block, (size_t)count);
        if (ret->size > limit)
            return fail(STATUS_INPUT, "%s is larger than the limit of %s", name,
                        size_text((int64_t)limit).text);
    }
}

int fd_read_back(int fd, const char *name, size_t limit, struct buffer *ret)
{
    lseek(fd, 0, SEEK_SET);
    return fd_read_all(fd, name, limit, ret);
}

int fd_write_all(int fd, const char *name, const void *data, size_t size)
{
    const char *next = data;

    while (size > 0) {
        TRY(interrupt_check());
        ssize_t count = write(fd, next, size);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return fail(STATUS_OTHER, "cannot write %s: %m%s", name,
                        errno == ENOSPC ? "\nFree some space there, and run this again." : "");
        next += count;
        size -= (size_t)count;
    }
    return 0;
}

mode_t fd_mode(int fd)
{
    struct stat info;

    return fstat(fd, &info) == 0 ? info.st_mode : 0;
}

bool fd_has_magic(int fd, off_t offset, const char *magic)
{
    char found[16] = "";

    return pread(fd, found, strlen(magic), offset) > 0 && text_equal(found, magic);
}

struct extent extent_of_file(int fd)
{
    struct stat info;

    return (struct extent){fd, 0, fstat(fd, &info) == 0 ? info.st_size : 0};
}

int extent_read(struct extent extent, const char *name, off_t offset, void *data, size_t size)
{
    bool inside = offset >= 0 && offset <= extent.size && size <= (uint64_t)(extent.size - offset);
    ssize_t count = inside ? pread(extent.fd, data, size, extent.offset + offset) : 0;

    if (count < 0)
        return fail(STATUS_OTHER, "cannot read %s: %m", name);
    return (size_t)count == size ? 0 : fail(STATUS_INPUT, "%s is damaged: it ends too early", name);
}

int extent_copy(struct extent extent, const char *name, int to_fd)
{
    char block[IO_BLOCK_SIZE];

    for (off_t done = 0; done < extent.size; done += (off_t)sizeof(block)) {
        size_t size = MIN(sizeof(block), (size_t)(extent.size - done));
        TRY(interrupt_check());
        TRY(extent_read(extent, name, done, block, size));
        TRY(fd_write_all(to_fd, name, block, size));
    }
    return 0;
}

int file_read(const char *path, size_t limit, struct buffer *ret)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return fail(STATUS_INPUT, "cannot read %s: %m", path);
    return fd_read_all(fd, path, limit, ret);
}

const char *file_text(struct arena *arena, const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    autobuffer struct buffer text = {0};

    return fd >= 0 && fd_read_all(fd, path, LARGE_FILE_LIMIT, &text) == 0
               ? arena_strdup(arena, text.data)
               : "";
}

int file_open(const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return fail(STATUS_INPUT, "cannot read %s: %m", path);
    if (!S_ISREG(fd_mode(fd)))
        return fail(STATUS_INPUT, "%s is not a regular file", path);
    return take_fd(&fd);
}

int file_in_memory(const void *data, size_t size)
{
    autoclose int fd = memfd_create("nvbuild", MFD_CLOEXEC);

    if (fd < 0)
        return fail(STATUS_OTHER, "cannot create a file in memory: %m");
    TRY(fd_write_all(fd, "a file in memory", data, size));
    lseek(fd, 0, SEEK_SET);
    return take_fd(&fd);
}

const char *temporary_directory(void)
{
    return env_text("TMPDIR") ?: access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

int file_temporary(void)
{
    autoarena struct arena arena = {0};
    const char *directory = temporary_directory();
    int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (fd >= 0)
        return fd;
    char *path = arena_printf(&arena, "%s/nvbuild-XXXXXX", directory);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return fail(STATUS_OTHER,
                    "cannot create a temporary file in %s: %m\nSet TMPDIR to a writable directory.",
                    directory);
    unlink(path);
    return fd;
}

int fd_snapshot(int fd, const char *name)
{
    autoclose int copy_fd = TRY(file_temporary());

    TRY(extent_copy(extent_of_file(fd), name, copy_fd));
    lseek(copy_fd, 0, SEEK_SET);
    return take_fd(&copy_fd);
}

int file_snapshot(const char *path)
{
    autoclose int fd = TRY(file_open(path));

    return fd_snapshot(fd, path);
}

int file_lock(int fd, int operation, const char *name)
{
    if (flock(fd, operation | LOCK_NB) == 0)
        return 0;
    if (errno == EWOULDBLOCK && !(operation & LOCK_NB))
        log_note("waiting for another nvbuild that uses %s", name);
    while (flock(fd, operation) < 0) {
        if (errno != EINTR)
            return fail(STATUS_OTHER, "cannot lock %s: %m", name);
        TRY(interrupt_check());
    }
    return 0;
}

bool file_is_same(int a, int b)
{
    struct stat first, second;

    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool file_is_at(int fd, const char *path)
{
    autoclose int named_fd = open(path, O_PATH | O_CLOEXEC);

    return file_is_same(fd, named_fd);
}

int make_directories(const char *path, mode_t mode)
{
    autofree char *partial = must_allocate(strdup(path));
    struct stat info;

    for (size_t i = 1; path[i - 1]; i++) {
        if (path[i] != '/' && path[i] != '\0')
            continue;
        partial[i] = '\0';
        if (stat(partial, &info) < 0 && mkdir(partial, mode) < 0 && errno != EEXIST)
            return fail(STATUS_OTHER, "cannot create the directory %s: %m", partial);
        partial[i] = path[i];
    }
    if (stat(path, &info) < 0 || !S_ISDIR(info.st_mode))
        return fail(STATUS_OTHER, "%s is not a directory", path);
    return 0;
}

int directory_list(struct arena *arena, int directory_fd, const char *name, struct strings *ret)
{
    autoclose int fd = openat(directory_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    scoped(closedir_scoped) DIR *directory = fd < 0 ? NULL : fdopendir(fd);

    if (!directory)
        return fail(STATUS_OTHER, "cannot list %s: %m", name);
    take_fd(&fd);
    *ret = (struct strings){0};
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!word_in(entry->d_name, ". .."))
            list_add(arena, ret, arena_strdup(arena, entry->d_name));
    strings_sort(ret);
    return 0;
}

int mapping_open(struct mapping *mapping, int fd, const char *name, off_t offset, size_t size)
{
    *mapping = (struct mapping){.data = (const unsigned char *)""};
    if (size == 0)
        return 0;
    void *address = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, offset);
    if (address == MAP_FAILED)
        return fail(STATUS_OTHER, "cannot map %s: %m", name);
    *mapping = (struct mapping){.data = address, .size = size, .address = address};
    return 0;
}

int mapping_open_whole(struct mapping *mapping, int fd, const char *name)
{
    struct stat info;

    if (fstat(fd, &info) < 0)
        return fail(STATUS_OTHER, "cannot read %s: %m", name);
    return mapping_open(mapping, fd, name, 0, (size_t)info.st_size);
}

void mapping_close(struct mapping *mapping)
{
    if (mapping->address)
        munmap(mapping->address, mapping->size);
    *mapping = (struct mapping){0};
}

/* Files that appear whole or not at all. */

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
    return linkat(AT_FDCWD, file->temporary_path ?: self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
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
    autoclose int fd = TRY(file_in_memory(text, strlen(text)));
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
