#include "support.h"

#define ZLIB_CONST
#include <sys/inotify.h>
#include <zlib.h>

#include "archive/extract.h"
#include "archive/runfile.h"
#include "archive/writer.h"
#include "base/process.h"
#include "crypto/digest.h"

enum {
    HARD_LINK = 0
};

struct member {
    unsigned type;
    const char *path, *text; /* the content, or a link's target */
    mode_t mode;
};

static void write_member(struct archive *tar, const struct member *member)
{
    struct archive_entry *header = archive_entry_new();

    archive_entry_set_pathname(header, member->path);
    archive_entry_set_filetype(header, member->type == HARD_LINK ? AE_IFREG : member->type);
    archive_entry_set_perm(header, member->mode);
    if (member->type == AE_IFLNK)
        archive_entry_set_symlink(header, member->text);
    if (member->type == HARD_LINK)
        archive_entry_set_hardlink(header, member->text);
    if (member->type == AE_IFREG)
        archive_entry_set_size(header, (la_int64_t)strlen(member->text));
    assert_int_equal(archive_write_header(tar, header), ARCHIVE_OK);
    if (member->type == AE_IFREG)
        archive_write_data(tar, member->text, strlen(member->text));
    archive_entry_free(header);
}

/* Unpacks into root/ of the scratch directory, beside a file that must stay as it is. */
#define EXTRACT(...) extract((const struct member[]){__VA_ARGS__, {0}})
static int extract(const struct member *members)
{
    static char bytes[65536];
    struct archive *tar = archive_write_new();
    autoclose int root_fd = tree_make_directories(scratch_fd, "root");
    autoreader struct reader reader = {0};
    size_t size = 0;

    assert_ok(tree_write(scratch_fd, "outside", "safe", 4));
    archive_write_set_format_gnutar(tar);
    archive_write_open_memory(tar, bytes, sizeof(bytes), &size);
    for (; members->path; members++)
        write_member(tar, members);
    archive_write_free(tar);
    assert_ok(reader_open_memory(&reader, READER_TAR, "test.tar", bytes, size));
    int result = extract_all(&reader, root_fd, NULL);
    assert_string_equal(scratch_read("outside"), "safe");
    return result;
}

TEST(climbing_and_absolute_names_are_refused)
{
    assert_fails(EXTRACT({AE_IFREG, "../outside", "x", 0644}), STATUS_INPUT, "unsafe name");
    assert_fails(EXTRACT({AE_IFREG, "a/../../outside", "x", 0644}), STATUS_INPUT, "unsafe name");
    assert_fails(EXTRACT({AE_IFREG, path_join(arena, scratch, "outside"), "x", 0644}), STATUS_INPUT,
                 "unsafe name");
}

TEST(a_link_to_a_directory_outside_leads_back_inside)
{
    assert_ok(EXTRACT({AE_IFLNK, "up", "..", 0777}, {AE_IFREG, "up/outside", "x", 0644}));
    assert_string_equal(scratch_read("root/outside"), "x");
    assert_fails(EXTRACT({AE_IFLNK, "host", scratch, 0777}, {AE_IFREG, "host/outside", "x", 0644}),
                 STATUS_INPUT, "cannot create the directory host");
}

TEST(a_file_replaces_a_link_and_is_not_written_through_it)
{
    assert_ok(EXTRACT({AE_IFLNK, "file", "../outside", 0777}, {AE_IFREG, "file", "x", 0644}));
    assert_string_equal(scratch_read("root/file"), "x");
}

TEST(hard_links_stay_inside)
{
    assert_ok(EXTRACT({AE_IFREG, "./a", "x", 0644}, {HARD_LINK, "./b", "./a", 0644}));
    assert_string_equal(scratch_read("root/b"), "x");
    assert_fails(EXTRACT({HARD_LINK, "c", "../outside", 0644}), STATUS_INPUT, "not in the archive");
    assert_fails(EXTRACT({AE_IFLNK, "up", "..", 0777}, {HARD_LINK, "c", "up/outside", 0644}),
                 STATUS_INPUT, "cannot link");
}

