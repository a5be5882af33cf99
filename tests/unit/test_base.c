#include "support.h"

#include <signal.h>

#include "base/process.h"
#include "base/text.h"

TEST(versions_order_by_number)
{
    const char *rising[] = {"470.82.00", "470.82.01", "470.103.01", "550.54",    "550.54.14",
                            "550.67",    "550.90.07", "550.100",    "550.107.02"};

    for (size_t i = 0; i < ARRAY_SIZE(rising); i++) {
        for (size_t j = 0; j < ARRAY_SIZE(rising); j++) {
            int order = version_compare(rising[i], rising[j]);
            assert_int_equal((order > 0) - (order < 0), (i > j) - (i < j));
        }
    }
    assert_true(version_compare("6.1.0-9-amd64", "6.1.0-50-amd64") < 0);
    assert_true(version_compare("1.99999999999999999999998", "1.99999999999999999999999") < 0);
}

TEST(a_prefix_ends_at_a_component)
{
    assert_true(version_has_prefix("550.54.15", "550.54"));
    assert_true(version_has_prefix("6.12.107+deb13-amd64", "6.12.107"));
    assert_false(version_has_prefix("550.54.15", "550.5"));
    assert_false(version_has_prefix("6.12.107", "6.1"));
    assert_false(version_has_prefix("6.12", ""));
}

TEST(ranges_hold_between_their_bounds)
{
    struct strings ranges = text_split(arena, "<535.216.01, >=545 <550.90.07", ",");

    assert_true(version_in_ranges("535.183.06", &ranges));
    assert_false(version_in_ranges("535.216.01", &ranges));
    assert_true(version_in_ranges("545.23.06", &ranges));
    assert_false(version_in_ranges("550.100", &ranges));
    assert_false(version_range_is_valid("545"));
    assert_false(version_range_is_valid(">= 545"));
}

TEST(the_nearest_versions_surround_the_wanted_one)
{
    struct strings all = text_split(arena, "10 1 3 7 5", " ");
    const char *cases[][2] = {{"6", "5 7"}, {"0", "1 3"}, {"99", "7 10"}};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct strings nearest = versions_nearest(arena, &all, cases[i][0], 2);
        assert_string_equal(strings_join(arena, &nearest, " "), cases[i][1]);
    }
}

TEST(plain_paths_cannot_climb)
{
    const char *bad[] = {"", "/a", "a/", "a//b", ".", "..", "a/../b", "a/./b", "a/..", "a\nb"};

    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_false(path_is_plain(bad[i]));
    assert_true(path_is_plain(".manifest"));
    assert_true(path_is_plain("a/..b/c.../é"));
}

TEST(a_pending_file_appears_only_when_committed)
{
    const char *path = path_join(arena, scratch, "file");
    autopending struct pending_file file = PENDING_FILE_INIT;
    struct strings names;

    assert_ok(file_write(path, 0644, "old", 3));
    assert_ok(pending_fill(&file, path, 0644, "dropped", 7));
    pending_discard(&file);
    assert_string_equal(scratch_read("file"), "old");
    assert_ok(pending_fill(&file, path, 0644, "new", 3));
    assert_ok(pending_commit(&file));
    assert_string_equal(scratch_read("file"), "new");
    assert_ok(directory_list(arena, scratch_fd, scratch, &names));
    assert_int_equal(names.count, 1);
}

TEST(removing_a_tree_follows_no_link)
{
    assert_ok(tree_write(scratch_fd, "kept/file", "x", 1));
    assert_ok(tree_write(scratch_fd, "doomed/file", "x", 1));
    assert_int_equal(symlinkat("../kept", scratch_fd, "doomed/link"), 0);
    assert_true(tree_remove(scratch_fd, "doomed"));
    assert_null(scratch_read("doomed/file"));
    assert_string_equal(scratch_read("kept/file"), "x");
}

static int run_script(const char *script, struct buffer *output)
{
    const char *argv[] = {"/bin/sh", "-c", script, NULL};

    return process_run(
        &(struct process){.argv = argv, .on_line = collect_lines, .line_context = output});
}

TEST(a_process_gives_its_lines_and_its_status)
{
    autobuffer struct buffer output = {0};

    assert_int_equal(run_script("echo a; echo b >&2; printf c; exit 3", &output), 3);
    assert_string_equal(output.data, "a\nb\nc");
    assert_int_equal(run_script("kill -TERM $$", &output), 128 + SIGTERM);
    assert_int_equal(process_run(&(struct process){.argv = (const char *[]){"/absent", NULL}}),
                     PROCESS_NOT_STARTED);
}

TEST(a_background_child_cannot_hold_a_process_open)
{
    autobuffer struct buffer output = {0};

    assert_int_equal(run_script("(sleep 20; echo late) & echo early", &output), 0);
    assert_string_equal(output.data, "early");
}

static void put_limit(const char *path, const char *text)
{
    assert_ok(tree_write_text(scratch_fd, path, text));
}

TEST(jobs_follow_the_tightest_limit_of_a_cgroup_and_its_parents)
{
    put_limit("pods/cpu.max", "650000 100000\n");
    put_limit("pods/one/cpu.max", "max 100000\n");
    put_limit("pods/one/memory.max", "max\n");
    put_limit("pods/small/memory.max", "2147483648\n");
    put_limit("pods/tiny/memory.max", "1000\n");
    put_limit("cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
    put_limit("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put_limit("memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(jobs_within(64, 700 << 20, "0::/\n", scratch), 64);
    assert_int_equal(jobs_within(64, 700 << 20, "0::/pods/one\n", scratch), 7);
    assert_int_equal(jobs_within(4, 700 << 20, "0::/pods/one\n", scratch), 4);
    assert_int_equal(jobs_within(4, INT64_C(3) << 30, "0::/pods/small\n", scratch), 1);
    assert_int_equal(jobs_within(64, 700 << 20, "0::/pods/small\n", scratch), 2);
    assert_int_equal(jobs_within(64, 700 << 20, "0::/pods/tiny\n", scratch), 1);
    assert_int_equal(
        jobs_within(64, 700 << 20, "4:memory:/docker/x\n3:cpu,cpuacct:/docker/x\n", scratch), 3);
}

static int write_and_fail(const void *message)
{
    TRY(tree_write(scratch_fd, "made", "yes", 3));
    error_set("%s", (const char *)message);
    return -STATUS_INPUT;
}

TEST(a_task_leaves_its_files_and_hands_over_its_failure)
{
    autotask struct task task = {0};

    assert_ok(task_start(&task, write_and_fail, "it went wrong"));
    assert_fails(task_wait(&task), STATUS_INPUT, "it went wrong");
    assert_string_equal(scratch_read("made"), "yes");
    assert_ok(task_wait(&task));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(versions_order_by_number),
        UNIT(a_prefix_ends_at_a_component),
        UNIT(ranges_hold_between_their_bounds),
        UNIT(the_nearest_versions_surround_the_wanted_one),
        UNIT(plain_paths_cannot_climb),
        UNIT(a_pending_file_appears_only_when_committed),
        UNIT(removing_a_tree_follows_no_link),
        UNIT(a_process_gives_its_lines_and_its_status),
        UNIT(a_background_child_cannot_hold_a_process_open),
        UNIT(jobs_follow_the_tightest_limit_of_a_cgroup_and_its_parents),
        UNIT(a_task_leaves_its_files_and_hands_over_its_failure),
    };

    return cmocka_run_group_tests_name("base", tests, NULL, NULL);
}
