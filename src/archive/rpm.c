#include "archive/packages.h"

#include <endian.h>

#include "archive/reader.h"
#include "archive/writer.h"

#define STRIPPED_MAGIC "07070X"

bool rpm_is_stripped(int fd)
{
    autoreader struct reader reader = {0};
    char magic[sizeof(STRIPPED_MAGIC)] = "";

    return reader_open_fd(&reader, READER_RPM_PAYLOAD, "a package", fd, 0) == 0 &&
           reader_next(&reader) > 0 && reader_read(&reader, magic, sizeof(magic) - 1) > 0 &&
           text_equal(magic, STRIPPED_MAGIC);
}

int rpm_to_tar(int fd, const char *name)
{
    autoarena struct arena arena = {0};
    autoclose int tar_fd = TRY(file_temporary());
    const char *program = NULL;

    lseek(fd, 0, SEEK_SET);
    int result = program_require(&arena, "rpm2archive", "rpm", &program);
    if (result == 0)
        result = process_expect_of(&arena,
                                   (struct process){.argv = TEXTS(program, "--nocompression", "-"),
                                                    .input_fd = fd,
                                                    .output_fd = tar_fd},
                                   NULL);
    if (result < 0)
        error_set("cannot unpack %s, which is in rpm's format 6: %s", name, error_text());
    return result < 0 ? result : take_fd(&tar_fd);
}

/*
 * Writing an rpm package of format 4, and reading such a package's header back. rpmbuild is not
 * used, as its output depends on its version and the host's macros, and rpm acts on a header's
 * every tag, so `verify` must see them all.
 */

#define LEAD_MAGIC "\xed\xab\xee\xdb"
#define HEADER_MAGIC "\x8e\xad\xe8\x01\0\0\0"

enum {
    LEAD_SIZE = 96,
    ENTRY_SIZE = 16,
    TAG_LIMIT = 256,
    HEADER_LIMIT = 16 << 20,
    ALGORITHM_SHA256 = 8,
    FLAG_LICENSE = 1 << 7
};

enum tag_type {
    TYPE_INT16 = 3,
    TYPE_INT32 = 4,
    TYPE_STRING = 6,
    TYPE_BINARY = 7,
    TYPE_STRINGS = 8,
    TYPE_PROSE = 9,
};

/* The numbers are those of rpm's rpmtag.h. */
enum {
    TAG_SIGNATURE_REGION = 62,
    TAG_REGION = 63,
    TAG_HEADER_SHA256 = 273,
    TAG_SIGNED_SIZE = 1000,
    TAG_SIZE = 1009,
    TAG_FILE_SIZES = 1028,
    TAG_FILE_MODES = 1030,
    TAG_FILE_RDEVS = 1033,
    TAG_FILE_TIMES = 1034,
    TAG_FILE_DIGESTS = 1035,
    TAG_FILE_TARGETS = 1036,
    TAG_FILE_FLAGS = 1037,
    TAG_FILE_USERS = 1039,
    TAG_FILE_GROUPS = 1040,
    TAG_FILE_VERIFY_FLAGS = 1045,
    TAG_FILE_DEVICES = 1095,
    TAG_FILE_INODES = 1096,
    TAG_FILE_LANGUAGES = 1097,
    TAG_DIRECTORY_INDEXES = 1116,
    TAG_FILE_NAMES = 1117,
    TAG_DIRECTORIES = 1118,
    TAG_PAYLOAD_FORMAT = 1124,
    TAG_PAYLOAD_COMPRESSOR = 1125,
    TAG_FILE_ALGORITHM = 5011,
    TAG_PAYLOAD_DIGEST = 5092,
    TAG_PAYLOAD_ALGORITHM = 5093,
};

static struct rpm_tag *find_tag(const struct rpm_header *header, uint32_t number)
{
    return list_find(tag, &header->tags, tag->number == number);
}

