#include <ext2fs/ext2fs.h>

#include "disk/disk.h"

DEFINE_SCOPED(struct ext2_file, ext2fs_file_close)

/* A path that is being added or removed. */
struct ext4_entry {
    const struct ext4_editor *editor;
    const char *path;
    ext2_ino_t parent, number;
};

static int check(const struct ext4_entry *entry, errcode_t error)
{
    return error ? fail(STATUS_OTHER, "cannot write /%s in the copy of %s: %s", entry->path,
                        entry->editor->name, error_message(error))
                 : 0;
}

int ext4_edit_open(struct extent partition, const char *name, struct ext4_editor *ret)
{
    const struct ext4_entry root = {.editor = ret, .path = ""};
    autoarena struct arena arena = {0};

    *ret = (struct ext4_editor){.name = name};
    initialize_ext2_error_table();
    TRY(check(&root,
              ext2fs_open2(arena_printf(&arena, "/proc/self/fd/%d", partition.fd),
                           arena_printf(&arena, "offset=%lld", (long long)partition.offset),
                           EXT2_FLAG_64BITS | EXT2_FLAG_RW, 0, 0, unix_io_manager, &ret->system)));
    return check(&root, ext2fs_read_bitmaps(ret->system));
}

int ext4_edit_finish(struct ext4_editor *editor)
{
    return check(&(struct ext4_entry){.editor = editor, .path = ""},
                 ext2fs_close_free(&editor->system));
}

void ext4_edit_release(struct ext4_editor *editor)
{
    if (editor->system)
        ext2fs_free(editor->system);
}

static int find_parent(struct ext4_entry *entry)
{
    autoarena struct arena arena = {0};

    TRY(interrupt_check());
    return check(entry, ext2fs_namei(entry->editor->system, EXT2_ROOT_INO, EXT2_ROOT_INO,
                                     path_parent(&arena, entry->path), &entry->parent));
}

static int choose_inode(struct ext4_entry *entry, int mode)
{
    ext2_filsys system = entry->editor->system;
    const char *name = path_name(entry->path);

    TRY(find_parent(entry));
    if (ext2fs_lookup(system, entry->parent, name, (int)strlen(name), NULL, &entry->number) == 0)
        return check(entry, EXT2_ET_FILE_EXISTS);
    return check(entry, ext2fs_new_inode(system, entry->parent, mode, NULL, &entry->number));
}

static int link_inode(const struct ext4_entry *entry, int type)
{
    ext2_filsys system = entry->editor->system;
    const char *name = path_name(entry->path);
    errcode_t error = ext2fs_link(system, entry->parent, name, entry->number, type);

    if (error == EXT2_ET_DIR_NO_SPACE) {
        TRY(check(entry, ext2fs_expand_dir(system, entry->parent)));
        error = ext2fs_link(system, entry->parent, name, entry->number, type);
    }
    return check(entry, error);
}

int ext4_add_directory(const struct ext4_editor *editor, const char *path)
{
    struct ext4_entry entry = {.editor = editor, .path = path};

    TRY(choose_inode(&entry, LINUX_S_IFDIR));
    TRY(check(&entry, ext2fs_mkdir(editor->system, entry.parent, entry.number, NULL)));
    return link_inode(&entry, EXT2_FT_DIR);
}

int ext4_add_link(const struct ext4_editor *editor, const char *path, const char *target)
{
    struct ext4_entry entry = {.editor = editor, .path = path};

    TRY(choose_inode(&entry, LINUX_S_IFLNK));
    TRY(check(&entry, ext2fs_symlink(editor->system, entry.parent, entry.number, NULL, target)));
    return link_inode(&entry, EXT2_FT_SYMLINK);
}

static int write_content(const struct ext4_entry *entry, int fd)
{
    scoped(ext2fs_file_close_scoped) struct ext2_file *file = NULL;
    char block[IO_BLOCK_SIZE];
    ssize_t count;

    TRY(check(entry,
              ext2fs_file_open(entry->editor->system, entry->number, EXT2_FILE_WRITE, &file)));
    while ((count = read(fd, block, sizeof(block))) > 0) {
        TRY(interrupt_check());
        TRY(check(entry, ext2fs_file_write(file, block, (unsigned)count, NULL)));
    }
    return check(entry, count < 0 ? errno : ext2fs_file_flush(file));
}

