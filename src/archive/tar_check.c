#include "archive/reader.h"

#include <libdeflate.h>
#include <tar.h>

#include "archive/writer.h"

#define EXTENDED_TYPE 'x'

enum {
    END_BLOCK_LIMIT = 64 /* two end a tar, and writers pad that to a multiple of 20 */
};

/* POSIX's ustar header. */
struct header {
    char name[100], mode[8], uid[8], gid[8], size[12], time[12], checksum[8], type, target[100];
    char magic[8], user[32], group[32], major[8], minor[8], prefix[155], unused[12];
};

static bool is_zero(const char *data, size_t size)
{
    return size == 0 || (data[0] == '\0' && memcmp(data, data + 1, size - 1) == 0);
}

/* -1 unless it is plain octal. Readers disagree about every other form. */
static int64_t read_number(const char *field, size_t size)
{
    int64_t number = 0;
    size_t i = 0;

    for (; i < size && field[i] >= '0' && field[i] <= '7'; i++)
        number = number * 8 + (field[i] - '0');
    if (i == size)
        return -1;
    for (; i < size; i++)
        if (field[i] != '\0' && field[i] != ' ')
            return -1;
    return number;
}

#define NUMBER(field) read_number(field, sizeof(field))

static const char *check_fields(const struct header *header)
{
    static const char root[sizeof(header->user)] = "root";

    if (memcmp(header->magic, TMAGIC "\0" TVERSION, sizeof(header->magic)) != 0 ||
        NUMBER(header->mode) < 0 || NUMBER(header->mode) > 07777 || NUMBER(header->size) < 0 ||
        NUMBER(header->checksum) < 0 || NUMBER(header->major) != 0 || NUMBER(header->minor) != 0 ||
        !is_zero(header->unused, sizeof(header->unused)))
        return "its header is of another form";
    if (NUMBER(header->uid) != 0 || NUMBER(header->gid) != 0 ||
        memcmp(header->user, root, sizeof(root)) != 0 ||
        memcmp(header->group, root, sizeof(root)) != 0)
        return "it does not belong to root";
    return NUMBER(header->time) == FIXED_TIME ? NULL : "it has another time";
}

/* Each record is "LENGTH KEY=VALUE\n". Only a long or non-ASCII name needs any. */
static const char *read_records(struct tar_check *check, const char **ret_path)
{
    char *record = check->records;
    const char *end = record + check->records_size;
    bool has_target = false;

    while (record < end) {
        char *rest = record;
        const size_t length = *record >= '1' && *record <= '9' ? strtoul(record, &rest, 10) : 0;
        if (length == 0 || length > (size_t)(end - record) || *rest != ' ' ||
            memchr(record, '\0', length) || record[length - 1] != '\n')
            return "its extended header is malformed";
        record[length - 1] = '\0';
        const char *path = after_prefix(rest, " path="), *target = after_prefix(rest, " linkpath=");
        if (path && !*ret_path)
            *ret_path = path;
        else if (target && *target && !has_target)
            has_target = true;
        else if (!text_equal(rest, " hdrcharset=BINARY"))
            return "it has an extended attribute, an ACL or another addition";
        record += length;
    }
    return NULL;
}

static const char *check_entry(struct tar_check *check, const struct header *header)
{
    char path[TAR_NAME_LIMIT];
    const char *long_path = NULL, *flaw = read_records(check, &long_path);
    const int length = long_path
                           ? snprintf(path, sizeof(path), "%s", long_path)
                           : snprintf(path, sizeof(path), "%.*s%s%.*s", (int)sizeof(header->prefix),
                                      header->prefix, *header->prefix ? "/" : "",
                                      (int)sizeof(header->name), header->name);
    const bool has_slash = ends_with(path, "/");

    path[strlen(path) - has_slash] = '\0';
    const bool is_sorted = check->starts_again || strcmp(check->path, path) < 0;
    check->starts_again = !check->has_files && ends_with(path, "/manifest.json");
    check->has_files |= header->type != DIRTYPE;
    memcpy(check->path, path, sizeof(path));
    check->records_size = 0;
    if (flaw)
        return flaw;
    if (length >= TAR_NAME_LIMIT || !path_is_plain(path) || has_slash != (header->type == DIRTYPE))
        return "its name is of another form";
    if (header->type != REGTYPE &&
        ((header->type != DIRTYPE && header->type != SYMTYPE) || NUMBER(header->size) != 0))
        return "it is no plain file, directory or symbolic link";
    if (header->type == SYMTYPE ? NUMBER(header->mode) != 0777 : *header->target != '\0')
        return "its header is of another form";
    return is_sorted ? check_fields(header) : "it is out of order";
}

