#include "engine/sign.h"

#include "base/capacity.h"
#include "verify/verify.h"

/* Works on a private copy, so that the file cannot change between its check and its reading. */
static int open_expected(struct arena *arena, const char *path, const char *expected,
                         struct artifact *artifact)
{
    struct verdict verdict;
    struct hash found;

    autoclose int copy_fd = file_snapshot(path);
    TRY(copy_fd);
    TRY(sha256_of_file(copy_fd, path, &found));
    if (!text_equal(found.hex, expected))
        return fail(STATUS_INPUT,
                    "%s has the SHA-256 %s, not %s\nNothing was signed. Check that the file and "
                    "--digest come from the same build.",
                    path, found.hex, expected);
    TRY(artifact_open_file(arena, copy_fd, path, file_temporary(), ARTIFACT_CONTENT, artifact));
    TRY(verify_artifact(arena, artifact, NULL, &verdict));
    return verdict_report(&verdict, path);
}

int sign_run(struct arena *arena, const struct sign_options *options, struct build_result *result)
{
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    autosigner struct signer signer = {0};
    autooutputs struct outputs outputs = {0};
    scoped(cache_close) struct cache cache = CACHE_INIT;
    autowork struct work_directory work = WORK_DIRECTORY_INIT;
    struct pack_job job = {.arena = arena, .signer = &signer, .threads = usable_jobs()};

    TRY(open_expected(arena, options->artifact, options->sha256, &artifact));
    TRY(signing_load(arena, &options->signing, NULL, &signer));
    TRY(outputs_open(arena, options->output, &outputs));
    TRY(open_cache(arena, options->cache, &cache));
    TRY(work_directory_create(arena, &cache, &work));
    job.name = publish_name(arena, &artifact.manifest.lock, true);
    job.payload.root_fd = work.fd;
    TRY(pack_reopen(&job, &artifact));
    TRY(sign_modules(&job));
    TRY(publish_add_reopened(&outputs, &job));
    return publish_finish(&outputs, &job, NULL, result);
}
