#include "archive/packages.h"

#include "archive/reader.h"
#include "archive/writer.h"

#define MAGIC "!<arch>\n"
#define VERSION "2.0\n"

enum {
    HEADER_SIZE = 60,
    SIZE_OFFSET = 48,
};

static const char *const member_names[] = {"debian-binary", "control.tar.zst", "data.tar.zst"};

struct member_header {
    char text[2 * HEADER_SIZE];
};

static struct member_header header_of(const char *name, int64_t size)
{
    struct member_header header;

    snprintf(header.text, sizeof(header.text), "%-16.16s%-12d0     0     100644  %-10lld`\n", name,
             FIXED_TIME, (long long)size);
    return header;
}

bool deb_detect(int fd)
{
    return fd_has_magic(fd, 0, MAGIC);
}

int deb_write(int control_fd, int data_fd, int fd, const char *name)
{
    autoclose int version_fd = TRY(file_in_memory(VERSION, strlen(VERSION)));

    const struct extent members[] = {extent_of_file(version_fd), extent_of_file(control_fd),
                                     extent_of_file(data_fd)};
    TRY(fd_write_all(fd, name, MAGIC, strlen(MAGIC)));
    for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
        TRY(fd_write_all(fd, name, header_of(member_names[i], members[i].size).text, HEADER_SIZE));
        TRY(extent_copy(members[i], name, fd));
        TRY(fd_write_all(fd, name, "\n", (size_t)members[i].size % 2));
    }
    return 0;
}

static int find_members(int fd, const char *name, struct extent *members)
{
    const struct extent file = extent_of_file(fd);
    off_t offset = (off_t)strlen(MAGIC);

    for (size_t i = 0; i < ARRAY_SIZE(member_names); i++) {
        char header[HEADER_SIZE + 1] = "";
        if (pread(fd, header, HEADER_SIZE, offset) != HEADER_SIZE)
            return fail_foreign(name);
        const int64_t size = strtoll(header + SIZE_OFFSET, NULL, 10);
        if (size < 0 || !text_equal(header, header_of(member_names[i], size).text))
            return fail_foreign(name);
        members[i] = (struct extent){fd, offset + HEADER_SIZE, size};
        offset += HEADER_SIZE + size + size % 2;
    }
    return offset == file.size ? 0 : fail_foreign(name);
}

static int hash_control(struct extent control, const char *name, struct hash *ret)
{
    autofree char *packed = must_allocate(malloc((size_t)control.size + 1));
    autoreader struct reader reader = {0};
    autobuffer struct buffer plain = {0};

    TRY(extent_read(control, name, 0, packed, (size_t)control.size));
    TRY(reader_open_memory(&reader, READER_STREAM, name, packed, (size_t)control.size));
    if (TRY(reader_next(&reader)))
        TRY(reader_load(&reader, SMALL_FILE_LIMIT, &plain));
    *ret = sha256_of(buffer_text(&plain), plain.size);
    return 0;
}

int deb_read(int fd, const char *name, struct hash *ret_control, struct extent *ret_data)
{
    struct extent members[ARRAY_SIZE(member_names)] = {0};
    char version[sizeof(VERSION)] = "";

    TRY(find_members(fd, name, members));
    TRY(extent_read(members[0], name, 0, version, strlen(VERSION)));
    if (members[0].size != (int64_t)strlen(VERSION) || !text_equal(version, VERSION) ||
        members[1].size > SMALL_FILE_LIMIT)
        return fail_foreign(name);
    *ret_data = members[2];
    return hash_control(members[1], name, ret_control);
}