static const char *take_header(struct tar_check *check)
{
    struct header header;

    memcpy(&header, check->block, sizeof(header));
    check->content_left = NUMBER(header.size);
    check->in_records = header.type == EXTENDED_TYPE;
    if (!check->in_records)
        return check_entry(check, &header);
    if (check->records_size > 0 || check->content_left < 1 ||
        check->content_left > TAR_RECORDS_LIMIT)
        return "a malformed extended header follows it";
    return check_fields(&header) ? "an extended header of another form follows it" : NULL;
}

static const char *take_block(struct tar_check *check)
{
    const size_t used = (size_t)MIN(check->content_left, TAR_BLOCK);

    if (used == 0 && is_zero(check->block, TAR_BLOCK))
        return ++check->end_blocks > END_BLOCK_LIMIT ? "data follows the archive's end" : NULL;
    if (used == 0)
        return check->end_blocks > 0 ? "data follows the archive's end" : take_header(check);
    if (check->in_records) {
        memcpy(check->records + check->records_size, check->block, used);
        check->records_size += used;
        check->records[check->records_size] = '\0';
    }
    check->content_left -= (int64_t)used;
    return is_zero(check->block + used, TAR_BLOCK - used) ? NULL : "data follows its content";
}

void tar_check_add(struct tar_check *check, const void *data, size_t size)
{
    const char *next = data;

    check->size += (int64_t)size;
    if (check->layer && size > 0) {
        digest_add(check->layer, data, size);
        check->crc = libdeflate_crc32(check->crc, data, size);
    }
    while (size > 0 && !check->flaw) {
        /* Whole blocks of a file's content say nothing. */
        if (check->filled == 0 && !check->in_records) {
            const size_t passed = MIN(size, (size_t)check->content_left) / TAR_BLOCK * TAR_BLOCK;
            check->content_left -= (int64_t)passed;
            next += passed;
            size -= passed;
            if (size == 0)
                break;
        }
        const size_t count = MIN(size, TAR_BLOCK - check->filled);
        memcpy(check->block + check->filled, next, count);
        next += count;
        size -= count;
        check->filled = (check->filled + count) % TAR_BLOCK;
        if (check->filled == 0)
            check->flaw = take_block(check);
    }
}

/*
 * Where the zstd frame at this offset ends (RFC 8878), or -1. libzstd tells this only of a
 * frame in memory, and an artifact may be larger than all else that a build holds.
 */
static int64_t zstd_frame_end(int fd, off_t at)
{
    enum {
        SINGLE_SEGMENT = 0x20,
        HAS_CHECKSUM = 0x04,
        LAST_BLOCK = 1,
        REPEATED_BYTE = 1
    };
    static const int dictionary_sizes[] = {0, 1, 2, 4}, length_sizes[] = {0, 2, 4, 8};
    unsigned char start[5], block[3] = {0};

    if (pread(fd, start, sizeof(start), at) != sizeof(start) ||
        memcmp(start, "\x28\xb5\x2f\xfd", 4) != 0)
        return -1;
    const unsigned char flags = start[4];
    /* A single segment has no window size, and always has a length. */
    int64_t offset =
        at + (int64_t)sizeof(start) + dictionary_sizes[flags & 3] +
        (flags & SINGLE_SEGMENT ? MAX(length_sizes[flags >> 6], 1) : length_sizes[flags >> 6] + 1);
    while (!(block[0] & LAST_BLOCK)) {
        if (pread(fd, block, sizeof(block), offset) != sizeof(block))
            return -1;
        const int header = block[0] | block[1] << 8 | block[2] << 16;
        offset += (int64_t)sizeof(block) + ((header >> 1 & 3) == REPEATED_BYTE ? 1 : header >> 3);
    }
    return offset + (flags & HAS_CHECKSUM ? 4 : 0);
}

bool zstd_fills(struct extent extent)
{
    return zstd_frame_end(extent.fd, extent.offset) == extent.offset + extent.size;
}

/* libarchive does not check the checksum and the size that end a gzip stream. */
static bool is_one_stream(const struct tar_check *check, int fd, const struct mapping *file)
{
    const uint32_t trailer[] = {check->crc, (uint32_t)check->size};

    if (file->size <= sizeof(trailer))
        return false;
    if (!check->layer)
        return zstd_fills(extent_of_file(fd));
    return memcmp(file->data, "\x1f\x8b\x08\x00", 4) == 0 &&
           memcmp(file->data + file->size - sizeof(trailer), trailer, sizeof(trailer)) == 0;
}

int tar_check_finish(struct tar_check *check, int fd, const char *name, int64_t consumed)
{
    automapping struct mapping file = {0};

    if (check->flaw)
        return 0;
    TRY(mapping_open_whole(&file, fd, name));
    *check->path = '\0';
    if (check->end_blocks < 2 || check->filled > 0 || check->records_size > 0)
        check->flaw = "it does not end as a tar does";
    else if (consumed != (int64_t)file.size || !is_one_stream(check, fd, &file))
        check->flaw = check->layer ? "it is not one intact gzip stream with nothing after it"
                                   : "it is not one zstd stream with nothing after it";
    return 0;
}
