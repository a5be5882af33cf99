#include "base/process.h"
#include "disk/disk.h"
#include "support.h"

static const char *disk_path(void)
{
    return path_join(arena, scratch, "disk");
}

static const char *run(const char **argv)
{
    const char *output;

    assert_ok(program_require(arena, argv[0], "e2fsprogs", &argv[0]));
    assert_ok(process_expect(arena, argv, &output));
    return output;
}

static const char *debugfs(const char *command)
{
    return run((const char *[]){"debugfs", "-w", "-R", command, disk_path(), NULL});
}

/* Holds the scratch directory's `root`. Large directories get an index, as in a system that has
 * run. */
static struct extent make_disk(const char *type, const char *features)
{
    run((const char *[]){"mke2fs", "-qF", "-t", type, "-O", features, "-d",
                         path_join(arena, scratch, "root"), disk_path(), "16M", NULL});
    run((const char *[]){"e2fsck", "-fyD", disk_path(), NULL});
    return extent_of_file(open(disk_path(), O_RDWR));
}

static int add_file(const struct ext4_editor *editor, const char *path, const char *text)
{
    autoclose int fd = file_in_memory(text, strlen(text));

    assert_int_equal(fchmod(fd, 04751), 0);
    return ext4_add_file(editor, path, fd);
}

static void edit_and_check(const char *type, const char *features)
{
    const char *large = arena_printf(arena, "%*s", 300000, "end"),
               *far = arena_printf(arena, "%0200d", 7);
    scoped(ext4_edit_release) struct ext4_editor editor = {0};

    struct extent disk = make_disk(type, features);
    debugfs(arena_printf(arena, "ea_set old/large user.note %0500d", 1));
    assert_ok(ext4_edit_open(disk, "a disk", &editor));
    for (const char **path =
             (const char *[]){"old/large", "old/link", "old/twin", "old", "many/7", NULL};
         *path; path++)
        assert_ok(ext4_remove(&editor, *path));
    assert_ok(ext4_add_directory(&editor, "new"));
    for (int i = 0; i < 200; i++) {
        assert_ok(add_file(&editor, arena_printf(arena, "new/a \"name\" %d", i), ""));
        assert_ok(ext4_add_directory(&editor, arena_printf(arena, "many/another-folder-%d", i)));
    }
    assert_ok(add_file(&editor, "many/7", large));
    assert_ok(ext4_add_link(&editor, "near", "many/7"));
    assert_ok(ext4_add_link(&editor, "far", far));
    assert_fails(add_file(&editor, "near", ""), STATUS_OTHER, "/near in the copy of a disk");
    assert_ok(ext4_edit_finish(&editor));
    close(disk.fd);

    run((const char *[]){"e2fsck", "-fn", disk_path(), NULL});
    assert_non_null(strstr(debugfs("stat many/7"), "Mode:  04751"));
    assert_non_null(strstr(debugfs("stat many/7"), "User:     0   Group:     0"));
    assert_non_null(strstr(debugfs("stat old"), "not found"));
    assert_non_null(strstr(debugfs("cat far"), far));
    assert_non_null(strstr(debugfs("ls new"), "a \"name\" 199"));
    assert_non_null(strstr(debugfs("cat kept"), "one of two names"));
    debugfs(arena_printf(arena, "dump many/7 %s/dumped", scratch));
    assert_string_equal(scratch_read("dumped"), large);
}

TEST(e2fsck_finds_nothing_after_changes)
{
    for (int i = 0; i < 400; i++)
        scratch_write(arena_printf(arena, "root/many/%d", i), "");
    scratch_write("root/old/large", arena_printf(arena, "%*s", 100000, ""));
    scratch_write("root/kept", "one of two names");
    assert_int_equal(linkat(scratch_fd, "root/kept", scratch_fd, "root/old/twin", 0), 0);
    assert_int_equal(symlinkat("large", scratch_fd, "root/old/link"), 0);
    edit_and_check("ext4", "metadata_csum");
    edit_and_check("ext4", "inline_data");
    edit_and_check("ext2", "dir_index");
}

TEST(a_full_file_system_is_an_error)
{
    scoped(ext4_edit_release) struct ext4_editor editor = {0};

    scratch_write("root/file", "");
    struct extent disk = make_disk("ext4", "extent");
    assert_ok(ext4_edit_open(disk, "a disk", &editor));
    assert_fails(add_file(&editor, "large", arena_printf(arena, "%*s", 17 << 20, "")), STATUS_OTHER,
                 "Could not allocate block");
    close(disk.fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(e2fsck_finds_nothing_after_changes),
        UNIT(a_full_file_system_is_an_error),
    };

    return cmocka_run_group_tests_name("ext4", tests, NULL, NULL);
}
