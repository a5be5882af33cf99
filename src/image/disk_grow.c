/* Growing a disk whose root is its last partition. */
#include "base/log.h"
#include "image/disk.h"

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

    TRY(disk_run(disk,
                 (const char *[]){"qemu-img", "convert", "--image-opts", root_for_qemu(disk), "-O",
                                  "raw", loose, NULL},
                 NULL));
    disk->root.size = size;
    if (truncate(loose, size) < 0)
        return fail(STATUS_OTHER, "cannot enlarge %s: %m", loose);
    TRY(disk_run(disk, (const char *[]){"resize2fs", "-f", loose, NULL}, NULL));
    TRY(disk_run(disk,
                 (const char *[]){"qemu-img", "convert", "-n", "-f", "raw", loose,
                                  "--target-image-opts", root_for_qemu(disk), NULL},
                 NULL));
    unlink(loose);
    return 0;
}

int disk_grow(struct disk *disk, int64_t size)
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
        TRY(disk_run(disk,
                     (const char *[]){"sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", "-N",
                                      number, DISK_PATH, NULL},
                     changes[i]));
    return root_size > disk->root.size ? grow_file_system(disk, root_size) : 0;
}
