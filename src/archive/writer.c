#include "archive/writer.h"

#include <archive_entry.h>

DEFINE_SCOPED(struct archive_entry, archive_entry_free)

static la_ssize_t write_block(struct archive *archive, void *context, const void *data, size_t size)
{
    struct writer *writer = context;

    (void)archive;
    if (writer->status == 0 && writer->plain)
        digest_add(writer->plain, data, size);
    if (writer->status == 0)
        writer->status = compressor_write(writer->compressor, data, size);
    return writer->status < 0 ? -1 : (la_ssize_t)size;
}

static int fail_writing(const struct writer *writer)
{
    TRY(writer->status);
    return fail(STATUS_OTHER, "cannot write %s: %s", writer->name,
                archive_error_string(writer->archive));
}

static int start(struct writer *writer, const char *compression, int fd, int threads)
{
    TRY(compressor_open(compression_find(compression), fd, writer->name, threads,
                        &writer->compressor));
    if (archive_write_open(writer->archive, writer, NULL, write_block, NULL) != ARCHIVE_OK)
        return fail_writing(writer);
    return 0;
}

int writer_open(struct writer *writer, const char *compression, int fd, const char *name,
                int threads)
{
    *writer = (struct writer){.archive = must_allocate(archive_write_new()), .name = name};
    archive_write_set_format_pax_restricted(writer->archive);
    archive_write_set_format_option(writer->archive, "pax", "xattrheader", "SCHILY");
    return start(writer, compression, fd, threads);
}

int writer_open_cpio(struct writer *writer, const char *compression, int fd, const char *name,
                     int threads)
{
    *writer = (struct writer){
        .archive = must_allocate(archive_write_new()), .name = name, .is_cpio = true};
    archive_write_set_format_cpio_newc(writer->archive);
    return start(writer, compression, fd, threads);
}

static int write_data(struct writer *writer, const void *data, size_t size)
{
    return archive_write_data(writer->archive, data, size) == (la_ssize_t)size
               ? 0
               : fail_writing(writer);
}

int writer_add(struct writer *writer, const struct writer_entry *entry)
{
    scoped(archive_entry_free_scoped) struct archive_entry *header =
        must_allocate(archive_entry_new());
    char block[IO_BLOCK_SIZE];

    snprintf(block, sizeof(block), "%s%s", writer->is_cpio ? "./" : "", entry->path);
    archive_entry_set_pathname(header, block);
    archive_entry_set_nlink(header, writer->is_cpio);
    archive_entry_set_mode(header, entry->mode);
    archive_entry_set_symlink(header, entry->target);
    archive_entry_set_mtime(header, FIXED_TIME, 0);
    archive_entry_set_uname(header, "root");
    archive_entry_set_gname(header, "root");
    archive_entry_set_size(header,
                           entry->text ? (int64_t)strlen(entry->text) : entry->content.size);
    if (entry->zero_xattr)
        archive_entry_xattr_add_entry(header, entry->zero_xattr, "0", 1);
    if (entry->selinux_label)
        archive_entry_xattr_add_entry(header, "security.selinux", entry->selinux_label,
                                      strlen(entry->selinux_label));
    /* A name that the C locale cannot spell draws a warning, and is stored as its bytes. */
    if (archive_write_header(writer->archive, header) < ARCHIVE_WARN)
        return fail_writing(writer);
    if (entry->text)
        return write_data(writer, entry->text, strlen(entry->text));
    for (off_t done = 0; done < entry->content.size; done += IO_BLOCK_SIZE) {
        size_t size = MIN(sizeof(block), (size_t)(entry->content.size - done));
        TRY(extent_read(entry->content, entry->path, done, block, size));
        TRY(write_data(writer, block, size));
    }
    return 0;
}

int writer_finish(struct writer *writer)
{
    if (archive_write_close(writer->archive) != ARCHIVE_OK)
        return fail_writing(writer);
    return compressor_finish(writer->compressor);
}

void writer_close(struct writer *writer)
{
    /* Freeing an unfinished archive flushes it, which must not replace the recorded failure. */
    writer->status = -STATUS_OTHER;
    if (writer->archive)
        archive_write_free(writer->archive);
    if (writer->compressor)
        compressor_free(writer->compressor);
    *writer = (struct writer){0};
}
