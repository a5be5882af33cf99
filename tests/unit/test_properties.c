/* Laws that hold for any input, tried on seeded random ones. */
#include "support.h"

#include "base/text.h"
#include "lock/lock.h"

enum {
    ROUNDS = 2000
};

static unsigned seed = 1;

static size_t below(size_t limit)
{
    return (size_t)rand_r(&seed) % limit;
}

#define ONE_OF(...)                                                                                \
    one_of((const char *[]){__VA_ARGS__}, ARRAY_SIZE(((const char *[]){__VA_ARGS__})))
static const char *one_of(const char *const *texts, size_t count)
{
    return texts[below(count)];
}

static int sign_of(int number)
{
    return (number > 0) - (number < 0);
}

static const char *any_version(void)
{
    const char *text = "";

    for (size_t parts = below(6); parts > 0; parts--)
        text = arena_printf(arena, "%s%s", text,
                            ONE_OF("0", "00", "1", "9", "10", "07", "99999999999999999999", ".",
                                   ".", "-", "+", "~", "a", "rc"));
    return text;
}

TEST(versions_have_a_total_order)
{
    for (int round = 0; round < 20 * ROUNDS; round++) {
        const char *a = any_version(), *b = any_version(), *c = any_version();
        const int ab = sign_of(version_compare(a, b)), bc = sign_of(version_compare(b, c));

        assert_int_equal(version_compare(a, a), 0);
        assert_int_equal(ab, -sign_of(version_compare(b, a)));
        if (ab * bc >= 0)
            assert_int_equal(sign_of(version_compare(a, c)), sign_of(ab + bc));
    }
}

TEST(numeric_versions_order_as_their_numbers_do_whatever_the_padding)
{
    for (int round = 0; round < ROUNDS; round++) {
        const char *texts[2];
        int values[2];

        for (size_t i = 0; i < 2; i++) {
            const int major = 549 + (int)below(2), minor = (int)below(120), patch = (int)below(20);
            texts[i] = arena_printf(arena, "%d.%0*d.%0*d", major, (int)below(4), minor,
                                    (int)below(3), patch);
            values[i] = (major * 1000 + minor) * 1000 + patch;
        }
        const char *range = arena_printf(arena, ">=%s", texts[1]);
        assert_int_equal(sign_of(version_compare(texts[0], texts[1])),
                         sign_of(values[0] - values[1]));
        assert_int_equal(version_in_ranges(texts[0], &(struct strings){&range, 1, 1}),
                         values[0] >= values[1]);
    }
}

static const char *any_text(void)
{
    const char *text = "x";

    for (size_t parts = below(5); parts > 0; parts--)
        text = arena_printf(arena, "%s%s", text,
                            ONE_OF("\"", "\\", "\n", "\r\n", "\t", "é", "😀", "6.10", " ", "{", "]",
                                   ",", ":", "\x7f", "null", "%s"));
    return text;
}

static const char *add_input(struct lock *lock, const char *role, const char *type)
{
    const char *name = arena_printf(arena, "input %zu", lock->inputs.count);
    const char *hash = arena_strdup(arena, sha256_of(&seed, sizeof(seed)).hex);
    struct lock_input input = {{name, hash, (int64_t)below(1000) << below(50), {0}},
                               role,
                               (enum file_type)name_index(file_type_names, type),
                               ONE_OF(NULL, "g++-14"),
                               any_text(),
                               {0}};

    for (size_t count = below(3); count > 0; count--) {
        const char *member = ONE_OF(NULL, "driver.run");
        list_add(arena, &input.blob.locations,
                 (struct location){"debian", "pool/a+b é", member, hash, (int64_t)below(99)});
    }
    list_add(arena, &lock->inputs, input);
    return name;
}

static struct root_plan any_root(struct lock *lock, const char *role)
{
    struct root_plan plan = {.arch = arch_find(ONE_OF("amd64", "arm64"))};

    for (size_t count = 1 + below(3); count > 0; count--)
        list_add(arena, &plan.inputs, add_input(lock, role, ONE_OF("deb", "rpm", "tar", "disk")));
    if (below(2))
        list_add(arena, &plan.skeleton.links, (struct link){"lib", any_text()});
    return plan;
}