static void append(struct rpm_header *header, uint32_t number, enum tag_type type, const void *data,
                   size_t size)
{
    if (!find_tag(header, number))
        list_add(header->arena, &header->tags, (struct rpm_tag){.number = number, .type = type});
    struct rpm_tag *tag = find_tag(header, number);
    for (size_t i = 0; i < size; i++) {
        tag->data = list_grow(header->arena, tag->data, tag->size, &tag->capacity, 1);
        tag->data[tag->size++] = ((const char *)data)[i];
    }
    tag->count++;
}

void rpm_add_text(struct rpm_header *header, uint32_t number, const char *text)
{
    append(header, number, TYPE_STRING, text, strlen(text) + 1);
}

void rpm_add_prose(struct rpm_header *header, uint32_t number, const char *text)
{
    append(header, number, TYPE_PROSE, text, strlen(text) + 1);
}

void rpm_add_listed(struct rpm_header *header, uint32_t number, const char *text)
{
    append(header, number, TYPE_STRINGS, text, strlen(text) + 1);
}

void rpm_add_number(struct rpm_header *header, uint32_t number, uint32_t value)
{
    append(header, number, TYPE_INT32, &(uint32_t){htobe32(value)}, sizeof(value));
}

static void add_short(struct rpm_header *header, uint32_t number, uint16_t value)
{
    append(header, number, TYPE_INT16, &(uint16_t){htobe16(value)}, sizeof(value));
}

static void add_file(struct rpm_header *header, const struct rpm_file *file, uint32_t inode,
                     struct strings *directories)
{
    const char *directory =
        arena_printf(header->arena, "/%.*s", (int)(path_name(file->path) - file->path), file->path);

    if (!strings_contain(directories, directory)) {
        list_add(header->arena, directories, directory);
        rpm_add_listed(header, TAG_DIRECTORIES, directory);
    }
    rpm_add_number(header, TAG_DIRECTORY_INDEXES,
                   (uint32_t)name_index(directories->items, directory));
    rpm_add_listed(header, TAG_FILE_NAMES, path_name(file->path));
    rpm_add_number(header, TAG_FILE_SIZES,
                   (uint32_t)(S_ISREG(file->mode) ? (size_t)file->size : strlen(file->target)));
    add_short(header, TAG_FILE_MODES, (uint16_t)file->mode);
    add_short(header, TAG_FILE_RDEVS, 0);
    rpm_add_number(header, TAG_FILE_TIMES, FIXED_TIME);
    rpm_add_listed(header, TAG_FILE_DIGESTS, file->sha256);
    rpm_add_listed(header, TAG_FILE_TARGETS, file->target);
    rpm_add_number(header, TAG_FILE_FLAGS,
                   S_ISREG(file->mode) && strstr(file->path, "/licenses/") ? FLAG_LICENSE : 0);
    rpm_add_listed(header, TAG_FILE_USERS, "root");
    rpm_add_listed(header, TAG_FILE_GROUPS, "root");
    rpm_add_number(header, TAG_FILE_VERIFY_FLAGS, UINT32_MAX);
    rpm_add_number(header, TAG_FILE_DEVICES, 1);
    rpm_add_number(header, TAG_FILE_INODES, inode);
    rpm_add_listed(header, TAG_FILE_LANGUAGES, "");
}

/* Released packages are verified against this, so what it makes must never change. */
static struct rpm_header content_tags(struct arena *arena, const struct rpm_files *files,
                                      const char *payload_sha256)
{
    struct rpm_header header = {.arena = arena};
    struct strings directories = {0};
    int64_t size = 0;

    list_each (file, files) {
        add_file(&header, file, (uint32_t)(file - files->items + 1), &directories);
        size += S_ISREG(file->mode) ? file->size : 0;
    }
    rpm_add_number(&header, TAG_SIZE, size > UINT32_MAX ? UINT32_MAX : (uint32_t)size);
    rpm_add_number(&header, TAG_FILE_ALGORITHM, ALGORITHM_SHA256);
    rpm_add_text(&header, TAG_PAYLOAD_FORMAT, "cpio");
    rpm_add_text(&header, TAG_PAYLOAD_COMPRESSOR, "zstd");
    rpm_add_listed(&header, TAG_PAYLOAD_DIGEST, payload_sha256);
    rpm_add_number(&header, TAG_PAYLOAD_ALGORITHM, ALGORITHM_SHA256);
    return header;
}

