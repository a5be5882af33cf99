#include "disk/disk.h"

#include <ext2fs/ext2fs.h>

enum {
    DEPTH_LIMIT = 64
};

DEFINE_SCOPED(struct struct_ext2_filsys, ext2fs_free)
DEFINE_SCOPED(struct ext2_file, ext2fs_file_close)

struct unpacking {
    ext2_filsys system;
    const char *name;
    int root_fd;
    extract_filter *wanted;
    int64_t entries, bytes;
};

struct directory {
    struct unpacking *unpacking;
    const char *path; /* "" or with a final slash */
    int depth, status;
};

/* Most of such an image is zeros, which become holes. */
static int decompress(int fd, const char *name, int to_fd)
{
    static const char zeros[IO_BLOCK_SIZE];
    autoreader struct reader reader = {0};
    char block[IO_BLOCK_SIZE];
    int count;

    TRY(reader_open_stream(&reader, name, fd));
    while ((count = TRY(reader_read(&reader, block, IO_BLOCK_SIZE)))) {
        log_progress("unpack", "%s, %s", name, size_text(reader.bytes).text);
        if (memcmp(block, zeros, (size_t)count) == 0)
            lseek(to_fd, count, SEEK_CUR);
        else
            TRY(fd_write_all(to_fd, "a disk image", block, (size_t)count));
    }
    return ftruncate(to_fd, reader.bytes) < 0 ? fail(STATUS_OTHER, "cannot write a disk image: %m")
                                              : 0;
}

static int fail_damaged(const struct unpacking *unpacking, const char *path)
{
    return fail(STATUS_INPUT, "%s is damaged: its file system cannot be read at /%s",
                unpacking->name, path);
}

/* To the descriptor if there is one, else to the buffer. */
static int read_content(struct unpacking *unpacking, ext2_ino_t number, const char *path, int fd,
                        struct buffer *buffer)
{
    scoped(ext2fs_file_close_scoped) struct ext2_file *file = NULL;
    char block[IO_BLOCK_SIZE];
    unsigned count = 1;

    if (ext2fs_file_open(unpacking->system, number, 0, &file) != 0)
        return fail_damaged(unpacking, path);
    while (count > 0) {
        TRY(interrupt_check());
        if (ext2fs_file_read(file, block, sizeof(block), &count) != 0)
            return fail_damaged(unpacking, path);
        unpacking->bytes += count;
        if (unpacking->bytes > ARCHIVE_SIZE_LIMIT)
            return fail_too_large(unpacking->name, ARCHIVE_SIZE_LIMIT);
        if (buffer)
            buffer_append(buffer, block, count);
        else
            TRY(fd_write_all(fd, path, block, count));
    }
    return 0;
}

static int unpack_link(struct unpacking *unpacking, ext2_ino_t number, struct ext2_inode *inode,
                       const char *path)
{
    autobuffer struct buffer target = {0};

    if (EXT2_I_SIZE(inode) >= PATH_MAX)
        return fail_damaged(unpacking, path);
    if (ext2fs_is_fast_symlink(inode))
        buffer_append(&target, inode->i_block, inode->i_size);
    else
        TRY(read_content(unpacking, number, path, -1, &target));
    return extract_symlink(unpacking->root_fd, path, buffer_text(&target));
}

static int unpack_directory(struct unpacking *unpacking, ext2_ino_t number, const char *path,
                            int depth);

