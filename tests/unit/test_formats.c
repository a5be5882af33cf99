/* The packers and the verifier, on every format in the table. */
#include "support.h"

#include "artifact/artifact.h"
#include "pack/packages.h"
#include "sample.h"
#include "verify/verify.h"

static const char *pack(const struct pack_job *job, const struct format *format, const char *name)
{
    autoclose int fd = tree_create(scratch_fd, name);

    assert_ok(fd);
    assert_ok(
        pack_write(job, format, parts_of(arena, &job->manifest.lock, format).items[0], fd, name));
    return path_join(arena, scratch, name);
}

static const char *hash_of(const char *path)
{
    autoclose int fd = file_open(path);
    struct hash hash;

    assert_ok(sha256_of_file(fd, path, &hash));
    return arena_strdup(arena, hash.hex);
}

static const char *path_in(const char *format, const char *name)
{
    const struct pack_job job = sample_job();
    autoartifact struct artifact artifact = ARTIFACT_INIT;

    assert_ok(artifact_open(arena, pack(&job, format_find(format), format), ARTIFACT_METADATA,
                            &artifact));
    list_each (file, &artifact.manifest.files)
        if (text_equal(path_name(file->path), name))
            return file->path;
    return "";
}

/* The faults of these checks, a line each. */
static const char *faults_of(const char *path, X509 *trusted, const char *checks)
{
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    struct verdict verdict;
    const char *text = "";

    assert_ok(artifact_open(arena, path, ARTIFACT_CONTENT, &artifact));
    assert_ok(verify_artifact(arena, &artifact, trusted, &verdict));
    list_each (fault, &verdict.faults)
        if (word_in(fault->check, checks))
            text = arena_printf(arena, "%s%s: %s\n", text, path_name(fault->path), fault->message);
    return text;
}

static void make_signer(const char *name, struct signer *signer)
{
    const char *key = arena_printf(arena, "%s/%s.key", scratch, name),
               *certificate = arena_printf(arena, "%s.crt", key);

    assert_ok(key_generate(key, certificate, name, NULL, KEY_BITS));
    assert_ok(signer_load(signer, key, certificate, NULL));
}

TEST(no_two_formats_share_a_name_a_suffix_or_a_tag)
{
    struct manifest manifest = sample_job().manifest;
    struct strings seen = {0};

    assert_string_equal(all_formats[0]->name, "tar");
    for (const struct format *const *format = all_formats; *format; format++) {
        manifest.format = *format;
        const char *own[] = {(*format)->name, (*format)->suffix,
                             artifact_tags(arena, &manifest).items[0]};
        assert_ptr_equal(format_find((*format)->name), *format);
        for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
            assert_false(strings_contain(&seen, own[i]));
            list_add(arena, &seen, own[i]);
        }
    }
    assert_null(format_find("zip"));
}

TEST(each_format_puts_a_role_where_its_consumer_looks)
{
    assert_string_equal(path_in("tar", SAMPLE_LIBRARY), "usr/lib/x86_64-linux-gnu/" SAMPLE_LIBRARY);
    assert_string_equal(path_in("tar", "nvidia.icd"), "etc/OpenCL/vendors/nvidia.icd");
    assert_string_equal(path_in("sysext", "nvidia.icd"),
                        "usr/share/factory/etc/OpenCL/vendors/nvidia.icd");
    assert_string_equal(path_in("talos", SAMPLE_LIBRARY), "rootfs/usr/local/lib/" SAMPLE_LIBRARY);
    assert_string_equal(path_in("gke", SAMPLE_LIBRARY),
                        "home/kubernetes/bin/nvidia/lib64/" SAMPLE_LIBRARY);
    assert_string_equal(path_in("operator", "nvidia.icd"), "etc/OpenCL/vendors/nvidia.icd");
}

TEST(every_format_is_reproducible_and_verifies_for_its_own_signer_alone)
{
    autosigner struct signer signer = {0};
    autosigner struct signer other = {0};
    struct pack_job job = sample_job();

    make_signer("own", &signer);
    make_signer("other", &other);
    job.signer = &signer;
    for (const struct format *const *format = all_formats; *format; format++) {
        job.threads = 1;
        const char *path = pack(&job, *format, "first");
        job.threads = 3;
        assert_string_equal(hash_of(pack(&job, *format, "second")), hash_of(path));
        assert_string_equal(faults_of(path, signer.certificate, "signature files format"), "");
        assert_non_null(strstr(faults_of(path, other.certificate, "signature"), "manifest.json: "));
    }
}

TEST(verify_names_what_an_artifact_lacks)
{
    const struct pack_job job = sample_job();
    const char *faults =
        faults_of(pack(&job, all_formats[0], "packed"), NULL, "completeness architecture");

    assert_non_null(strstr(faults, "libcuda.so.1: the artifact lacks this library\n"));
    assert_non_null(strstr(faults, "nvidia-smi: the artifact lacks this tool\n"));
    assert_non_null(strstr(faults, SAMPLE_LIBRARY ": it is not an ELF file\n"));
    assert_null(strstr(faults, "LICENSE"));
}

TEST(an_extension_may_not_hide_the_module_index)
{
    struct pack_job job = sample_job();

    sample_add(&job, ROLE_DATA, "modules.dep", "");
    assert_string_equal(faults_of(pack(&job, format_find("sysext"), "packed"), NULL, "format"),
                        "modules.dep: it would hide the host's module index\n");
    assert_string_equal(faults_of(pack(&job, format_find("tar"), "packed"), NULL, "format"), "");
}

TEST(a_lock_with_no_quirks_has_those_of_its_systems_recipe)
{
    struct lock lock = sample_job().manifest.lock, again;
    const struct value *root;

    assert_null(lock.quirks.driver_unit);
    lock.os_id = "flatcar";
    autojson json_t *json = lock_to_json(&lock);
    const char *text = json_render(arena, json);
    assert_null(strstr(text, "quirks"));
    assert_ok(value_parse_json(arena, "lock", text, strlen(text), &root));
    assert_ok(lock_from_value(root, &again));
    assert_string_equal(again.quirks.driver_unit, "nvidia.service");
    assert_true(again.quirks.read_only_usr);
    assert_string_equal(lock_sha256(&again).hex, lock_sha256(&lock).hex);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(no_two_formats_share_a_name_a_suffix_or_a_tag),
        UNIT(each_format_puts_a_role_where_its_consumer_looks),
        UNIT(every_format_is_reproducible_and_verifies_for_its_own_signer_alone),
        UNIT(verify_names_what_an_artifact_lacks),
        UNIT(an_extension_may_not_hide_the_module_index),
        UNIT(a_lock_with_no_quirks_has_those_of_its_systems_recipe),
    };

    return cmocka_run_group_tests_name("formats", tests, NULL, NULL);
}
