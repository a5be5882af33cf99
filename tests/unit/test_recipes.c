/* The YAML reader, and what the shipped recipes say. */
#include "support.h"

#include "base/text.h"
#include "resolve/steps.h"
#include "resolve/target.h"

static struct recipes shipped(void)
{
    struct recipes recipes = {0};

    assert_ok(recipes_load(arena, &(struct strings){0}, &recipes));
    return recipes;
}

static int parse(const char *text, const struct value **ret)
{
    return value_parse_yaml(arena, "test.yaml", text, strlen(text), ret);
}

TEST(yaml_numbers_stay_as_written)
{
    const struct value *root;

    assert_ok(parse("kernel: 6.10\ndriver: 550.90\nversion: 24.04\nnothing:\n", &root));
    assert_string_equal(value_text(root, "kernel"), "6.10");
    assert_string_equal(value_text(root, "driver"), "550.90");
    assert_string_equal(value_text(root, "version"), "24.04");
    assert_null(value_get(root, "nothing"));
}

TEST(yaml_that_could_grow_without_bound_is_refused)
{
    const struct value *root;

    assert_fails(parse("a: &x [1]\nb: *x\n", &root), STATUS_INPUT, "test.yaml:2: aliases");
    assert_fails(parse("a: [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", &root), STATUS_INPUT,
                 "deeply");
    assert_fails(parse("a: 1\n---\nb: 2\n", &root), STATUS_INPUT, "second document");
    assert_fails(parse("just text", &root), STATUS_INPUT, "expected `key: value`");
}

static const char *urls_of(const char *wanted, const char *arch)
{
    struct recipes recipes = shipped();
    const struct driver_release *release;
    struct mirrors mirrors = {0};
    struct strings urls = {0};

    list_each (mirror, &recipes.mirrors)
        assert_ok(mirrors_set(arena, &mirrors, mirror->name, mirror->url, false));
    assert_ok(driver_choose(arena, &recipes, wanted, arch_find(arch), &release));
    struct lock_input input = driver_input(arena, &recipes, release);
    list_add(arena, &urls, input.blob.sha256);
    list_each (location, &input.blob.locations)
        list_add(arena, &urls,
                 mirror_url(arena, mirrors_find(&mirrors, location->mirror), location->path));
    return strings_join(arena, &urls, "\n");
}

TEST(the_catalog_asks_for_the_real_addresses)
{
    assert_string_equal(
        urls_of("550.54", "arm64"),
        "49072d0c36ed85c7d8046776d34886f9ede9a6e4f46d5c7d533e8a8921d94cc1\n"
        "https://us.download.nvidia.com/tesla/550.54.15/NVIDIA-Linux-aarch64-550.54.15.run\n"
        "https://download.nvidia.com/XFree86/Linux-aarch64/550.54.15/"
        "NVIDIA-Linux-aarch64-550.54.15.run");
    assert_true(starts_with(urls_of("550", "amd64"),
                            "ef8149f5b34595460145e9fbf82d3c92ee46735b856067aa94887b975cab9a2e\n"
                            "http://ftp.debian.org/debian/pool/non-free-firmware/n/"
                            "nvidia-graphics-drivers/"
                            "nvidia-graphics-drivers_550.163.01.orig-amd64.tar.gz\n"));
}

TEST(every_data_center_branch_has_a_release_for_both_architectures)
{
    struct strings branches =
        text_split(arena, "470 510 515 525 535 550 560 565 570 575 580 590 595 610 615 620", " ");
    struct recipes recipes = shipped();
    const struct driver_release *release;

    list_each (branch, &branches) {
        assert_ok(driver_choose(arena, &recipes, *branch, arch_find("aarch64"), &release));
        assert_ok(driver_choose(arena, &recipes, *branch, arch_find("x86_64"), &release));
        assert_true(release->data_center);
    }
}

TEST(every_release_has_its_branch_and_a_hash)
{
    struct recipes recipes = shipped();

    list_each (release, &recipes.drivers) {
        assert_non_null(lifecycle_branch(&recipes.lifecycle, release->version));
        assert_non_null(release->sha256);
    }
}

TEST(a_branch_is_supported_through_its_last_month)
{
    const struct lifecycle lifecycle = shipped().lifecycle;

    assert_false(lifecycle_has_ended(&lifecycle, "535.274.02", "2026-06"));
    assert_true(lifecycle_has_ended(&lifecycle, "535.274.02", "2026-07"));
    /* These have no date: a new-feature branch, and two that the catalog lacks. */
    assert_true(lifecycle_has_ended(&lifecycle, "590.48.01", "2026-06"));
    assert_true(lifecycle_has_ended(&lifecycle, "545.29.06", "2026-06"));
    assert_false(lifecycle_has_ended(&lifecycle, "999.1", "2026-06"));
}

TEST(kernels_imply_their_debian_release)
{
    const char *cases[][2] = {
        {"6.1", "12"},  {"6.1.0-50-cloud-amd64", "12"},
        {"6.6", "12"},  {"6.12.95+deb12-amd64", "12"},
        {"6.12", "13"}, {"6.12.107+deb13-arm64", "13"},
        {"6.16", "13"}, {"6.6.13+bpo-amd64", "12"},
    };
    struct recipes recipes = shipped();
    struct resolver resolver = {.arena = arena, .recipes = &recipes};

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct request request = {.kernels = text_split(arena, cases[i][0], " ")};
        struct target target;
        assert_ok(target_choose(&resolver, &request, &target));
        assert_string_equal(target.release->version, cases[i][1]);
    }
}

TEST(a_driver_that_handles_the_fourth_argument_itself_is_left_alone)
{
    struct recipes recipes = shipped();
    const struct condition *guard = &recipes.fixes.items[0].conditions.items[2];

    assert_true(guard->negated);
    assert_true(text_matches("#if X r = pci_resize_resource(a, b, c, 0); #else", guard->pattern));
    assert_false(text_matches("r = pci_resize_resource(a, b, c); f(d, e);", guard->pattern));
}

TEST(addresses_are_encoded_and_shown_without_credentials)
{
    struct mirrors mirrors = {0};

    assert_ok(mirrors_set(arena, &mirrors, "local", "/srv/my mirror/", false));
    assert_string_equal(mirror_url(arena, mirrors_find(&mirrors, "local"), "pool/a+b~c?.deb"),
                        "file:///srv/my%20mirror/pool/a%2Bb~c%3F.deb");
    assert_string_equal(url_redact(arena, "https://me:p@ss@example.org/a@b"),
                        "https://example.org/a@b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(yaml_numbers_stay_as_written),
        UNIT(yaml_that_could_grow_without_bound_is_refused),
        UNIT(the_catalog_asks_for_the_real_addresses),
        UNIT(every_data_center_branch_has_a_release_for_both_architectures),
        UNIT(every_release_has_its_branch_and_a_hash),
        UNIT(a_branch_is_supported_through_its_last_month),
        UNIT(kernels_imply_their_debian_release),
        UNIT(a_driver_that_handles_the_fourth_argument_itself_is_left_alone),
        UNIT(addresses_are_encoded_and_shown_without_credentials),
    };

    return cmocka_run_group_tests_name("recipes", tests, NULL, NULL);
}