static bool is_no_document(const char *path)
{
    return !starts_with(path, "doc/");
}

/* Two names of one file. libarchive's writer puts the content where each format has it. */
static int extract_linked(enum file_type type, const char *first, const char *second)
{
    const bool is_rpm = type == FILE_RPM;
    autoclose int fd = file_in_memory(NULL, 0);
    autoclose int root_fd = tree_make_directories(scratch_fd, file_type_names[type]);
    struct archive *archive = archive_write_new();
    struct archive_entry_linkresolver *links = archive_entry_linkresolver_new();

    archive_write_set_format_by_name(archive, is_rpm ? "newc" : "gnutar");
    archive_entry_linkresolver_set_strategy(links, archive_format(archive));
    archive_write_open_fd(archive, fd);
    for (int i = 0; i < 2; i++) {
        struct archive_entry *ready[2] = {archive_entry_new(), NULL};
        archive_entry_set_pathname(ready[0], i == 0 ? first : second);
        archive_entry_set_mode(ready[0], AE_IFREG | 0644);
        archive_entry_set_size(ready[0], 7);
        archive_entry_set_ino(ready[0], 1);
        archive_entry_set_nlink(ready[0], 2);
        archive_entry_linkify(links, &ready[0], &ready[1]);
        for (size_t j = 0; j < ARRAY_SIZE(ready) && ready[j]; j++) {
            assert_int_equal(archive_write_header(archive, ready[j]), ARCHIVE_OK);
            archive_write_data(archive, "content", (size_t)archive_entry_size(ready[j]));
            archive_entry_free(ready[j]);
        }
    }
    archive_entry_linkresolver_free(links);
    archive_write_free(archive);
    return extract_package(type, fd, "linked", root_fd, is_no_document);
}

TEST(a_hard_link_gets_its_content_from_a_name_that_is_filtered_out)
{
    assert_ok(extract_linked(FILE_TAR, "doc/a", "bin/a"));
    assert_string_equal(scratch_read("tar/bin/a"), "content");
    assert_ok(extract_linked(FILE_TAR, "bin/b", "doc/b"));
    assert_string_equal(scratch_read("tar/bin/b"), "content");
    assert_null(scratch_read("tar/doc/b"));
    assert_ok(extract_linked(FILE_RPM, "doc/a", "bin/a"));
    assert_string_equal(scratch_read("rpm/bin/a"), "content");
    assert_ok(extract_linked(FILE_RPM, "bin/b", "doc/b"));
    assert_string_equal(scratch_read("rpm/bin/b"), "content");
}

/* rpmbuild 6.1 made it, of a file, a hard link and a symbolic link. */
TEST(a_package_in_rpms_format_6_unpacks)
{
    if (!program_find(arena, "rpm2archive"))
        skip();
    autoclose int fd = file_open("tests/fixtures/format-6.rpm");
    struct stat info;

    assert_ok(extract_package(FILE_RPM, fd, "format-6.rpm", scratch_fd, NULL));
    assert_string_equal(scratch_read("usr/bin/b"), "content");
    assert_int_equal(fstatat(scratch_fd, "usr/bin/c", &info, 0), 0);
    assert_int_equal(info.st_mode, S_IFREG | 0755);
    assert_int_equal(info.st_nlink, 2);
}

/* A second task that found /lib missing for a moment would make a directory of it. */
TEST(a_link_is_never_missing_while_it_is_replaced)
{
    autoclose int watch = inotify_init1(IN_NONBLOCK);
    char target[16] = "", events[4096];

    assert_ok(extract_symlink(scratch_fd, "lib", "usr/lib"));
    assert_true(inotify_add_watch(watch, scratch, IN_DELETE) >= 0);
    assert_ok(extract_symlink(scratch_fd, "lib", "/usr/lib"));
    assert_int_equal(read(watch, events, sizeof(events)), -1);
    assert_true(readlinkat(scratch_fd, "lib", target, sizeof(target) - 1) > 0);
    assert_string_equal(target, "/usr/lib");
}

