/* What users have stored must keep opening whole. Never edit a file in fixtures/stored; add one. */
#include "support.h"

#include "artifact/manifest.h"
#include "installer/sysroot.h"
#include "recipe/definition.h"

TEST(a_version_1_manifest_and_its_lock_open_whole)
{
    autobuffer struct buffer text = {0};
    struct manifest manifest;

    assert_ok(file_read("tests/fixtures/stored/manifest-1.json", DOCUMENT_SIZE_LIMIT, &text));
    assert_ok(manifest_parse(arena, "manifest-1.json", text.data, text.size, &manifest));
    autojson json_t *again = manifest_to_json(&manifest);
    assert_string_equal(json_render(arena, again), text.data);
}

TEST(a_version_1_install_record_opens_whole)
{
    static const char path[] = "var/lib/nvbuild/installed.json";
    autobuffer struct buffer text = {0};
    autosysroot struct sysroot root = {.fd = -1};

    assert_ok(file_read("tests/fixtures/stored/install-1.json", DOCUMENT_SIZE_LIMIT, &text));
    assert_ok(tree_write(scratch_fd, path, text.data, text.size));
    assert_ok(sysroot_open(arena, scratch, &root));
    assert_ok(sysroot_save_record(&root));
    assert_string_equal(scratch_read(path),
                        text_replace(arena, text.data, "\"version\": 1", "\"version\": 2"));
}

TEST(an_install_record_may_be_laid_out_in_any_way_and_must_be_whole)
{
    static const char *const damaged[] = {
        "",
        "[]",
        "{}",
        "{\"format\":\"nvbuild-install\",\"version\":1",
        "{\"format\":\"nvbuild-install\",\"version\":1}x",
        "{\"format\":\"nvbuild-lock\",\"version\":1}",
        "{\"format\":\"nvbuild-install\",\"version\":1,\"files\":[\"../a\"]}"};
    struct install_record record;

    assert_ok(record_parse(arena, "record",
                           "\xef\xbb\xbf{\"files\" : [\"a\\/\\\"é\" "
                           "],\r\n\"later\":[],\"version\":1,\"format\":\"nvbuild-install\"}\r\n",
                           &record));
    autojson json_t *json = json_loads(record_render(arena, &record), 0, NULL);
    assert_string_equal(json_string_value(json_array_get(json_object_get(json, "files"), 0)),
                        "a/\"é");
    for (size_t i = 0; i < ARRAY_SIZE(damaged); i++)
        assert_fails(record_parse(arena, "record", damaged[i], &record), STATUS_INPUT, "record");
    assert_fails(
        record_parse(arena, "record", "{\"format\":\"nvbuild-install\",\"version\":3}", &record),
        STATUS_INPUT, "Use a newer nvbuild");
}

TEST(a_version_1_image_definition_opens_whole)
{
    struct definition image;

    assert_ok(definition_read(arena, "tests/fixtures/stored/image-1.yaml", &image));
    assert_string_equal(image.name, "pool");
    assert_string_equal(image.kubernetes.version, "1.34.3");
    assert_true(image.container_toolkit && image.secure_boot);
    assert_int_equal(image.size, 20LL << 30);
    assert_int_equal(image.files.items[0].mode, 0600);
    assert_string_equal(image.files.items[1].path, "etc/systemd/system/a.service");
    assert_string_equal(strings_join(arena, &image.enabled_units, " "), "a.service");
}

TEST(a_version_1_matrix_keeps_its_targets_and_their_order)
{
    struct strings names = {0};
    struct matrix matrix;

    assert_ok(matrix_read(arena, "tests/fixtures/stored/matrix-1.yaml", &matrix));
    list_each (target, &matrix.targets)
        list_add(arena, &names, matrix_target_name(arena, target));
    assert_string_equal(
        strings_join(arena, &names, ","),
        "debian:13 6.12 550 x86_64,ubuntu:24.04 6.8 550 x86_64,ubuntu:24.04 6.8 580 x86_64");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(a_version_1_manifest_and_its_lock_open_whole),
        UNIT(a_version_1_install_record_opens_whole),
        UNIT(an_install_record_may_be_laid_out_in_any_way_and_must_be_whole),
        UNIT(a_version_1_image_definition_opens_whole),
        UNIT(a_version_1_matrix_keeps_its_targets_and_their_order),
    };

    return cmocka_run_group_tests_name("stored", tests, NULL, NULL);
}