static struct lock any_lock(void)
{
    struct lock lock = {
        .os_id = "debian",
        .os_version = ONE_OF("13", "24.04", "9.10"),
        .os_codename = ONE_OF(NULL, "trixie"),
        .arch = arch_find(ONE_OF("amd64", "arm64")),
        .layout = {"usr/lib64", "usr/lib/modules", "usr/lib/firmware"},
        .driver_version = ONE_OF("550.90", "550.90.07", "470"),
        .modules = flavors_named(ONE_OF("open", "proprietary", "both")),
        .profile = profile_named(ONE_OF("compute", "full")),
        .gpus = text_split(arena, ONE_OF("", "1eb8", "1e10 2330"), " "),
        .stock_build = below(2),
        .stores_quirks = below(2),
        .quirks = {ONE_OF(NULL, "other.service"), below(2)},
        .btf = below(2),
        .debug_symbols = below(2),
        .verity = below(2),
    };
    const struct strings formats =
        text_split(arena, ONE_OF("tar", "sysext gke", "tar operator"), " ");

    list_each (name, &formats)
        list_add(arena, &lock.formats, format_find(*name));
    add_input(&lock, INPUT_DRIVER, "runfile");
    for (size_t count = 1 + below(3); count > 0; count--)
        list_add(arena, &lock.kernels,
                 (struct lock_kernel){.release = arena_printf(arena, "6.10.%zu+a", count),
                                      .version = "6.10",
                                      .flavor = "cloud",
                                      .build_dir = "usr/src/a",
                                      .source_dir = "usr/src/b",
                                      .toolchain_dir = ONE_OF(NULL, "opt/llvm"),
                                      .buildroot = any_root(&lock, INPUT_TOOLCHAIN)});
    for (size_t count = below(3); count > 0; count--)
        list_add(arena, &lock.patches,
                 (struct lock_patch){any_text(), flavors_named(ONE_OF(NULL, "open")), any_text(),
                                     below(2)});
    node_settings_add(arena, &lock.settings, ONE_OF("", "cdi=off", "options.nvidia=a=\"1\" b"));
    if (lock_needs_runtime(&lock))
        lock.runtime = any_root(&lock, INPUT_RUNTIME);
    if (below(2))
        lock.guest = any_root(&lock, INPUT_GUEST);
    lock.guest_boot.x86_64_level = (int64_t)below(4);
    if (below(2))
        lock.guest_boot.mok = (struct mok_route){"usr/shim*.efi", "usr/grub.efi", "EFI/a/grub.cfg"};
    return lock;
}

TEST(a_lock_comes_back_the_same_however_its_json_is_laid_out)
{
    static const size_t layouts[] = {JSON_INDENT(2), JSON_COMPACT | JSON_ENSURE_ASCII,
                                     JSON_INDENT(1) | JSON_SORT_KEYS | JSON_ESCAPE_SLASH};

    for (size_t round = 0; round < ROUNDS / 10; round++) {
        const struct lock lock = any_lock();
        autojson json_t *json = lock_to_json(&lock);
        autofree char *text = json_dumps(json, layouts[round % ARRAY_SIZE(layouts)]);
        const struct value *root;
        struct lock again;

        assert_ok(value_parse_json(arena, "lock", text, strlen(text), &root));
        assert_ok(lock_from_value(root, &again));
        assert_string_equal(lock_sha256(&again).hex, lock_sha256(&lock).hex);
        assert_string_equal(lock_build_name(arena, &again), lock_build_name(arena, &lock));
        assert_string_equal(lock_driver(&again)->version, lock_driver(&lock)->version);
        assert_int_equal(lock_driver(&again)->blob.size, lock_driver(&lock)->blob.size);
    }
}

TEST(a_form_is_one_whole_line_and_a_pattern_must_compile)
{
    assert_true(text_has_form("ab", "a|ab"));
    assert_false(text_has_form("abc", "a|ab"));
    assert_false(text_has_form("a\nb", "a"));
    assert_false(pattern_is_valid("(a"));
    assert_true(pattern_is_valid("(^|[](+{[:digit:]])[0-9]{1,40}(a|b+)*\\($"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(versions_have_a_total_order),
        UNIT(numeric_versions_order_as_their_numbers_do_whatever_the_padding),
        UNIT(a_lock_comes_back_the_same_however_its_json_is_laid_out),
        UNIT(a_form_is_one_whole_line_and_a_pattern_must_compile),
    };

    return cmocka_run_group_tests_name("properties", tests, NULL, NULL);
}
