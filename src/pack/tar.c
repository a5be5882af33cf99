/* The tar format: a .tar.zst to unpack at the root of a system with a merged /usr. */
#include <archive.h>
#include <archive_entry.h>

#include "archive/compress.h"
#include "base/log.h"
#include "base/tree.h"
#include "pack/format.h"

/* 2000-01-01: fixed, and not 0, which makes tar(1) warn of an implausible time. */
enum {
    FIXED_TIME = 946684800,
    BLOCK_SIZE = 131072
};

DEFINE_SCOPED(struct archive, archive_write_free)
DEFINE_SCOPED(struct archive_entry, archive_entry_free)

static const char *module_folder(struct arena *arena, const struct lock *lock,
                                 const struct payload_entry *entry)
{
    /* With two flavors, the choice is the node's: depmod and udev must find neither. */
    if (text_equal(lock->modules, "both"))
        return arena_printf(arena, "usr/lib/nvbuild/modules/%s/%s", entry->kernel, entry->flavor);
    return arena_printf(arena, "%s/%s/updates/nvidia", lock->layout.modules, entry->kernel);
}

static const char *tar_place(struct arena *arena, const struct lock *lock,
                             const struct payload_entry *entry)
{
    const struct {
        const char *role, *folder;
    } folders[] = {
        {ROLE_FIRMWARE, lock->layout.firmware},
        {ROLE_LIBRARY, lock->layout.libraries},
        {ROLE_TOOL, "usr/bin"},
        {ROLE_AGENT, "usr/bin"},
        {ROLE_UNIT, "usr/lib"},
        {ROLE_NODE_DATA, NODE_DATA_FOLDER},
        {ROLE_DATA, "usr/share"},
        {ROLE_CONFIG, "etc"},
        /* Not usr/share/doc, which slim images delete; the license must stay with the files. */
        {ROLE_LICENSE, "usr/share/licenses/nvidia-driver"},
        {ROLE_GPU_TABLE, "usr/share/nvidia"},
        {ROLE_METADATA, METADATA_FOLDER},
    };

    for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
        if (text_equal(folders[i].role, entry->role))
            return path_join(arena, folders[i].folder, entry->name);
    return path_join(arena, module_folder(arena, lock, entry), entry->name);
}

struct sink {
    struct compressor *compressor;
    const char *name;
    int status;
};

static la_ssize_t write_block(struct archive *archive, void *context, const void *data, size_t size)
{
    struct sink *sink = context;

    (void)archive;
    if (sink->status == 0)
        sink->status = compressor_write(sink->compressor, data, size);
    return sink->status < 0 ? -1 : (la_ssize_t)size;
}

static int fail_writing(struct archive *archive, const struct sink *sink)
{
    TRY(sink->status);
    return fail(STATUS_OTHER, "cannot write %s: %s", sink->name, archive_error_string(archive));
}

static int write_entry(struct archive *archive, const struct sink *sink, int root_fd,
                       const struct placed_entry *placed)
{
    const struct payload_entry *entry = &placed->entry;
    scoped(archive_entry_free_scoped) struct archive_entry *header =
        must_allocate(archive_entry_new());
    autoclose int fd = -1;
    char block[BLOCK_SIZE];
    ssize_t count = 0;

    archive_entry_set_pathname(header, placed->path);
    archive_entry_set_filetype(header, entry->source   ? AE_IFREG
                                       : entry->target ? AE_IFLNK
                                                       : AE_IFDIR);
    archive_entry_set_perm(header, entry->mode);
    archive_entry_set_symlink(header, entry->target);
    archive_entry_set_mtime(header, FIXED_TIME, 0);
    archive_entry_set_uname(header, "root");
    archive_entry_set_gname(header, "root");
    if (entry->source) {
        fd = tree_open_file(root_fd, entry->source, O_RDONLY);
        TRY(fd);
        archive_entry_set_size(header, lseek(fd, 0, SEEK_END));
        lseek(fd, 0, SEEK_SET);
    }
    if (archive_write_header(archive, header) != ARCHIVE_OK)
        return fail_writing(archive, sink);
    while (fd >= 0 && (count = read(fd, block, sizeof(block))) > 0)
        if (archive_write_data(archive, block, (size_t)count) != count)
            return fail_writing(archive, sink);
    return count < 0 ? fail(STATUS_OTHER, "cannot read %s: %m", entry->source) : 0;
}

static int tar_write(const struct placed_tree *tree, int threads, int fd, const char *name)
{
    autocompressor struct compressor *compressor = NULL;
    TRY(compressor_open(compression_find("zstd"), fd, name, threads, &compressor));
    struct sink sink = {compressor, name, 0};
    scoped(archive_write_free_scoped) struct archive *archive = must_allocate(archive_write_new());

    archive_write_set_format_pax_restricted(archive);
    if (archive_write_open(archive, &sink, NULL, write_block, NULL) != ARCHIVE_OK)
        return fail_writing(archive, &sink);
    list_each (placed, &tree->entries) {
        log_progress("pack", "%s", placed->path);
        TRY(write_entry(archive, &sink, tree->root_fd, placed));
    }
    if (archive_write_close(archive) != ARCHIVE_OK)
        return fail_writing(archive, &sink);
    return compressor_finish(compressor);
}

const struct format tar_format = {"tar", ".tar.zst", tar_place, tar_write};
