#include "archive/reader.h"

#include "archive/read_ahead.h"

static int fail_reading(const struct reader *reader)
{
    const char *reason = archive_error_string(reader->archive);

    TRY(interrupt_check());
    return fail(
        STATUS_INPUT,
        "%s is damaged or not an archive: %s\nCheck the name, and copy or download the file again.",
        reader->name, reason ?: "it ends too early");
}

static void prepare(struct reader *reader, enum reader_format format, const char *name)
{
    *reader = (struct reader){.archive = must_allocate(archive_read_new()),
                              .name = name,
                              .byte_limit = ARCHIVE_SIZE_LIMIT};
    archive_read_support_filter_gzip(reader->archive);
    archive_read_support_filter_bzip2(reader->archive);
    archive_read_support_filter_xz(reader->archive);
    archive_read_support_filter_zstd(reader->archive);
    if (format == READER_TAR) {
        archive_read_support_format_tar(reader->archive);
    } else if (format == READER_RPM) {
        archive_read_support_filter_rpm(reader->archive);
        archive_read_support_format_cpio(reader->archive);
    } else if (format == READER_RPM_PAYLOAD) {
        archive_read_support_filter_rpm(reader->archive);
        archive_read_support_format_raw(reader->archive);
    } else if (format == READER_AR) {
        archive_read_support_format_ar(reader->archive);
    } else {
        archive_read_support_format_raw(reader->archive);
        archive_read_support_format_empty(reader->archive);
    }
}

int reader_open_fd(struct reader *reader, enum reader_format format, const char *name, int fd,
                   off_t offset)
{
    prepare(reader, format, name);
    if (lseek(fd, offset, SEEK_SET) < 0)
        return fail(STATUS_OTHER, "cannot read %s: %m", name);
    return archive_read_open_fd(reader->archive, fd, IO_BLOCK_SIZE) < 0 ? fail_reading(reader) : 0;
}

int reader_open_stream(struct reader *reader, const char *name, int fd)
{
    TRY(reader_open_fd(reader, READER_STREAM, name, fd, 0));
    return reader_next(reader);
}

int reader_open_memory(struct reader *reader, enum reader_format format, const char *name,
                       const void *data, size_t size)
{
    prepare(reader, format, name);
    return archive_read_open_memory(reader->archive, data, size) < 0 ? fail_reading(reader) : 0;
}

static la_ssize_t read_outer(struct archive *inner, void *context, const void **block)
{
    const struct reader *outer = context;
    size_t size = 0;
    la_int64_t offset;

    if (outer->check) {
        const la_ssize_t count = read_ahead_next(outer->ahead, block);
        if (count > 0)
            tar_check_add(outer->check, *block, (size_t)count);
        if (count >= 0)
            return count;
    } else {
        const int result = archive_read_data_block(outer->archive, block, &size, &offset);
        if (result == ARCHIVE_OK || result == ARCHIVE_EOF)
            return result == ARCHIVE_EOF ? 0 : (la_ssize_t)size;
    }
    if (inner != outer->archive)
        archive_copy_error(inner, outer->archive);
    return ARCHIVE_FATAL;
}

int reader_open_nested(struct reader *reader, enum reader_format format, struct reader *outer)
{
    prepare(reader, format, outer->name);
    if (archive_read_open(reader->archive, outer, NULL, read_outer, NULL) < 0)
        return fail_reading(reader);
    return 0;
}

int reader_open_checked(struct reader *reader, struct reader *outer, struct tar_check *check)
{
    TRY(read_ahead_start(outer->archive, &outer->ahead));
    outer->check = check;
    return reader_open_nested(reader, READER_TAR, outer);
}

static void stop_reading_ahead(struct reader *reader)
{
    read_ahead_stop(reader->ahead);
    reader->ahead = NULL;
}

int reader_finish_check(struct reader *outer, int fd)
{
    const void *block;
    la_ssize_t count = 0;

    /* The second filter is the one that does nothing. */
    if (!outer->check->flaw && archive_filter_count(outer->archive) > 2) {
        *outer->check = (struct tar_check){.flaw = "it is compressed twice"};
        return 0;
    }
    while (!outer->check->flaw && (count = read_outer(outer->archive, outer, &block)) > 0) {
        TRY(interrupt_check());
        if (outer->check->size > outer->byte_limit)
            return fail_too_large(outer->name, outer->byte_limit);
    }
    if (count < 0)
        return fail_reading(outer);
    stop_reading_ahead(outer);
    return tar_check_finish(outer->check, fd, outer->name,
                            archive_filter_bytes(outer->archive, -1));
}

void reader_close(struct reader *reader)
{
    stop_reading_ahead(reader);
    if (reader->archive)
        archive_read_free(reader->archive);
    reader->archive = NULL;
}

const char *archive_path_clean(const char *name)
{
    while (starts_with(name, "./"))
        name += 2;
    return text_equal(name, ".") ? "" : name;
}

int reader_next(struct reader *reader)
{
    TRY(interrupt_check());
    int result = archive_read_next_header(reader->archive, &reader->entry);
    if (result == ARCHIVE_EOF)
        return 0;
    /* A name that the C locale cannot spell draws a warning, and comes through as its bytes. */
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
        return fail_reading(reader);
    if (++reader->entries > ARCHIVE_ENTRY_LIMIT)
        return fail(STATUS_INPUT, "%s has more than %d entries", reader->name, ARCHIVE_ENTRY_LIMIT);
    if (archive_entry_size(reader->entry) > reader->byte_limit - reader->bytes)
        return fail_too_large(reader->name, reader->byte_limit);
    const char *name = archive_entry_pathname(reader->entry);
    name = name ? archive_path_clean(name) : "/";
    size_t length = strlen(name);
    if (length > 1 && name[length - 1] == '/')
        length--;
    if (length < sizeof(reader->path_storage)) {
        memcpy(reader->path_storage, name, length);
        reader->path_storage[length] = '\0';
        reader->path = reader->path_storage;
        if (length == 0 || path_is_plain(reader->path))
            return 1;
    }
    return fail(STATUS_INPUT, "%s holds an entry with an unsafe name: %.200s", reader->name, name);
}

int reader_read(struct reader *reader, void *data, int size)
{
    TRY(interrupt_check());
    la_ssize_t count = archive_read_data(reader->archive, data, (size_t)size);
    if (count < 0)
        return fail_reading(reader);
    reader->bytes += count;
    return reader->bytes > reader->byte_limit ? fail_too_large(reader->name, reader->byte_limit)
                                              : (int)count;
}

int reader_copy(struct reader *reader, int fd, const char *destination)
{
    char block[IO_BLOCK_SIZE];
    int count;

    while ((count = reader_read(reader, block, IO_BLOCK_SIZE)) > 0)
        TRY(fd_write_all(fd, destination, block, (size_t)count));
    return count;
}

int reader_load(struct reader *reader, size_t limit, struct buffer *ret)
{
    char block[IO_BLOCK_SIZE];
    int count;

    while ((count = reader_read(reader, block, IO_BLOCK_SIZE)) > 0) {
        buffer_append(ret, block, (size_t)count);
        if (ret->size > limit)
            return fail_too_large(reader->name, (int64_t)limit);
    }
    return count;
}