static int compare_tags(const void *a, const void *b)
{
    const uint32_t first = ((const struct rpm_tag *)a)->number,
                   second = ((const struct rpm_tag *)b)->number;

    return (first > second) - (first < second);
}

static size_t width_of(uint32_t type)
{
    return type == TYPE_INT32 ? 4 : type == TYPE_INT16 ? 2 : 1;
}

static void put_entry(struct buffer *to, uint32_t number, uint32_t type, size_t offset,
                      size_t count)
{
    const uint32_t words[] = {htobe32(number), htobe32(type), htobe32((uint32_t)offset),
                              htobe32((uint32_t)count)};

    buffer_append(to, words, sizeof(words));
}

/* The region's entry comes first, and its data last: an entry that leads back to the start. */
static void serialize(struct rpm_header header, uint32_t region, struct buffer *ret)
{
    const size_t count = header.tags.count + 1;
    autobuffer struct buffer index = {0};
    autobuffer struct buffer data = {0};

    list_sort(&header.tags, compare_tags);
    list_each (tag, &header.tags) {
        buffer_append(&data, "\0\0\0", -data.size % width_of(tag->type));
        put_entry(&index, tag->number, tag->type, data.size, tag->count);
        buffer_append(&data, tag->data, tag->size);
    }
    const uint32_t sizes[] = {htobe32((uint32_t)count), htobe32((uint32_t)data.size + ENTRY_SIZE)};
    buffer_append(ret, HEADER_MAGIC, sizeof(HEADER_MAGIC));
    buffer_append(ret, sizes, sizeof(sizes));
    put_entry(ret, region, TYPE_BINARY, data.size, ENTRY_SIZE);
    buffer_append(ret, buffer_text(&index), index.size);
    buffer_append(ret, buffer_text(&data), data.size);
    put_entry(ret, region, TYPE_BINARY, -(count * ENTRY_SIZE), ENTRY_SIZE);
}

static struct rpm_header control_tags(const struct rpm_header *header)
{
    struct rpm_header control = {.arena = header->arena};
    struct rpm_files any = {0};

    list_add(header->arena, &any, (struct rpm_file){"a", 0, 0, "", ""});
    const struct rpm_header content = content_tags(header->arena, &any, "");
    list_each (tag, &header->tags)
        if (!find_tag(&content, tag->number))
            list_add(header->arena, &control.tags, *tag);
    return control;
}

struct hash rpm_control_hash(const struct rpm_header *header)
{
    autobuffer struct buffer bytes = {0};

    serialize(control_tags(header), TAG_REGION, &bytes);
    return sha256_of(bytes.data, bytes.size);
}

static int make_header(const struct rpm_header *control, const struct rpm_files *files,
                       struct extent payload, const char *name, struct buffer *ret)
{
    autodigest struct digest digest = {0};

    digest_start(&digest);
    TRY(digest_add_file(&digest, payload.fd, name, payload.offset));
    struct rpm_header header = content_tags(control->arena, files, digest_result(&digest).hex);
    list_append(header.arena, &header.tags, &control->tags);
    serialize(header, TAG_REGION, ret);
    return 0;
}

/* Of the lead, rpm reads only the magic, the format, "binary", "Linux" and the signature's kind. */
static void put_lead(const char *label, struct buffer *to)
{
    char lead[LEAD_SIZE] = LEAD_MAGIC "\3";

    memcpy(lead + 10, label, strnlen(label, 65));
    lead[77] = 1;
    lead[79] = 5;
    buffer_append(to, lead, sizeof(lead));
}

