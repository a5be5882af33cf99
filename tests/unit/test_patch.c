/* Where a hunk goes, and what is refused. tests/cli/patches.bats has the patches that git writes.
 */
#include "patch/patch.h"

#include "support.h"

#define NAMES "--- a/nvidia/x.c\n+++ b/nvidia/x.c\n"
#define ADDS(name) "--- /dev/null\n+++ " name "\n@@ -0,0 +1 @@\n+new\n"

/* Two functions with the same body. */
#define BODY "\ta;\n\tb;\n\tc;\n\td;\n\te;\n\tf;\n"
#define PATCHED "\ta;\n\tb;\n\tc;\n\tnew;\n\td;\n\te;\n\tf;\n"
#define TWINS(first, second) "one()\n{\n" first "}\ntwo()\n{\n" second "}\n"
#define INSERTS(heading)                                                                           \
    NAMES "@@ -12,6 +12,7 @@" heading "\n \ta;\n \tb;\n \tc;\n+\tnew;\n \td;\n \te;\n \tf;\n"
#define DRIFT "\n\n\n\n\n\n\n\n"

static size_t warnings;

static int try_patch(const char *content, const char *text, bool strict)
{
    struct patch patch;

    TRY(tree_write_text(scratch_fd, "nvidia/x.c", content));
    TRY(patch_parse(arena, "p", text, strict, &patch));
    TRY(patch_apply(&patch, FLAVORS_OPEN, scratch_fd));
    warnings = patch.warnings.count;
    return 0;
}

#define assert_gives(content, text, expected)                                                      \
    do {                                                                                           \
        assert_ok(try_patch(content, text, true));                                                 \
        assert_string_equal(scratch_read("nvidia/x.c"), expected);                                 \
    } while (0)

#define assert_refused(content, text, part)                                                        \
    assert_fails(try_patch(content, text, true), STATUS_INPUT, part)

TEST(line_number_or_heading_chooses_between_twins)
{
    assert_gives(TWINS(BODY, BODY), INSERTS(""), TWINS(BODY, PATCHED));
    /* The first is now the nearer, which is the one that git and patch(1) take. */
    assert_gives(DRIFT TWINS(BODY, BODY), INSERTS(" two()"), DRIFT TWINS(BODY, PATCHED));
    assert_refused(DRIFT TWINS(BODY, BODY), INSERTS(""), "p:3: this hunk fits 2 places");
    assert_refused("\n" DRIFT TWINS(BODY, BODY), INSERTS(" two()"), "fits 2 places");
    assert_gives("first\n" TWINS(BODY, BODY) "last\n",
                 NAMES "@@ -1,2 +1,2 @@\n-one()\n+uno()\n {\n"
                       "@@ -13,2 +13,3 @@\n \tb;\n+\tnew;\n \tc;\n",
                 "first\nuno()\n{\n" BODY
                 "}\ntwo()\n{\n\ta;\n\tb;\n\tnew;\n\tc;\n\td;\n\te;\n\tf;\n}\nlast\n");
}

TEST(twin_does_not_stand_in_for_a_function_that_has_changed)
{
    assert_refused(TWINS(BODY, "\tz;\n"), INSERTS(" two()"), "is for \"two()\"");
    assert_refused(TWINS(BODY, PATCHED), INSERTS(""), "change already");
    assert_refused("a\nnew\n", NAMES "@@ -1 +1,2 @@\n a\n+new\n", "change already");
    assert_refused("a\nnew\na\nb\n", NAMES "@@ -1,2 +1,4 @@\n a\n+new\n+a\n b\n", "change already");
}