TEST(a_merged_usr_survives_a_package_that_lists_lib)
{
    struct stat info;

    assert_ok(EXTRACT({AE_IFDIR, "usr/lib/", NULL, 0755}, {AE_IFLNK, "lib", "/usr/lib", 0777},
                      {AE_IFDIR, "./lib/", NULL, 0755}, {AE_IFREG, "./lib/new/é", "x", 0644}));
    assert_int_equal(fstatat(scratch_fd, "root/lib", &info, AT_SYMLINK_NOFOLLOW), 0);
    assert_true(S_ISLNK(info.st_mode));
    assert_string_equal(scratch_read("root/usr/lib/new/é"), "x");
}

TEST(devices_are_refused_and_modes_are_tamed)
{
    struct stat info;

    assert_fails(EXTRACT({AE_IFCHR, "null", NULL, 0666}), STATUS_INPUT, "is a device");
    assert_ok(EXTRACT({AE_IFREG, "tool", "x", 06777}));
    assert_int_equal(fstatat(scratch_fd, "root/tool", &info, 0), 0);
    assert_int_equal(info.st_mode & 07777, 0755);
}

static struct hash compress_and_check(const char *method, int threads, const struct buffer *data)
{
    autoclose int fd = file_in_memory(NULL, 0);
    autocompressor struct compressor *compressor = NULL;
    autoreader struct reader reader = {0};
    autobuffer struct buffer back = {0};
    automapping struct mapping packed = {0};

    assert_ok(compressor_open(compression_find(method), fd, method, threads, &compressor));
    assert_ok(compressor_write(compressor, data->data, data->size));
    assert_ok(compressor_finish(compressor));
    assert_ok(mapping_open_whole(&packed, fd, method));
    assert_true(ends_with(method, compression_detect(packed.data, packed.size)));
    assert_true(compression_suits_kernel(packed.data, packed.size));
    assert_ok(reader_open_fd(&reader, READER_STREAM, method, fd, 0));
    assert_int_equal(reader_next(&reader), 1);
    assert_ok(reader_load(&reader, data->size, &back));
    assert_string_equal(sha256_of(back.data, back.size).hex, sha256_of(data->data, data->size).hex);
    return sha256_of(packed.data, packed.size);
}

TEST(a_disk_has_one_hash_whether_its_holes_are_read_or_not)
{
    static const off_t places[] = {3 * IO_BLOCK_SIZE - 1, (off_t)40 * IO_BLOCK_SIZE, 9000001};
    autoclose int fd = file_temporary();
    struct hash plain, quick;

    list_each (place, ARRAY(places)) {
        assert_int_equal(pwrite(fd, "data", 4, *place), 4);
        for (off_t last_hole = 0; last_hole < 300000; last_hole += 200001) {
            assert_int_equal(ftruncate(fd, *place + 4 + last_hole), 0);
            assert_ok(sha256_of_file(fd, "a disk", &plain));
            assert_ok(sha256_of_disk(fd, "a disk", &quick));
            assert_string_equal(quick.hex, plain.hex);
        }
    }
}

TEST(compression_round_trips_and_ignores_the_thread_count)
{
    autobuffer struct buffer data = {0};

    /* Large enough for several of zstd's jobs. */
    for (unsigned i = 0; data.size < 20 << 20; i++)
        buffer_printf(&data, "%u %64s", i * 2654435761U, "padding");
    assert_string_equal(compress_and_check("zstd", 1, &data).hex,
                        compress_and_check("zstd", 9, &data).hex);
    assert_string_equal(compress_and_check("long zstd", 1, &data).hex,
                        compress_and_check("long zstd", 9, &data).hex);
    assert_string_equal(compress_and_check("gzip", 1, &data).hex,
                        compress_and_check("gzip", 9, &data).hex);
    data.size = 300000;
    compress_and_check("xz", 1, &data);
    compress_and_check("gzip", 1, &data);
    compress_and_check("none", 1, &data);
}