int rpm_write(const struct rpm_header *control, const struct rpm_files *files, int payload_fd,
              const char *label, int fd, const char *name)
{
    const struct extent payload = extent_of_file(payload_fd);
    struct rpm_header signature = {.arena = control->arena};
    autobuffer struct buffer header = {0};
    autobuffer struct buffer start = {0};

    TRY(make_header(control, files, payload, name, &header));
    if (payload.size > INT32_MAX - (int64_t)header.size)
        return fail(STATUS_INPUT, "%s would be larger than the limit of 2 GB", name);
    rpm_add_text(&signature, TAG_HEADER_SHA256, sha256_of(header.data, header.size).hex);
    rpm_add_number(&signature, TAG_SIGNED_SIZE, (uint32_t)((int64_t)header.size + payload.size));
    put_lead(label, &start);
    serialize(signature, TAG_SIGNATURE_REGION, &start);
    buffer_append(&start, "\0\0\0\0\0\0\0", -start.size % 8);
    TRY(fd_write_all(fd, name, start.data, start.size));
    TRY(fd_write_all(fd, name, header.data, header.size));
    return extent_copy(payload, name, fd);
}

bool rpm_detect(int fd)
{
    return fd_has_magic(fd, 0, LEAD_MAGIC);
}

/* Returns the number of its entries. */
static int find_header(int fd, off_t offset, const char *name, struct extent *ret)
{
    uint32_t start[4];

    if (pread(fd, start, sizeof(start), offset) != sizeof(start) ||
        memcmp(start, HEADER_MAGIC, sizeof(HEADER_MAGIC)) != 0 || be32toh(start[2]) > TAG_LIMIT ||
        be32toh(start[3]) > HEADER_LIMIT)
        return fail_foreign(name);
    *ret = (struct extent){fd, offset,
                           ((int64_t)be32toh(start[2]) + 1) * ENTRY_SIZE + be32toh(start[3])};
    return (int)be32toh(start[2]);
}

/* Its size, if it lies within the data. */
static bool measure_tag(struct rpm_tag *tag, size_t room)
{
    if (tag->type != TYPE_STRING && tag->type < TYPE_STRINGS) {
        tag->size = tag->count * width_of(tag->type);
        return tag->size <= room;
    }
    for (uint32_t i = 0; i < tag->count && tag->size <= room; i++)
        tag->size += strnlen(tag->data + tag->size, room - tag->size) + 1;
    return tag->size <= room;
}

int rpm_read(struct arena *arena, int fd, const char *name, struct rpm_package *ret)
{
    struct extent signature, stored = {0};

    TRY(find_header(fd, LEAD_SIZE, name, &signature));
    const int count = TRY(find_header(fd, (LEAD_SIZE + signature.size + 7) / 8 * 8, name, &stored));
    char *bytes = arena_alloc(arena, (size_t)stored.size);
    TRY(extent_read(stored, name, 0, bytes, (size_t)stored.size));
    const size_t start = ((size_t)count + 1) * ENTRY_SIZE, room = (size_t)stored.size - start;
    const off_t end = stored.offset + stored.size;
    size_t total = 0;
    *ret = (struct rpm_package){{.arena = arena}, stored, {fd, end, extent_of_file(fd).size - end}};
    for (size_t entry = 2 * (size_t)ENTRY_SIZE; entry < start; entry += ENTRY_SIZE) {
        uint32_t words[4];
        memcpy(words, bytes + entry, sizeof(words));
        const size_t offset = be32toh(words[2]);
        if (offset > room)
            return fail_foreign(name);
        struct rpm_tag tag = {
            be32toh(words[0]), be32toh(words[1]), be32toh(words[3]), bytes + start + offset, 0, 0};
        if (!measure_tag(&tag, room - offset) || (total += tag.size) > room)
            return fail_foreign(name);
        list_add(arena, &ret->header.tags, tag);
    }
    return 0;
}

int rpm_describes(const struct rpm_package *package, const struct rpm_files *files,
                  const char *name)
{
    const struct rpm_header control = control_tags(&package->header);
    const size_t size = (size_t)package->stored_header.size;
    char *stored = arena_alloc(control.arena, size);
    autobuffer struct buffer own = {0};

    TRY(extent_read(package->stored_header, name, 0, stored, size));
    TRY(make_header(&control, files, package->payload, name, &own));
    return own.size == size && memcmp(own.data, stored, size) == 0;
}
