#include "engine/matrix.h"

#include <malloc.h>

#include "artifact/labels.h"
#include "base/log.h"
#include "engine/presence.h"

enum {
    LARGE_BLOCK_SIZE = 128 << 10
};

struct matrix_state {
    struct arena *arena;
    const struct context_options *sources;
    const struct matrix_options *options;
    struct matrix_jobs *jobs;
    struct cache cache;
    struct buildroot_cache buildroots;
    struct signer signer;
    const char *push;
    struct oci_reference repository;
};

/* The context's arena lasts for this step of this job. */
typedef int job_step(struct matrix_state *run, struct matrix_job *job,
                     const struct context *context);

static void run_release(struct matrix_state *run)
{
    signer_release(&run->signer);
    work_folder_remove(&run->buildroots.work);
    cache_close(&run->cache);
}

/* Once for all targets, which then find it in the cache. */
static int refresh(const struct matrix_state *run)
{
    autocontext struct context context = CONTEXT_INIT;
    struct context_options sources = *run->sources;

    list_each (job, &run->jobs->list)
        sources.request.require_supported |= job->request.require_supported;
    return context_open(run->arena, &sources, &context);
}

static int prepare(struct matrix_state *run)
{
    if (run->push)
        TRY(oci_reference_parse(run->arena, run->push, &run->repository));
    if (run->repository.tag)
        return fail(STATUS_USAGE,
                    "--push %s has a tag, and each target needs its own\nName only the repository.",
                    run->push);
    if (run->sources->refresh)
        TRY(refresh(run));
    /* A plan needs no key. */
    if (!run->options->dry_run)
        TRY(signing_load(run->arena, &run->options->build.signing, NULL, &run->signer));
    TRY(open_cache(run->arena, run->sources->cache, &run->cache));
    return work_folder_create(run->arena, &run->cache, &run->buildroots.work);
}

static const struct signer *signer_of(const struct matrix_state *run)
{
    return run->signer.key ? &run->signer : NULL;
}

static int keep_lock(struct matrix_state *run, struct matrix_job *job, const struct lock *lock)
{
    struct arena *arena = run->arena;
    autoarena struct arena scratch = {0};
    autojson json_t *json = lock_to_json(lock);
    const char *text = json_render(&scratch, json);

    job->build_name = publish_name(arena, lock, !run->options->build.signing.is_unsigned);
    job->os = arena_printf(arena, "%s:%s", lock->os_id, lock->os_version);
    job->kernel = arena_strdup(arena, lock->kernels.items[0].release);
    job->driver = arena_strdup(arena, lock->driver_version);
    job->arch = lock->arch;
    job->lock_sha256 = lock_sha256(lock);
    job->lock_path = path_join(arena, run->buildroots.work.path, job->lock_sha256.hex);
    list_each (format, &lock->formats) {
        if (!(*format)->media_type)
            continue;
        struct strings tags =
            artifact_tags(arena, &(struct manifest){.format = *format, .lock = *lock});
        strings_add_all(arena, &job->tags, tags.items);
    }
    return file_write(job->lock_path, 0600, text, strlen(text));
}

/* Returns 1 if an earlier target has the same lock. One that would be overwritten is an error. */
static int find_duplicate(const struct matrix_state *run, struct matrix_job *job)
{
    for (const struct matrix_job *other = run->jobs->list.items; other < job; other++) {
        const char *shared =
            text_equal(other->build_name, job->build_name) ? job->build_name : NULL;
        list_each (tag, &job->tags)
            if (run->push && other->arch == job->arch && strings_contain(&other->tags, *tag))
                shared = *tag;
        if (!shared)
            continue;
        if (!text_equal(other->lock_sha256.hex, job->lock_sha256.hex))
            return fail(
                STATUS_USAGE,
                "this target and %s differ, and both would be %s\nMove one to a matrix of its own.",
                other->name, shared);
        job->reason = arena_printf(run->arena, "the same as %s", other->name);
        return 1;
    }
    return 0;
}

