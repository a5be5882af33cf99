/* What users have stored must keep opening whole. Never edit a file in fixtures/stored; add one. */
#include "support.h"

#include "artifact/manifest.h"

TEST(a_version_1_manifest_and_its_lock_open_whole)
{
    autobuffer struct buffer text = {0};
    struct manifest manifest;

    assert_ok(file_read("tests/fixtures/stored/manifest-1.json", DOCUMENT_SIZE_LIMIT, &text));
    assert_ok(manifest_parse(arena, "manifest-1.json", text.data, text.size, &manifest));
    autojson json_t *again = manifest_to_json(&manifest);
    assert_string_equal(json_render(arena, again), text.data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {UNIT(a_version_1_manifest_and_its_lock_open_whole)};

    return cmocka_run_group_tests_name("stored", tests, NULL, NULL);
}
