#include "image/disk.h"

#include "disk/disk.h"

enum {
    MBR_SIGNATURE_OFFSET = 510,
    MEBIBYTE = 1 << 20,
    BLOCK = 4096,
    MARGIN = 128 << 20 /* for the file system's own tables, and for a first boot */
};

static const char *const programs[][2] = {
    {"qemu-img", "qemu-utils"},
    {"sfdisk", "fdisk"},
    {"e2fsck", "e2fsprogs"},
    {"resize2fs", "e2fsprogs"},
};

static bool is_qcow2(int fd)
{
    return fd_has_magic(fd, 0, "QFI\xfb");
}

bool disk_detect(const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    autoarena struct arena arena = {0};
    struct partitions partitions;

    if (fd < 0 || is_qcow2(fd))
        return fd >= 0;
    if (!gpt_detect(fd))
        return fd_has_magic(fd, MBR_SIGNATURE_OFFSET, "\x55\xaa") && !fd_has_magic(fd, 0, "hsqs") &&
               !fd_has_magic(fd, 0, "\x28\xb5\x2f\xfd");
    return partitions_read(&arena, fd, path, &partitions) == 0 && partitions.count > 0 &&
           !fd_has_magic(fd, partitions.items[0].content.offset, "hsqs");
}

int disk_check_tools(struct arena *arena)
{
    for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
        TRY(program_require(arena, programs[i][0], programs[i][1], NULL));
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
    autoclose int fd = TRY(file_open(disk->name));
    autofree char *absolute = realpath(disk->name, NULL);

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
        last = MAX(last, partition->content.offset);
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
    return tree_scan(arena, tree_fd, &disk->unpacked);
}

void disk_close(struct disk *disk)
{
    close_fd(&disk->root.fd);
}

/* Growing a disk whose root is its last partition. */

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

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct tree_entry *)a)->path, ((const struct tree_entry *)b)->path);
}

/* Whether the sorted list has the same directory, or the same file with the same content. */
static bool has_unchanged(const struct tree_entries *sorted, const struct tree_entry *entry)
{
    const struct tree_entry *other =
        sorted->count > 0
            ? bsearch(entry, sorted->items, sorted->count, sizeof(*entry), compare_entries)
            : NULL;

    if (!other || S_ISDIR(other->info.st_mode) != S_ISDIR(entry->info.st_mode))
        return false;
    return S_ISDIR(entry->info.st_mode) ||
           (other->info.st_ino == entry->info.st_ino &&
            other->info.st_mtim.tv_sec == entry->info.st_mtim.tv_sec &&
            other->info.st_mtim.tv_nsec == entry->info.st_mtim.tv_nsec);
}

/* Of a new file that has several names; NULL if this one is the first. */
static const char *first_name(const struct tree_entries *added, const struct tree_entry *entry)
{
    if (!S_ISREG(entry->info.st_mode) || entry->info.st_nlink < 2)
        return NULL;
    const struct tree_entry *first =
        list_find(other, added, other->info.st_ino == entry->info.st_ino);
    return first && first != entry ? first->path : NULL;
}

static int add_entry(struct arena *arena, const struct ext4_editor *editor, int tree_fd,
                     const struct tree_entry *entry, const char *first)
{
    const char *target = tree_link(arena, tree_fd, entry->path);

    if (S_ISDIR(entry->info.st_mode))
        return ext4_add_directory(editor, entry->path);
    if (target)
        return ext4_add_link(editor, entry->path, target);
    if (first)
        return ext4_add_hard_link(editor, entry->path, first);
    autoclose int fd = TRY(tree_open_file(tree_fd, entry->path, O_RDONLY));
    return ext4_add_file(editor, entry->path, fd);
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
    scoped(ext4_edit_release) struct ext4_editor editor = {0};
    autoclose int tree_fd = TRY(tree_open_root(disk->tree));
    struct tree_entries gone = {0}, added;
    int64_t bytes = 0;

    TRY(tree_scan(disk->arena, tree_fd, &added));
    list_sort(&added, compare_entries);
    list_sort(&disk->unpacked, compare_entries);
    list_append(disk->arena, &gone, &disk->unpacked);
    list_keep(entry, &gone, !has_unchanged(&added, entry));
    list_keep(entry, &added, !has_unchanged(&disk->unpacked, entry));
    list_each (entry, &added)
        bytes += (first_name(&added, entry) ? 0 : entry->info.st_size) + BLOCK;
    TRY(make_room(disk, bytes, size));
    log_progress("write", "%s into the copy of %s", size_text(bytes).text, disk->name);
    TRY(ext4_edit_open(disk->root, disk->name, &editor));
    /* What was replaced goes too. Backward, so that a directory is empty by its turn. */
    for (size_t i = gone.count; i-- > 0;)
        TRY(ext4_remove(&editor, gone.items[i].path));
    list_each (entry, &added)
        TRY(add_entry(disk->arena, &editor, tree_fd, entry, first_name(&added, entry)));
    TRY(ext4_edit_finish(&editor));
    return disk_check(disk);
}
