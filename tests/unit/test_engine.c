/* The engine, through its typed options and results. */
#include "support.h"

#include "engine/build/matrix.h"
#include "engine/build/publish.h"
#include "engine/test/test.h"
#include "sample.h"

static const char *at(const char *name)
{
    return path_join(arena, scratch, name);
}

static struct context_options offline_sources(void)
{
    setenv("NVBUILD_CACHE_SECRET", "a-secret-for-the-tests", 1);
    return (struct context_options){.cache = at("cache"), .sandbox = "auto", .offline = true};
}

static void publish_text(struct outputs *outputs, const struct pack_job *job, const char *name,
                         struct build_result *result)
{
    struct output *output;

    assert_ok(outputs_open(arena, at("out"), outputs));
    assert_ok(outputs_add(outputs, name, "tar", &output));
    assert_ok(fd_write_all(output->file.fd, name, "abc", 3));
    assert_null(scratch_read(path_join(arena, "out", name)));
    assert_ok(publish_finish(outputs, job, NULL, result));
}

TEST(publishing_names_the_files_and_keeps_other_sums)
{
    static const char abc[] = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const struct pack_job job = sample_job();
    struct build_result result = {.arena = arena};
    autooutputs struct outputs outputs = {0};

    scratch_write("out/kept", "abc");
    scratch_write("out/SHA256SUMS", arena_printf(arena, "%s  gone\n%s  kept\n", abc, abc));
    publish_text(&outputs, &job, "new", &result);
    assert_int_equal(result.artifacts.count, 1);
    assert_string_equal(result.artifacts.items[0].sha256.hex, abc);
    assert_int_equal(result.artifacts.items[0].size, 3);
    assert_string_equal(result.lock, at("out/sample.lock.json"));
    assert_string_equal(scratch_read("out/SHA256SUMS"),
                        arena_printf(arena, "%s  kept\n%s  new\n%s  sample.lock.json\n", abc, abc,
                                     lock_sha256(&job.manifest.lock).hex));
}

TEST(an_artifact_that_fails_verify_leaves_no_directory)
{
    const struct pack_job job = sample_job();
    struct outputs outputs;

    assert_ok(outputs_open(arena, at("out"), &outputs));
    assert_fails(publish_add(&outputs, &job), STATUS_INPUT, "nothing was written");
    outputs_close(&outputs);
    assert_int_equal(access(at("out"), F_OK), -1);
}

TEST(outputs_are_recalled_only_while_they_are_intact)
{
    const struct pack_job job = sample_job();
    scoped(cache_close) struct cache cache = CACHE_INIT;
    struct build_result result = {.arena = arena};
    struct outputs outputs;

    assert_ok(open_cache(arena, offline_sources().cache, &cache));
    publish_text(&outputs, &job, "new", &result);
    assert_ok(outputs_remember(&cache, &job, &outputs));
    outputs_close(&outputs);
    for (int is_intact = 1; is_intact >= 0; is_intact--) {
        assert_ok(outputs_open(arena, at("out"), &outputs));
        assert_int_equal(outputs_recall(&cache, &job, &outputs), is_intact);
        outputs_close(&outputs);
        scratch_write("out/new", "abd");
    }
}

TEST(an_artifact_with_no_sbom_is_not_a_finished_target)
{
    const struct pack_job job = sample_job();
    struct build_result result = {.arena = arena};
    autooutputs struct outputs outputs = {0};

    const struct wanted_build wanted = {.lock = &job.manifest.lock,
                                        .identity = identity_of(arena, &job.manifest.lock, NULL),
                                        .names = text_split(arena, "sample.tar.zst", " ")};
    struct presence presence;

    assert_ok(presence_in_directory(arena, at("out"), &wanted, &presence));
    assert_string_equal(presence.reason, "new kernel and driver");
    publish_text(&outputs, &job, "sample.tar.zst", &result);
    assert_ok(presence_in_directory(arena, at("out"), &wanted, &presence));
    assert_string_equal(presence.reason, "the earlier copy is damaged or incomplete");
}