int ext4_add_file(const struct ext4_editor *editor, const char *path, int fd)
{
    struct ext4_entry entry = {.editor = editor, .path = path};
    const uint32_t now = (uint32_t)time(NULL);
    struct ext2_inode inode = {.i_links_count = 1, .i_atime = now, .i_ctime = now, .i_mtime = now};
    struct stat info;

    if (fstat(fd, &info) < 0)
        return check(&entry, errno);
    inode.i_mode = (uint16_t)info.st_mode;
    TRY(choose_inode(&entry, LINUX_S_IFREG));
    /* Opening the extents of an empty inode gives it an empty tree of them. */
    if (ext2fs_has_feature_extents(editor->system->super)) {
        ext2_extent_handle_t extents;
        TRY(check(&entry, ext2fs_extent_open2(editor->system, entry.number, &inode, &extents)));
        ext2fs_extent_free(extents);
    }
    TRY(check(&entry, ext2fs_write_new_inode(editor->system, entry.number, &inode)));
    ext2fs_inode_alloc_stats2(editor->system, entry.number, +1, false);
    TRY(link_inode(&entry, EXT2_FT_REG_FILE));
    return write_content(&entry, fd);
}

int ext4_add_hard_link(const struct ext4_editor *editor, const char *path, const char *existing)
{
    struct ext4_entry entry = {.editor = editor, .path = path};
    struct ext2_inode inode;

    TRY(find_parent(&entry));
    TRY(check(&entry,
              ext2fs_namei(editor->system, EXT2_ROOT_INO, EXT2_ROOT_INO, existing, &entry.number)));
    TRY(check(&entry, ext2fs_read_inode(editor->system, entry.number, &inode)));
    inode.i_links_count++;
    TRY(check(&entry, ext2fs_write_inode(editor->system, entry.number, &inode)));
    return link_inode(&entry, EXT2_FT_REG_FILE);
}

/* A count of 1 in a directory means that it has too many subdirectories to count. */
static int drop_link_to_parent(const struct ext4_entry *entry)
{
    struct ext2_inode inode;

    TRY(check(entry, ext2fs_read_inode(entry->editor->system, entry->parent, &inode)));
    if (inode.i_links_count > 1)
        inode.i_links_count--;
    return check(entry, ext2fs_write_inode(entry->editor->system, entry->parent, &inode));
}

int ext4_remove(const struct ext4_editor *editor, const char *path)
{
    struct ext4_entry entry = {.editor = editor, .path = path};
    ext2_filsys system = editor->system;
    const char *name = path_name(path);
    struct ext2_inode inode;

    TRY(find_parent(&entry));
    TRY(check(&entry,
              ext2fs_lookup(system, entry.parent, name, (int)strlen(name), NULL, &entry.number)));
    TRY(check(&entry, ext2fs_unlink(system, entry.parent, name, entry.number, 0)));
    TRY(check(&entry, ext2fs_read_inode(system, entry.number, &inode)));
    const bool is_directory = LINUX_S_ISDIR(inode.i_mode);
    if (is_directory) {
        TRY(drop_link_to_parent(&entry));
    } else if (--inode.i_links_count > 0) {
        return check(&entry, ext2fs_write_inode(system, entry.number, &inode));
    }

    TRY(check(&entry, ext2fs_free_ext_attr(system, entry.number, NULL)));
    TRY(check(&entry, ext2fs_read_inode(system, entry.number, &inode)));
    if (ext2fs_inode_has_valid_blocks2(system, &inode))
        TRY(check(&entry, ext2fs_punch(system, entry.number, &inode, NULL, 0, ~0ULL)));
    inode.i_links_count = 0;
    inode.i_dtime = (uint32_t)time(NULL);
    ext2fs_inode_alloc_stats2(system, entry.number, -1, is_directory);
    return check(&entry, ext2fs_write_inode(system, entry.number, &inode));
}