/* zlib judges, as it checks the sum and the size, and stops after one stream. */
TEST(gzip_is_one_stream_whatever_its_chunks_end_with)
{
    static const size_t sizes[] = {0, 1, 1 << 20, (1 << 20) + 1, 24 << 20};
    autofree unsigned char *data = malloc(24 << 20), *back = malloc(24 << 20);
    uint32_t noise = 1;

    /* From zeros to noise, which gives each kind of block, and each number of bits in a last byte.
     */
    for (size_t i = 0; i < 24 << 20; i++)
        data[i] = (unsigned char)(((noise = noise * 1664525 + 1013904223) >> 24) >> (i >> 20) % 9);
    list_each (size, ARRAY(sizes)) {
        autoclose int fd = file_in_memory(NULL, 0);
        autocompressor struct compressor *compressor = NULL;
        automapping struct mapping packed = {0};
        assert_ok(compressor_open(compression_find("gzip"), fd, "gzip", 3, &compressor));
        assert_ok(compressor_write(compressor, data, *size));
        assert_ok(compressor_finish(compressor));
        assert_ok(mapping_open_whole(&packed, fd, "gzip"));
        z_stream stream = {.next_in = packed.data,
                           .avail_in = (uInt)packed.size,
                           .next_out = back,
                           .avail_out = 24 << 20};
        assert_int_equal(inflateInit2(&stream, 16 + MAX_WBITS), Z_OK);
        assert_int_equal(inflate(&stream, Z_FINISH), Z_STREAM_END);
        inflateEnd(&stream);
        assert_int_equal(stream.avail_in, 0);
        assert_int_equal(stream.total_out, *size);
        assert_true(memcmp(back, data, *size) == 0);
    }
}

static int parse_line(const char *line, struct runfile_item *ret)
{
    struct runfile_manifest manifest;
    const char *text = arena_printf(arena, "title\n1.2\n \nnvidia  nvidia-uvm\n\n\n\n\n%s\n", line);

    TRY(runfile_manifest_parse(arena, "test.run", text, &manifest));
    *ret = manifest.items.items[0];
    return ret->flaw ? fail(STATUS_INPUT, "%s", ret->flaw) : 0;
}

TEST(manifest_fields_are_told_apart_by_shape)
{
    struct runfile_item item = {0};

    assert_ok(
        parse_line("libv.so.1 0000 VDPAU_SYMLINK NATIVE vdpau/ libv.so.2 MODULE:vdpau", &item));
    assert_string_equal(item.directory, "vdpau");
    assert_string_equal(item.target, "libv.so.2");
    assert_string_equal(item.component, "vdpau");
    assert_ok(parse_line("libg.so 0000 OPENGL_SYMLINK COMPAT32 libg.so.0", &item));
    assert_true(item.compat32);
    assert_string_equal(item.directory, "");
    assert_ok(parse_line("firmware/a/gsp.bin 0444 FIRMWARE INHERIT_PATH_DEPTH:1", &item));
    assert_string_equal(item.directory, "a");
    assert_null(item.target);
    assert_ok(parse_line("nvidia-modprobe 04755 NVIDIA_MODPROBE /usr/bin/", &item));
    assert_int_equal(item.mode, 04755);
    assert_fails(parse_line("../x 0644 CUDA_LIB", &item), STATUS_INPUT, ".manifest:9");
    assert_fails(parse_line("x 0644 CUDA_LIB NATIVE ../..", &item), STATUS_INPUT, ".manifest:9");
    assert_fails(parse_line("x 0000 CUDA_SYMLINK NATIVE", &item), STATUS_INPUT, ".manifest:9");
}