static int unpack_entry(const struct directory *parent, ext2_ino_t number, const char *name)
{
    autoarena struct arena arena = {0};
    struct unpacking *unpacking = parent->unpacking;
    const char *path = arena_printf(&arena, "%s%s", parent->path, name);
    struct ext2_inode inode;

    if (word_in(name, ". ..") || !path_is_plain(path) ||
        (unpacking->wanted && !unpacking->wanted(path)))
        return 0;
    if (++unpacking->entries > ARCHIVE_ENTRY_LIMIT || parent->depth > DEPTH_LIMIT)
        return fail(STATUS_INPUT, "%s has too many entries, or nests them too deeply",
                    unpacking->name);
    if (strchr(name, '/') || ext2fs_read_inode(unpacking->system, number, &inode) != 0)
        return fail_damaged(unpacking, path);
    if (LINUX_S_ISLNK(inode.i_mode))
        return unpack_link(unpacking, number, &inode, path);
    /* A root file system has devices of its own, which no compile needs. */
    if (!LINUX_S_ISDIR(inode.i_mode) && !LINUX_S_ISREG(inode.i_mode))
        return 0;
    autoclose int fd = TRY((LINUX_S_ISDIR(inode.i_mode) ? tree_make_directories
                                                        : tree_create)(unpacking->root_fd, path));
    if (LINUX_S_ISDIR(inode.i_mode))
        return unpack_directory(unpacking, number, path_join(&arena, path, ""), parent->depth + 1);
    TRY(read_content(unpacking, number, path, fd, NULL));
    return extract_finish_file(fd, path, inode.i_mode);
}

static int visit_entry(struct ext2_dir_entry *entry, int offset, int block_size, char *block,
                       void *context)
{
    struct directory *directory = context;
    char name[EXT2_NAME_LEN + 1] = "";

    (void)offset, (void)block_size, (void)block;
    memcpy(name, entry->name, (size_t)ext2fs_dirent_name_len(entry));
    directory->status = unpack_entry(directory, entry->inode, name);
    return directory->status < 0 ? DIRENT_ABORT : 0;
}

static int unpack_directory(struct unpacking *unpacking, ext2_ino_t number, const char *path,
                            int depth)
{
    struct directory directory = {unpacking, path, depth, 0};
    errcode_t error =
        ext2fs_dir_iterate(unpacking->system, number, 0, NULL, visit_entry, &directory);

    TRY(directory.status);
    return error ? fail_damaged(unpacking, path) : 0;
}

/* NULL unless it is ext2, ext3 or ext4. */
static ext2_filsys open_system(struct extent partition)
{
    autoarena struct arena arena = {0};
    ext2_filsys system = NULL;

    return ext2fs_open2(arena_printf(&arena, "/proc/self/fd/%d", partition.fd),
                        arena_printf(&arena, "offset=%lld", (long long)partition.offset),
                        EXT2_FLAG_64BITS, 0, 0, unix_io_manager, &system) == 0
               ? system
               : NULL;
}

int64_t ext4_free_bytes(struct extent partition)
{
    scoped(ext2fs_free_scoped) struct struct_ext2_filsys *system = open_system(partition);

    return system ? (int64_t)ext2fs_free_blocks_count(system->super) * system->blocksize : 0;
}

bool ext4_has(struct extent partition, const char *path)
{
    scoped(ext2fs_free_scoped) struct struct_ext2_filsys *system = open_system(partition);
    ext2_ino_t number;

    return system && ext2fs_namei_follow(system, EXT2_ROOT_INO, EXT2_ROOT_INO, path, &number) == 0;
}

int extract_ext4(struct extent partition, const char *name, int root_fd, extract_filter *wanted)
{
    scoped(ext2fs_free_scoped) struct struct_ext2_filsys *system = open_system(partition);

    if (!system)
        return fail(STATUS_INPUT, "%s has no readable ext4 file system for its root", name);
    return unpack_directory(&(struct unpacking){system, name, root_fd, wanted, 0, 0}, EXT2_ROOT_INO,
                            "", 0);
}

int extract_disk(int fd, const char *name, int scratch_fd, int root_fd, extract_filter *wanted)
{
    autoarena struct arena arena = {0};
    struct partitions partitions;

    TRY(decompress(fd, name, scratch_fd));
    TRY(partitions_read(&arena, scratch_fd, name, &partitions));
    list_each (partition, &partitions)
        if (text_equal(partition->label, "ROOT"))
            return extract_ext4(partition->content, name, root_fd, wanted);
    return fail(STATUS_INPUT, "%s has no readable ext4 partition labeled ROOT", name);
}
