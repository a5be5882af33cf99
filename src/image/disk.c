#include "image/disk.h"

#include "disk/ext4.h"
#include "disk/partitions.h"

enum {
    MBR_SIGNATURE_OFFSET = 510
};

static const char *const programs[][2] = {
    {"qemu-img", "qemu-utils"},
    {"sfdisk", "fdisk"},
    {"e2fsck", "e2fsprogs"},
    {"resize2fs", "e2fsprogs"},
};

static bool has_magic(int fd, off_t offset, const char *magic)
{
    char found[8];

    return pread(fd, found, strlen(magic), offset) == (ssize_t)strlen(magic) &&
           memcmp(found, magic, strlen(magic)) == 0;
}

static bool is_qcow2(int fd)
{
    return has_magic(fd, 0, "QFI\xfb");
}

bool disk_detect(const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    autoarena struct arena arena = {0};
    struct partitions partitions;

    if (fd < 0 || is_qcow2(fd))
        return fd >= 0;
    if (!gpt_detect(fd))
        return has_magic(fd, MBR_SIGNATURE_OFFSET, "\x55\xaa") && !has_magic(fd, 0, "hsqs") &&
               !has_magic(fd, 0, "\x28\xb5\x2f\xfd");
    return partitions_read(&arena, fd, path, &partitions) == 0 && partitions.count > 0 &&
           !has_magic(fd, partitions.items[0].content.offset, "hsqs");
}

int disk_check_tools(struct arena *arena)
{
    const char *path;

    for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
        TRY(program_require(arena, programs[i][0], programs[i][1], &path));
    return 0;
}

int disk_run(const struct disk *disk, const char **argv, const char *input)
{
    autoclose int input_fd = TRY(file_in_memory(input, input ? strlen(input) : 0));

    TRY(program_require(disk->arena, argv[0], argv[0], &argv[0]));
    return process_expect_of(
        disk->arena,
        (struct process){.argv = argv, .input_fd = input_fd, .extra_fd = disk->root.fd}, NULL);
}

/* Fails if e2fsck finds what it does not repair unasked. */
static int disk_check(const struct disk *disk)
{
    const char *root =
        arena_printf(disk->arena, DISK_PATH "?offset=%lld", (long long)disk->root.offset);
    const char *argv[] = {program_find(disk->arena, "e2fsck"), "-f", "-p", root, NULL};
    autobuffer struct buffer output = {0};
    int status = TRY(process_run(&(struct process){.argv = argv,
                                                   .extra_fd = disk->root.fd,
                                                   .on_line = collect_lines,
                                                   .line_context = &output}));

    /* 1 is for what it has repaired, such as a journal left by a hard stop. */
    if (status > 1)
        return fail(STATUS_INPUT, "the root file system of %s fails e2fsck\n%.1000s", disk->name,
                    buffer_text(&output));
    return 0;
}

int disk_convert(struct arena *arena, const char *path, const char *format, int to_fd)
{
    return disk_run(&(struct disk){.arena = arena, .root = {.fd = to_fd}},
                    TEXTS("qemu-img", "convert", "-f", "raw", "-O", format, path, DISK_PATH), NULL);
}