TEST(fuzz_needs_full_context_and_a_second_sign)
{
    static const char other[] = "\tA;\n\tb;\n\tc;\n\td;\n\te;\n\tf;\n";
    const char *moved = arena_printf(arena, "two()\n{\n%s", other);

    assert_gives(moved, INSERTS(" two()"),
                 "two()\n{\n\tA;\n\tb;\n\tc;\n\tnew;\n\td;\n\te;\n\tf;\n");
    assert_int_equal(warnings, 1);
    assert_refused(moved, INSERTS(""), "does not fit");
    assert_refused("a\nb\n", NAMES "@@ -1,2 +1,3 @@\n a \n+new\n b\n", "ends in white space");
    assert_refused("x\ny\n", NAMES "@@ -1,2 +1,3 @@\n a\n+new\n b\n", "does not fit");
    assert_refused("a\nb\nc\n", NAMES "@@ -1,2 +1,3 @@\n a\n b\n+at the end\n", "does not fit");
    assert_refused("a\nb\n", NAMES "@@ -1,0 +2 @@\n+new\n", "-U0");
    assert_gives("a\nb\n", NAMES "@@ -2 +2 @@\n-b\n+c\n", "a\nc\n");
}

/* The results are those of patch --force --fuzz=1, with which such a lock was built. */
TEST(patch_of_a_released_lock_applies_with_a_warning)
{
    static const char *const cases[][3] = {
        {DRIFT TWINS(BODY, BODY), INSERTS(""), DRIFT TWINS(PATCHED, BODY)},
        {"x\ny\n", NAMES "@@ -1,2 +1,3 @@\n a\n+new\n b\n", "x\nnew\ny\n"},
        {"a\nb\n", NAMES "@@ -1,0 +2 @@\n+new\n", "a\nnew\nb\n"},
        {"a\n", NAMES "@@ -1 +1 @@\n-a\n+b\n+c\n", "b\n"},
        {"a\n", NAMES "@@ -1 +1 @@\n-a\n+b\nBinary files a/x.o and b/x.o differ\n", "b\n"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_refused(cases[i][0], cases[i][1], "p:");
        assert_ok(try_patch(cases[i][0], cases[i][1], false));
        assert_string_equal(scratch_read("nvidia/x.c"), cases[i][2]);
        assert_true(warnings > 0);
    }
    assert_ok(try_patch("a\n", "--- a/src/nvidia/x.c\n+++ b/src/nvidia/x.c\n@@ -1 +1 @@\n-a\n+b\n",
                        false));
    assert_string_equal(scratch_read("nvidia/x.c"), "b\n");
}

TEST(what_editors_do_to_a_patch_changes_nothing)
{
    assert_gives("a\n\n\tb\n\n", NAMES "@@ -1,4 +1,4 @@\n-a\n+A\n\n\tb\n", "A\n\n\tb\n\n");
    assert_gives("a\nb\n", NAMES "@@ -1 +1 @@\n-a\n+A\n\n@@ -2 +2 @@\n-b\n+B\n--\n2.39.5\n",
                 "A\nB\n");
    assert_gives("a\nb\n", NAMES "@@ -1,2 +1,3 @@\n a\r\n+new\r\n b\r\n", "a\nnew\nb\n");
    assert_gives("a\r\nb\r\n", NAMES "@@ -1,2 +1,3 @@\n a\n+new\n b\n", "a\r\nnew\r\nb\r\n");
    assert_gives("a\n", NAMES "@@ -1 +1 @@\n-a\n+b\n\xef\xbb\xbf" NAMES "@@ -1 +1 @@\n-b\n+c\n",
                 "c\n");
}

TEST(no_part_of_a_damaged_patch_is_passed_over)
{
    assert_refused("a\nb\n", NAMES "@@ -1,2 +1,3 @@\n a\n+new\ntext\n", "does not have the lines");
    assert_refused("a\nb\n", NAMES "@@ -1 +1,2 @@\n a\n+new\n b\n+lost\n", "has more lines");
    assert_refused("a\nb\n", NAMES "@@ -1 +1 @@\n-a\n+A\ntext\n@@ -2 +2 @@\n-b\n+B\n",
                   "p:7: this hunk follows");
    assert_refused("a\n", NAMES "@@ -1 +99999999999999999999 @@\n-a\n+A\n", "is damaged");
    assert_refused("a\n",
                   "Subject: one\n" NAMES
                   "@@ -1 +1 @@\n-a\n+b\nTwo\n---\n 1 file changed\n" ADDS("b/y"),
                   "above the diffstat");
    assert_refused("a\n", NAMES "text\n", "has no hunk");
    assert_refused("a\n", "*** a\n--- b\n***************\n*** 1 ****\n! a\n", "not a unified diff");
    assert_refused(
        "a\n", "Content-Transfer-Encoding: quoted-printable\n\n" NAMES "@@ -1 +1 @@\n-a\n+a=3D1\n",
        "encoded");
}

TEST(file_is_added_only_where_its_place_is_clear)
{
    assert_ok(try_patch("", ADDS("b/x/1.h") ADDS("b/2.h"), true));
    assert_ok(try_patch("", ADDS("nvidia/3.h"), true));
    assert_ok(try_patch("", ADDS("b/kernel-open/y/4.h"), true));
    assert_ok(try_patch("", ADDS("/usr/src/nvidia-550.1/nvidia/5.h"), true));
    assert_ok(try_patch("", ADDS("6.h"), true));
    const struct strings added =
        text_split(arena, "x/1.h 2.h nvidia/3.h y/4.h nvidia/5.h 6.h", " ");
    list_each (path, &added)
        assert_string_equal(scratch_read(*path), "new\n");
    assert_refused("", ADDS("folder/7.h"), "unclear where");
    assert_refused("", ADDS("b/folder/nvidia/7.h"), "unclear where");
    assert_refused("", ADDS("b/2.h"), "there already");
    assert_refused("", ADDS("b/../7.h"), "not a path inside");
}

TEST(file_is_not_taken_for_its_namesake)
{
    assert_ok(tree_write(scratch_fd, "Makefile", "a\n", 2));
    assert_refused("a\n", "--- a/nvidia/Makefile\n+++ b/nvidia/Makefile\n@@ -1 +1 @@\n-a\n+b\n",
                   "there is no file nvidia/Makefile");
    assert_refused("a\n", "--- a/Makefile\n+++ b/nvidia/x.c\n@@ -1 +1 @@\n-a\n+b\n", "has both");
    assert_gives("a\n", "--- nvidia/x.c.orig\n+++ nvidia/x.c\n@@ -1 +1 @@\n-a\n+b\n", "b\n");
    assert_gives("a\n", "--- nvidia/x.c\n+++ nvidia/x.c.new\n@@ -1 +1 @@\n-a\n+b\n", "b\n");
    assert_refused("a\nb\n", "--- a/nvidia/x.c\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
                   "does not know");
}

TEST(link_that_a_patch_makes_leads_nowhere_outside)
{
    const char *text =
        arena_printf(arena,
                     "diff --git a/kernel-open/out b/kernel-open/out\nnew file mode 120000\n"
                     "--- /dev/null\n+++ b/kernel-open/out\n@@ -0,0 +1 @@\n+%s\n"
                     "\\ No newline at end of file\n" ADDS("b/kernel-open/out/escaped"),
                     scratch);
    autoclose int tree_fd = tree_make_directories(scratch_fd, "tree");
    struct patch patch;

    assert_ok(patch_parse(arena, "p", text, true, &patch));
    assert_fails(patch_apply(&patch, FLAVORS_OPEN, tree_fd), STATUS_INPUT,
                 "cannot create the directory out");
    assert_null(scratch_read("escaped"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(line_number_or_heading_chooses_between_twins),
        UNIT(twin_does_not_stand_in_for_a_function_that_has_changed),
        UNIT(fuzz_needs_full_context_and_a_second_sign),
        UNIT(patch_of_a_released_lock_applies_with_a_warning),
        UNIT(what_editors_do_to_a_patch_changes_nothing),
        UNIT(no_part_of_a_damaged_patch_is_passed_over),
        UNIT(file_is_added_only_where_its_place_is_clear),
        UNIT(file_is_not_taken_for_its_namesake),
        UNIT(link_that_a_patch_makes_leads_nowhere_outside),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
