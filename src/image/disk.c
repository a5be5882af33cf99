#include "image/disk.h"

#include "archive/disk.h"
#include "archive/partitions.h"
#include "base/log.h"
#include "base/process.h"
#include "base/tree.h"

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
    return partitions_read(&arena, fd, path, &partitions) == 0 && partitions.list.count > 0 &&
           !has_magic(fd, partitions.list.items[0].content.offset, "hsqs");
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
    autoclose int input_fd = file_in_memory(input, input ? strlen(input) : 0);

    TRY(input_fd);
    TRY(program_require(disk->arena, argv[0], argv[0], &argv[0]));
    return process_expect_of(
        disk->arena,
        (struct process){.argv = argv, .input_fd = input_fd, .extra_fd = disk->root.fd}, NULL);
}

int disk_check(const struct disk *disk)
{
    const char *root =
        arena_printf(disk->arena, DISK_PATH "?offset=%lld", (long long)disk->root.offset);
    const char *argv[] = {program_find(disk->arena, "e2fsck"), "-f", "-p", root, NULL};
    autobuffer struct buffer output = {0};
    int status = process_run(&(struct process){.argv = argv,
                                               .extra_fd = disk->root.fd,
                                               .on_line = collect_lines,
                                               .line_context = &output});

    TRY(status);
    /* 1 is for what it has repaired, such as a journal left by a hard stop. */
    if (status > 1)
        return fail(STATUS_INPUT, "the root file system of %s fails e2fsck\n%.1000s", disk->name,
                    buffer_text(&output));
    return 0;
}

int disk_convert(struct arena *arena, const char *path, const char *format, int to_fd)
{
    return disk_run(
        &(struct disk){.arena = arena, .root = {.fd = to_fd}},
        (const char *[]){"qemu-img", "convert", "-f", "raw", "-O", format, path, DISK_PATH, NULL},
        NULL);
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
                    (const char *[]){"qemu-img", "convert", "-f", is_qcow2(fd) ? "qcow2" : "raw",
                                     "-O", "raw", absolute, DISK_PATH, NULL},
                    NULL);
}

static int find_root(struct disk *disk)
{
    struct partitions partitions;
    off_t last = 0;

    TRY(partitions_read(disk->arena, disk->root.fd, disk->name, &partitions));
    list_each (partition, &partitions.list) {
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
    autoclose int tree_fd = tree_open_root(disk->tree);
    TRY(tree_fd);
    log_progress("unpack", "%s", original);
    TRY(extract_ext4(disk->root, original, tree_fd, wanted));
    return tree_walk(tree_fd, note_entry, disk);
}

void disk_close(struct disk *disk)
{
    close_fd(&disk->root.fd);
}