/* The format is named, so that nothing in a raw disk can pass it off as another kind. */
static int copy_original(struct disk *disk)
{
    autoclose int fd = file_open(disk->name);
    autofree char *absolute = realpath(disk->name, NULL);

    TRY(fd);
    if (!absolute || !disk_detect(disk->name))
        return fail(STATUS_INPUT,
                    "%s is not a partitioned disk image, raw or qcow2\nDecompress it, or convert "
                    "it with qemu-img.",
                    disk->name);
    disk->root.fd = open(disk->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (disk->root.fd < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", disk->path);
    log_progress("copy", "%s", disk->name);
    return disk_run(disk,
                    TEXTS("qemu-img", "convert", "-f", is_qcow2(fd) ? "qcow2" : "raw", "-O", "raw",
                          absolute, DISK_PATH),
                    NULL);
}

static int find_root(struct disk *disk)
{
    struct partitions partitions;
    off_t last = 0;

    TRY(partitions_read(disk->arena, disk->root.fd, disk->name, &partitions));
    list_each (partition, &partitions) {
        last = partition->content.offset > last ? partition->content.offset : last;
        if (disk->root_number == 0 && ext4_has(partition->content, "etc/os-release")) {
            disk->root = partition->content;
            disk->root_number = partition->number;
        }
    }
    if (disk->root_number == 0)
        return fail(STATUS_TARGET,
                    "%s has no ext4 partition with an /etc/os-release\n"
                    "For XFS, Btrfs or LVM, run `nvbuild --from-root /` in the image, as images/ "
                    "shows for Packer.",
                    disk->name);
    disk->root_is_last = disk->root.offset == last;
    return 0;
}

static int note_entry(void *context, int parent_fd, const char *path, const struct stat *info)
{
    struct disk *disk = context;

    (void)parent_fd;
    list_add(disk->arena, &disk->unpacked,
             (struct unpacked_entry){arena_strdup(disk->arena, path), info->st_ino, info->st_mtim,
                                     S_ISDIR(info->st_mode), false});
    return 0;
}

int disk_open(struct arena *arena, const char *original, const char *directory,
              extract_filter *wanted, struct disk *disk)
{
    *disk = (struct disk){.arena = arena,
                          .name = original,
                          .directory = directory,
                          .path = path_join(arena, directory, "disk.raw"),
                          .root = {.fd = -1},
                          .tree = path_join(arena, directory, "tree")};
    TRY(disk_check_tools(arena));
    TRY(copy_original(disk));
    TRY(find_root(disk));
    TRY(disk_check(disk));
    TRY(make_directories(disk->tree, 0755));
    autoclose int tree_fd = TRY(tree_open_root(disk->tree));
    log_progress("unpack", "%s", original);
    TRY(extract_ext4(disk->root, original, tree_fd, wanted));
    return tree_walk(tree_fd, note_entry, disk);
}

void disk_close(struct disk *disk)
{
    close_fd(&disk->root.fd);
}

/* Growing a disk whose root is its last partition. */

enum {
    MEBIBYTE = 1 << 20
};

static const char *root_for_qemu(const struct disk *disk)
{
    return arena_printf(
        disk->arena, "driver=raw,offset=%lld,size=%lld,file.driver=file,file.filename=" DISK_PATH,
        (long long)disk->root.offset, (long long)disk->root.size);
}

/* In a file of its own: given an offset, resize2fs would cut the disk to the file system's size. */
static int grow_file_system(struct disk *disk, int64_t size)
{
    const char *loose = path_join(disk->arena, disk->directory, "root.ext4");

    TRY(disk_run(
        disk, TEXTS("qemu-img", "convert", "--image-opts", root_for_qemu(disk), "-O", "raw", loose),
        NULL));
    disk->root.size = size;
    if (truncate(loose, size) < 0)
        return fail(STATUS_OTHER, "cannot enlarge %s: %m", loose);
    TRY(disk_run(disk, TEXTS("resize2fs", "-f", loose), NULL));
    TRY(disk_run(disk,
                 TEXTS("qemu-img", "convert", "-n", "-f", "raw", loose, "--target-image-opts",
                       root_for_qemu(disk)),
                 NULL));
    unlink(loose);
    return 0;
}

/* For disk_save(): makes the disk this large, and its root fill it. */
static int disk_grow(struct disk *disk, int64_t size)
{
    /* The last mebibyte is for a GPT's second copy. */
    const int64_t root_size = (size - MEBIBYTE - disk->root.offset) / MEBIBYTE * MEBIBYTE;

    if (!disk->root_is_last)
        return fail(STATUS_TARGET,
                    "%s must grow to %s, and its root is not its last partition\nEnlarge its root "
                    "with virt-resize.",
                    disk->name, size_text(size).text);
    log_progress("grow", "to %s", size_text(size).text);
    if (ftruncate(disk->root.fd, size) < 0)
        return fail(STATUS_OTHER, "cannot enlarge %s: %m", disk->path);
    /* Writing the table unchanged moves that copy to the new end. */
    const char *number = arena_printf(disk->arena, "%d", disk->root_number);
    const char *const changes[] = {
        ",\n", arena_printf(disk->arena, ",%lldKiB\n", (long long)root_size / 1024)};
    for (size_t i = 0; i < (root_size > disk->root.size ? 2 : 1); i++)
        TRY(disk_run(
            disk,
            TEXTS("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", "-N", number, DISK_PATH),
            changes[i]));
    return root_size > disk->root.size ? grow_file_system(disk, root_size) : 0;
}

/* Writing the changes in an unpacked root back to its disk. */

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
    autoclose int tree_fd = TRY(tree_open_root(disk->tree));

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