static const char *flaw_of(struct writer_entry entry)
{
    struct tar_check *check = arena_alloc(arena, sizeof(*check));
    autoclose int fd = file_temporary();
    autowriter struct writer writer = {0};
    autobuffer struct buffer tar = {0};

    assert_ok(writer_open(&writer, "none", fd, "tar", 1));
    assert_ok(writer_add(&writer, &entry));
    assert_ok(writer_finish(&writer));
    assert_ok(fd_read_back(fd, "tar", SMALL_FILE_LIMIT, &tar));
    tar_check_add(check, tar.data, tar.size);
    assert_string_equal(check->path, entry.path);
    return check->flaw ?: "none";
}

TEST(an_extended_header_may_hold_a_long_name_and_nothing_else)
{
    const char *name = arena_printf(arena, "%0200d", 0);
    struct writer_entry file = {.path = name, .mode = S_IFREG | 0644, .text = ""};

    assert_string_equal(flaw_of(file), "none");
    assert_string_equal(
        flaw_of((struct writer_entry){.path = "link", .mode = S_IFLNK | 0777, .target = name}),
        "none");
    file.zero_xattr = "user.flag";
    assert_string_equal(flaw_of(file), "it has an extended attribute, an ACL or another addition");
}

/* A name with a dot is a file. */
static const char *flaw_of_order(const char *names)
{
    struct tar_check *check = arena_alloc(arena, sizeof(*check));
    autoclose int fd = file_temporary();
    autowriter struct writer writer = {0};
    autobuffer struct buffer tar = {0};

    assert_ok(writer_open(&writer, "none", fd, "tar", 1));
    strings_each (name, text_split(arena, names, " "))
        assert_ok(writer_add(
            &writer,
            &(struct writer_entry){.path = name,
                                   .mode = strchr(name, '.') ? S_IFREG | 0644 : S_IFDIR | 0755}));
    assert_ok(writer_finish(&writer));
    assert_ok(fd_read_back(fd, "tar", SMALL_FILE_LIMIT, &tar));
    tar_check_add(check, tar.data, tar.size);
    return check->flaw ?: "none";
}

TEST(only_a_leading_manifest_may_stand_out_of_order)
{
    assert_string_equal(flaw_of_order("a.x m m/manifest.json z.x"), "none");
    assert_string_equal(flaw_of_order("m m/manifest.json a.x z.x"), "none");
    assert_string_equal(flaw_of_order("m m/manifest.json z.x a.x"), "it is out of order");
    assert_string_equal(flaw_of_order("b.x m m/manifest.json a.x"), "it is out of order");
    assert_string_equal(flaw_of_order("m m/manifest.json n n/manifest.json a.x"),
                        "it is out of order");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(climbing_and_absolute_names_are_refused),
        UNIT(a_link_to_a_directory_outside_leads_back_inside),
        UNIT(a_file_replaces_a_link_and_is_not_written_through_it),
        UNIT(hard_links_stay_inside),
        UNIT(a_hard_link_gets_its_content_from_a_name_that_is_filtered_out),
        UNIT(a_package_in_rpms_format_6_unpacks),
        UNIT(a_link_is_never_missing_while_it_is_replaced),
        UNIT(a_merged_usr_survives_a_package_that_lists_lib),
        UNIT(devices_are_refused_and_modes_are_tamed),
        UNIT(a_disk_has_one_hash_whether_its_holes_are_read_or_not),
        UNIT(compression_round_trips_and_ignores_the_thread_count),
        UNIT(gzip_is_one_stream_whatever_its_chunks_end_with),
        UNIT(only_a_leading_manifest_may_stand_out_of_order),
        UNIT(manifest_fields_are_told_apart_by_shape),
        UNIT(an_extended_header_may_hold_a_long_name_and_nothing_else),
    };

    return cmocka_run_group_tests_name("archive", tests, NULL, NULL);
}
