/* Writing the changes in an unpacked root back to its disk. */
#include <limits.h>
#include <sys/param.h>

#include "archive/disk.h"
#include "archive/ext4_edit.h"
#include "base/log.h"
#include "base/tree.h"
#include "image/disk.h"

/* Room for the file system's own tables, and for a first boot. */
enum {
    BLOCK = 4096,
    MARGIN = 128 << 20
};

struct linked_file {
    ino_t inode;
    const char *path;
};

struct disk_changes {
    struct arena arena;
    LIST(struct linked_file) linked; /* the first name of each new file that has several */
    struct disk *disk;
    int64_t bytes;
    struct ext4_editor editor;
};

static void changes_release(struct disk_changes *changes)
{
    ext4_edit_release(&changes->editor);
    arena_free(&changes->arena);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct unpacked_entry *)a)->path,
                  ((const struct unpacked_entry *)b)->path);
}

static struct unpacked_entry *find_unpacked(const struct disk *disk, const char *path)
{
    return bsearch(&(struct unpacked_entry){.path = path}, disk->unpacked.items,
                   disk->unpacked.count, sizeof(*disk->unpacked.items), compare_entries);
}

/* NULL if this path is the first. */
static const char *first_name(struct disk_changes *changes, const char *path,
                              const struct stat *info)
{
    if (!S_ISREG(info->st_mode) || info->st_nlink < 2)
        return NULL;
    list_each (file, &changes->linked)
        if (file->inode == info->st_ino)
            return text_equal(file->path, path) ? NULL : file->path;
    list_add(&changes->arena, &changes->linked,
             (struct linked_file){info->st_ino, arena_strdup(&changes->arena, path)});
    return NULL;
}

static int note_change(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct disk_changes *changes = context;
    struct unpacked_entry *earlier = find_unpacked(changes->disk, path);

    (void)parent_fd;
    if (earlier && earlier->is_directory == S_ISDIR(info->st_mode))
        earlier->remains =
            earlier->is_directory ||
            (earlier->inode == info->st_ino && earlier->time.tv_sec == info->st_mtim.tv_sec &&
             earlier->time.tv_nsec == info->st_mtim.tv_nsec);
    if (!earlier || !earlier->remains)
        changes->bytes += (first_name(changes, path, info) ? 0 : info->st_size) + BLOCK;
    return 0;
}

static int add_if_new(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct disk_changes *changes = context;
    const struct unpacked_entry *earlier = find_unpacked(changes->disk, path);
    char target[PATH_MAX] = "";

    if (earlier && earlier->remains)
        return 0;
    if (S_ISDIR(info->st_mode))
        return ext4_add_directory(&changes->editor, path);
    if (readlinkat(parent_fd, path_name(path), target, sizeof(target) - 1) >= 0)
        return ext4_add_link(&changes->editor, path, target);
    const char *first = first_name(changes, path, info);
    if (first)
        return ext4_add_hard_link(&changes->editor, path, first);
    autoclose int fd = openat(parent_fd, path_name(path), O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return fail(STATUS_OTHER, "cannot put %s into a disk: %m", path);
    return ext4_add_file(&changes->editor, path, fd);
}

static int make_room(struct disk *disk, int64_t bytes, int64_t size)
{
    const int64_t present = extent_of_file(disk->root.fd).size;
    const int64_t lack = bytes + MARGIN - ext4_free_bytes(disk->root);
    const int64_t needed = lack > 0 ? roundup(present + lack + lack / 8, (int64_t)MARGIN) : present;

    if (size > 0 && size < needed)
        return fail(STATUS_USAGE, "`size` is too small: %s with the driver takes %lldM", disk->name,
                    (long long)howmany(needed, 1 << 20));
    size = MAX(size, needed);
    return size > present ? disk_grow(disk, size) : 0;
}

int disk_save(struct disk *disk, int64_t size)
{
    scoped(changes_release) struct disk_changes changes = {.disk = disk};
    autoclose int tree_fd = tree_open_root(disk->tree);

    TRY(tree_fd);
    list_sort(&disk->unpacked, compare_entries);
    TRY(tree_walk(tree_fd, note_change, &changes));
    TRY(make_room(disk, changes.bytes, size));
    log_progress("write", "%s into the copy of %s", size_text(changes.bytes).text, disk->name);
    TRY(ext4_edit_open(disk->root, disk->name, &changes.editor));
    /* What was replaced goes too. Backward, so that a directory is empty by its turn. */
    for (size_t i = disk->unpacked.count; i-- > 0;)
        if (!disk->unpacked.items[i].remains)
            TRY(ext4_remove(&changes.editor, disk->unpacked.items[i].path));
    TRY(tree_walk(tree_fd, add_if_new, &changes));
    TRY(ext4_edit_finish(&changes.editor));
    return disk_check(disk);
}