TEST(a_build_id_covers_content_and_not_where_it_was_found)
{
    struct pack_job job = sample_job();
    struct lock *lock = &job.manifest.lock;
    const struct identity first = identity_of(arena, lock, NULL);
    struct lock_input *driver = &lock->inputs.items[lock_driver(lock) - lock->inputs.items];

    driver->blob.name = "renamed.run";
    list_add(arena, &driver->blob.locations, (struct location){.mirror = "other", .path = "place"});
    lock->guest = lock->kernels.items[0].buildroot;
    lock->guest_boot.x86_64_level = 3;
    assert_string_equal(identity_of(arena, lock, NULL).build_id, first.build_id);
    driver->blob.sha256 = arena_strdup(arena, sha256_of("", 0).hex);
    lock->btf = !lock->btf;
    const struct identity second = identity_of(arena, lock, NULL);
    const struct strings changes = identity_changes(arena, &first, &second);
    assert_string_equal(strings_join(arena, &changes, " "), "driver setting");
}

TEST(a_request_that_cannot_be_resolved_makes_nothing)
{
    const struct build_options options = {
        .signing = {.is_unsigned = true}, .output = at("out"), .jobs = 1};
    struct context_options sources = offline_sources();
    struct build_result result = {.arena = arena};

    sources.request = (struct request){.kernels = text_split(arena, "6.12", " "), .driver = "1.2"};
    assert_fails(build_run(arena, &sources, &options, &result), STATUS_TARGET,
                 "the catalog has no driver 1.2");
    assert_null(result.log);
    assert_int_equal(access(at("out"), F_OK), -1);
}

TEST(each_failure_in_a_matrix_stays_with_its_target)
{
    const struct matrix_options options = {.build = {.output = at("out"), .jobs = 1},
                                           .dry_run = true};
    const struct context_options sources = offline_sources();
    const struct strings kernels = text_split(arena, "6.12", " ");
    struct matrix_jobs jobs = {0};

    list_add(arena, &jobs,
             (struct matrix_job){.name = "unknown",
                                 .shard = "1/2",
                                 .request = {.os = "plan9", .kernels = kernels, .driver = "580"}});
    list_add(
        arena, &jobs,
        (struct matrix_job){.name = "uncached",
                            .shard = "2/2",
                            .request = {.os = "debian:13", .kernels = kernels, .driver = "580"}});
    assert_ok(matrix_run(arena, &sources, &options, &jobs));
    assert_int_equal(jobs.items[0].status, STATUS_TARGET);
    assert_string_equal(jobs.items[0].reason, "no recipe for the OS \"plan9\"");
    assert_int_equal(jobs.items[1].outcome, OUTCOME_FAILED);
    assert_int_equal(jobs.items[1].status, STATUS_NETWORK);
}

TEST(a_test_boots_nothing_that_fails_verify)
{
    const struct pack_job job = sample_job();
    const struct context_options sources = offline_sources();
    autoclose int fd = tree_create(scratch_fd, "packed");
    struct test_result result;

    assert_ok(pack_write(&job, all_formats[0], (struct part){0}, fd, "packed"));
    assert_ok(test_run(arena, &sources, &(struct test_options){.path = at("packed")}, &result));
    assert_int_equal(result.checklist.checks.count, 1);
    assert_int_equal(result.checklist.checks.items[0].result, CHECK_FAIL);
    assert_null(result.log);
}

TEST(a_guests_results_count_between_begin_and_end)
{
    struct checklist checklist = {0};

    assert_false(checklist_read(arena, &checklist,
                                "pass\tearly\nbegin\npass\tone\nskip\ttwo\twhy\nnoise\n"));
    assert_int_equal(checklist.checks.count, 3);
    assert_string_equal(checklist.checks.items[1].detail, "why");
    assert_int_equal(checklist_count(&checklist, CHECK_FAIL), 1);
    assert_true(checklist_read(arena, &checklist, "begin\nend\nfail\tlate\n"));
    assert_int_equal(checklist.checks.count, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT(publishing_names_the_files_and_keeps_other_sums),
        UNIT(an_artifact_that_fails_verify_leaves_no_directory),
        UNIT(outputs_are_recalled_only_while_they_are_intact),
        UNIT(an_artifact_with_no_sbom_is_not_a_finished_target),
        UNIT(a_build_id_covers_content_and_not_where_it_was_found),
        UNIT(a_request_that_cannot_be_resolved_makes_nothing),
        UNIT(each_failure_in_a_matrix_stays_with_its_target),
        UNIT(a_test_boots_nothing_that_fails_verify),
        UNIT(a_guests_results_count_between_begin_and_end),
    };

    return cmocka_run_group_tests_name("engine", tests, NULL, NULL);
}