static int find_presence(struct arena *arena, const struct matrix_state *run,
                         const struct matrix_job *job, const struct lock *lock)
{
    struct registry registry = {.arena = arena,
                                .net = run->options->push.net,
                                .reference = run->repository,
                                .plain_http = run->options->push.plain_http};

    if (run->push)
        return presence_in_registry(&registry, &job->tags, lock);
    return presence_in_folder(arena, run->options->build.output, job->build_name, lock,
                              signer_of(run));
}

static int plan_job(struct matrix_state *run, struct matrix_job *job, const struct context *context)
{
    struct lock lock;

    TRY(context_lock(context, NULL, &lock));
    TRY(keep_lock(run, job, &lock));
    int is_duplicate = find_duplicate(run, job);
    TRY(is_duplicate);
    job->outcome = OUTCOME_SKIPPED;
    if (is_duplicate)
        return 0;
    int presence = find_presence(context->arena, run, job, &lock);
    TRY(presence);
    job->new_kernel = presence == PRESENCE_NONE;
    job->reason = presence == PRESENCE_NONE    ? "new kernel for this driver"
                  : presence == PRESENCE_OTHER ? "differs from the earlier build"
                  : run->push                  ? "in the registry"
                                               : "in the output folder";
    if (presence != PRESENCE_SAME || run->options->build.rebuild)
        job->outcome = OUTCOME_PLANNED;
    return 0;
}

static int build_job(struct matrix_state *run, struct matrix_job *job,
                     const struct context *context)
{
    struct strings paths = {0};
    struct lock lock;

    job->built.arena = job->pushed.arena = run->arena;
    TRY(lock_read(context->arena, job->lock_path, &lock));
    TRY(build_from_lock(context, &run->options->build,
                        &(struct build_inputs){&lock, signer_of(run), NULL, &run->buildroots},
                        &job->built));
    job->outcome = OUTCOME_BUILT;
    list_each (artifact, &job->built.artifacts)
        if (format_find(artifact->format)->media_type)
            list_add(context->arena, &paths, artifact->path);
    return run->push ? push_run(context->arena, &run->options->push, &paths, &job->pushed) : 0;
}

static int step_in_context(struct matrix_state *run, struct matrix_job *job, job_step *step)
{
    autoarena struct arena arena = {0};
    struct context_options sources = *run->sources;
    autocontext struct context context = CONTEXT_INIT;

    sources.request = job->request;
    sources.refresh = false;
    TRY(context_open(&arena, &sources, &context));
    return step(run, job, &context);
}

/* Only a signal ends the run. */
static int take_step(struct matrix_state *run, const char *label, job_step *step)
{
    list_each (job, &run->jobs->list) {
        const double began = seconds_now();
        if (job->outcome != OUTCOME_PLANNED)
            continue;
        log_line(label, "%s: %s", job->shard, job->name);
        job->status = -step_in_context(run, job, step);
        malloc_trim(0);
        job->seconds += seconds_now() - began;
        TRY(interrupt_check());
        if (job->status == 0)
            continue;
        log_line("error:", "%s", error_text());
        job->outcome = OUTCOME_FAILED;
        job->error = arena_strdup(run->arena, error_text());
        job->reason = arena_strndup(run->arena, job->error, strcspn(job->error, "\n"));
    }
    return 0;
}

int matrix_run(struct arena *arena, const struct context_options *sources,
               const struct matrix_options *options, struct matrix_jobs *jobs)
{
    scoped(run_release) struct matrix_state run = {
        .arena = arena,
        .sources = sources,
        .options = options,
        .jobs = jobs,
        .cache = CACHE_INIT,
        .buildroots = {.work = WORK_FOLDER_INIT},
        .push = options->push.reference,
    };

    /* Left alone, glibc raises this after the first target, and keeps later ones' blocks. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_SIZE);
    TRY(prepare(&run));
    TRY(take_step(&run, "plan", plan_job));
    return options->dry_run ? 0 : take_step(&run, "target", build_job);
}
