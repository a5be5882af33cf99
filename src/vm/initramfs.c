/* The initramfs: busybox, the modules that mount the root, and the stand-in GPUs' module. */
#include "archive/reader.h"
#include "base/process.h"
#include "base/tree.h"
#include "builtin/builtin.h"
#include "vm/parts.h"

enum {
    FILE_LIMIT = 256 << 20
};

DEFINE_SCOPED(struct archive, archive_write_free)
DEFINE_SCOPED(struct archive_entry, archive_entry_free)

static int add_file(struct archive *archive, const char *name, const void *data, size_t size)
{
    scoped(archive_entry_free_scoped) struct archive_entry *header =
        must_allocate(archive_entry_new());

    archive_entry_set_pathname(header, name);
    archive_entry_set_mode(header, AE_IFREG | 0755);
    archive_entry_set_size(header, (la_int64_t)size);
    if (archive_write_header(archive, header) != ARCHIVE_OK ||
        archive_write_data(archive, data, size) < 0)
        return fail(STATUS_OTHER, "cannot write the initramfs: %s", archive_error_string(archive));
    return 0;
}

/* Decompressed, since busybox may not know the method. */
static int add_module(struct archive *archive, const char *name, const char *path)
{
    autoclose int fd = file_open(path);
    autoreader struct reader reader = {0};
    autobuffer struct buffer plain = {0};

    TRY(fd);
    TRY(reader_open_fd(&reader, READER_STREAM, path, fd, 0));
    TRY(reader_next(&reader));
    TRY(reader_load(&reader, FILE_LIMIT, &plain));
    return add_file(archive, name, plain.data, plain.size);
}

/* Numbered, so that the init script's glob loads them in order. */
static int add_root_modules(const struct vm_boot *boot, struct archive *archive)
{
    const char *argv[] = {boot->tools->modprobe,
                          "--config=/dev/null",
                          "--dirname",
                          boot_path(boot, ROOT_NAME),
                          "--set-version",
                          boot->kernel,
                          "--show-depends",
                          "--all",
                          "virtio_pci",
                          "virtio_blk",
                          "squashfs",
                          "overlay",
                          NULL};
    struct strings paths = {0};
    const char *output;

    TRY(process_expect(boot->arena, argv, &output));
    struct strings lines = text_split(boot->arena, output, "\n");
    list_each (line, &lines) {
        const char *path = after_prefix(*line, "insmod ");
        /* Options from this host's kernel command line may follow the path. */
        const char *name = path ? strstr(path_name(path), ".ko") : NULL;
        if (name)
            strings_add_once(
                boot->arena, &paths,
                arena_strndup(boot->arena, path, (size_t)(name - path) + strcspn(name, " ")));
    }
    for (size_t i = 0; i < paths.count; i++)
        TRY(add_module(archive, arena_printf(boot->arena, "module-%02zu.ko", i), paths.items[i]));
    return 0;
}

int initramfs_write(const struct vm_boot *boot, int root_fd, const struct buffer *stand_in)
{
    const struct builtin_file *init = builtin_find("builder/vm/init.sh");
    scoped(archive_write_free_scoped) struct archive *archive = must_allocate(archive_write_new());
    autobuffer struct buffer busybox = {0};

    TRY(tree_read(root_fd, "bin/busybox", FILE_LIMIT, &busybox));
    if (busybox.size == 0)
        return fail(
            STATUS_INPUT,
            "the guest has no /bin/busybox\nAdd a static one to the recipe's guest.packages.");
    archive_write_set_format_cpio_newc(archive);
    if (archive_write_open_filename(archive, boot_path(boot, INITRAMFS_NAME)) != ARCHIVE_OK)
        return fail(STATUS_OTHER, "cannot create the initramfs: %s", archive_error_string(archive));
    TRY(add_file(archive, "init", init->data, init->size));
    TRY(add_file(archive, "busybox", busybox.data, busybox.size));
    TRY(add_file(archive, "stand-in.ko", stand_in->data, stand_in->size));
    TRY(add_root_modules(boot, archive));
    if (archive_write_close(archive) != ARCHIVE_OK)
        return fail(STATUS_OTHER, "cannot write the initramfs: %s", archive_error_string(archive));
    return 0;
}
