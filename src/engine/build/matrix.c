#include "engine/build/matrix.h"

#include <malloc.h>

enum {
    LARGE_BLOCK_SIZE = 128 << 10
};

/* In a file's name, for fnmatch(). */
#define ANY_ID "????????"

struct matrix_state {
    struct arena *arena;
    struct context_options sources;
    const struct matrix_options *options;
    struct matrix_jobs *jobs;
    struct context context; /* each job's is derived from it */
    struct shared_repos repos;
    struct dead_servers dead_servers;
    struct buildroot_cache buildroots;
    struct signer signer;
    const char *push;
    struct oci_reference repository;
    struct strings published; /* its tags, before this run */
    bool has_listed;
    const char *publish;
    LIST(struct repository) repositories; /* as they were before this run */
};

/* The context's arena lasts for this step of this job. */
typedef int job_step(struct matrix_state *run, struct matrix_job *job,
                     const struct context *context);

static void run_release(struct matrix_state *run)
{
    signer_release(&run->signer);
    work_directory_remove(&run->buildroots.work);
    shared_repos_close(&run->repos);
    context_close(&run->context);
}

/* The recipes are read, and refreshed, once for all targets. */
static int open_context(struct matrix_state *run)
{
    list_each (job, run->jobs)
        run->sources.request.require_supported |= job->request.require_supported;
    run->sources.net.dead = &run->dead_servers;
    TRY(context_open(run->arena, &run->sources, &run->context));
    run->sources.refresh = false;
    run->repos.client = run->context.resolver.client;
    return 0;
}

static int prepare(struct matrix_state *run)
{
    const struct signing_options *signing = &run->options->build.signing;

    if (run->push)
        TRY(oci_reference_parse(run->arena, run->push, &run->repository));
    if (run->repository.tag)
        return fail(STATUS_USAGE,
                    "--push %s has a tag, and each target needs its own\nName only the repository.",
                    run->push);
    TRY(open_context(run));
    if (run->push && run->options->push.signs && signing->is_unsigned)
        return fail(STATUS_USAGE, "--sign and --no-sign contradict each other");
    /* A plan needs no key. */
    if (run->publish && !run->options->dry_run)
        TRY(repository_check_options(run->arena, &run->options->repository));
    if (!run->options->dry_run)
        TRY(signing_load(run->arena, signing, NULL, &run->signer));
    else if (signing->certificate && !signing->is_unsigned)
        TRY(certificate_load(signing->certificate, &run->signer.certificate));
    return work_directory_create(run->arena, &run->context.cache, &run->buildroots.work);
}

static const struct signer *signer_of(const struct matrix_state *run)
{
    return run->signer.key ? &run->signer : NULL;
}

static bool has_series(const struct matrix_job *job)
{
    return list_any(choice, &job->kernels.choices, choice->last);
}

static int list_kernels(struct matrix_state *run, struct matrix_job *job,
                        const struct context *context)
{
    struct request request = context->request;

    TRY(resolve_kernel_set(&context->resolver, &job->kernels, &request));
    job->request.os = arena_strdup(run->arena, request.os);
    job->request.kernels =
        text_split(run->arena, strings_join(context->arena, &request.kernels, " "), " ");
    return 0;
}

/* One job for each kernel of a set, unless they are for one artifact. */
static void split_sets(struct matrix_state *run)
{
    struct arena *arena = run->arena;
    struct matrix_jobs split = {0};

    list_each (job, run->jobs) {
        if (!has_series(job) || job->kernels.is_one_artifact || job->outcome == OUTCOME_FAILED) {
            list_add(arena, &split, *job);
            continue;
        }
        list_each (release, &job->request.kernels) {
            struct matrix_job one = *job;
            one.name = arena_printf(arena, "%s, %s", job->name, *release);
            one.shard = arena_printf(arena, "%s:%s", job->shard, *release);
            one.request.kernels = text_split(arena, *release, " ");
            list_add(arena, &split, one);
        }
    }
    *run->jobs = split;
}

/* Matches that metapackage's file of any build. */
static const char *metapackage_pattern(struct arena *arena, const struct lock *lock,
                                       const struct identity *identity, const struct format *format,
                                       struct part part)
{
    const struct manifest any = {.format = format,
                                 .part = part,
                                 .lock = *lock,
                                 .ids = identity->ids,
                                 .build_id = ANY_ID,
                                 .signer_sha256 = ANY_ID};

    return part_file_name(arena, &any, "");
}

static int keep_lock(struct matrix_state *run, struct matrix_job *job, const struct lock *lock,
                     const struct identity *identity)
{
    struct arena *arena = run->arena;
    autoarena struct arena scratch = {0};
    const char *text = lock_text(&scratch, lock);
    const bool is_signed = !run->options->build.signing.is_unsigned;

    job->build_name = job->definition ? image_name(arena, job->definition, lock, is_signed)
                                      : publish_name(arena, lock, is_signed);
    job->build_id = arena_strdup(arena, identity->build_id);
    job->os = arena_printf(arena, "%s:%s", lock->os_id, lock->os_version);
    list_each (kernel, &lock->kernels)
        list_add(arena, &job->kernel_releases, arena_strdup(arena, kernel->release));
    job->driver = arena_strdup(arena, lock->driver_version);
    job->support = support_of(arena, &run->context.recipes, job->driver);
    job->arch = lock->arch;
    const struct strings formats = formats_names(&scratch, &lock->formats);
    job->formats = strings_join(arena, &formats, " ");
    job->lock_sha256 = lock_sha256(lock);
    job->lock_path = path_join(arena, run->buildroots.work.path, job->lock_sha256.hex);
    list_each (format, &lock->formats) {
        const struct parts parts = parts_of(arena, lock, *format);
        list_each (part, &parts)
            if (part->kind == PART_META)
                list_add(arena, &job->metapackages,
                         metapackage_pattern(arena, lock, identity, *format, *part));
        if (job->definition || !(*format)->media_type)
            continue;
        struct strings tags =
            artifact_version_tags(arena, &(struct manifest){.format = *format, .lock = *lock});
        strings_add_all(arena, &job->tags, tags.items);
    }
    return file_write(job->lock_path, 0600, text, strlen(text));
}

/* Returns 1 if an earlier target is the same build. One that would be overwritten is an error. */
static int find_duplicate(const struct matrix_state *run, struct matrix_job *job)
{
    for (const struct matrix_job *other = run->jobs->items; other < job; other++) {
        const char *shared =
            text_equal(other->build_name, job->build_name) ? job->build_name : NULL;
        list_each (tag, &job->tags)
            if (run->push && other->arch == job->arch && strings_contain(&other->tags, *tag))
                shared = *tag;
        list_each (pattern, &job->metapackages)
            if (!shared && text_equal(other->os, job->os) &&
                strings_contain(&other->metapackages, *pattern))
                shared = *pattern;
        if (!shared)
            continue;
        if (!text_equal(other->build_id, job->build_id) ||
            !text_equal(other->formats, job->formats))
            return fail(
                STATUS_USAGE,
                "this target and %s differ, and both would be %s\nMove one to a matrix of its own.",
                other->name, shared);
        job->reason = arena_printf(run->arena, "the same as %s", other->name);
        return 1;
    }
    return 0;
}

/* With `only_packages`, without the files that a registry stands for. */
static struct strings file_names(struct arena *arena, const struct matrix_job *job,
                                 const struct wanted_build *wanted, bool only_packages)
{
    const struct identity *identity = &wanted->identity;
    struct manifest manifest = {.lock = *wanted->lock,
                                .build_id = identity->build_id,
                                .ids = identity->ids,
                                .signer_sha256 = identity->signer};
    struct strings names = {0};

    if (job->definition) {
        list_each (format, &job->definition->formats)
            strings_printf(arena, &names, "%s.%s", job->build_name, *format);
        return names;
    }
    if (!identity->signer && !wanted->is_unsigned)
        manifest.signer_sha256 = ANY_ID;
    list_each (format, &wanted->lock->formats) {
        const struct parts parts = parts_of(arena, wanted->lock, *format);
        manifest.format = *format;
        list_each (part, &parts) {
            manifest.part = *part;
            if (!only_packages || part->kind != PART_WHOLE)
                list_add(arena, &names, part_file_name(arena, &manifest, job->build_name));
        }
    }
    return names;
}

/* Packages and disks go to no registry. */
static bool is_pushed(const struct matrix_state *run, const struct matrix_job *job)
{
    return run->push && job->tags.count > 0;
}

static bool is_published(const struct matrix_state *run, const struct matrix_job *job)
{
    return run->publish && job->metapackages.count > 0;
}

static int find_packages(struct arena *arena, struct matrix_state *run,
                         const struct wanted_build *wanted, struct presence *ret)
{
    list_each (format, &wanted->lock->formats) {
        if (!(*format)->indexer)
            continue;
        struct repository repository =
            repository_of(run->arena, run->publish, wanted->lock, *format);
        const struct repository *known =
            list_find(other, &run->repositories, text_equal(other->system, repository.system));
        if (!known) {
            TRY(repository_read(&repository, NULL, NULL));
            list_add(run->arena, &run->repositories, repository);
        }
        presence_in_repository(arena, known ?: &repository, *format, wanted, ret);
    }
    return 0;
}

static const char *place_of(const struct matrix_state *run, const struct matrix_job *job)
{
    if (is_pushed(run, job))
        return is_published(run, job) ? "in the registry and the repository" : "in the registry";
    return is_published(run, job) ? "in the repository" : "in the output directory";
}

static int find_presence(struct arena *arena, struct matrix_state *run,
                         const struct matrix_job *job, struct wanted_build *wanted,
                         struct presence *ret)
{
    struct registry registry = {.arena = arena,
                                .net = run->options->push.net,
                                .reference = run->repository,
                                .plain_http = run->options->push.plain_http};
    struct strings tags = {0};

    wanted->is_unsigned = run->options->build.signing.is_unsigned;
    wanted->needs_evidence = run->options->push.signs;
    wanted->certificate = run->signer.certificate;
    if (wanted->certificate)
        wanted->identity.signer =
            arena_strdup(arena, certificate_fingerprint(wanted->certificate).hex);
    wanted->metapackages = job->metapackages;
    if (is_pushed(run, job)) {
        if (!run->has_listed)
            TRY(registry_list_tags(&registry, &tags));
        run->has_listed = true;
        list_each (tag, &tags)
            list_add(run->arena, &run->published, arena_strdup(run->arena, *tag));
        wanted->names = job->tags;
        TRY(presence_in_registry(&registry, &run->published, wanted, ret));
        if (ret->reason || job->metapackages.count == 0)
            return 0;
    }
    if (is_published(run, job)) {
        TRY(find_packages(arena, run, wanted, ret));
        if (ret->reason || is_pushed(run, job) || job->tags.count == 0)
            return 0;
    }
    wanted->names = file_names(arena, job, wanted, is_pushed(run, job));
    return presence_in_directory(arena, run->options->build.output, wanted, ret);
}

static struct image_options image_options_of(const struct matrix_state *run,
                                             const struct matrix_job *job)
{
    return (struct image_options){.definition = job->definition,
                                  .build = run->options->build,
                                  .builder = run->options->push.builder};
}

static int resolve_job(const struct matrix_state *run, const struct matrix_job *job,
                       const struct context *context, struct lock *lock, struct identity *identity)
{
    struct image_options options = image_options_of(run, job);
    struct image_result image;

    if (!job->definition) {
        TRY(context_lock(context, NULL, lock));
        *identity = identity_of(context->arena, lock, NULL);
        return 0;
    }
    options.only_resolves = true;
    TRY(image_run(context->arena, context->options, &options, &image));
    *lock = image.lock;
    *identity = image.identity;
    return 0;
}

static int plan_job(struct matrix_state *run, struct matrix_job *job, const struct context *context)
{
    struct lock lock;
    struct wanted_build wanted = {.lock = &lock};
    struct presence presence = {0};

    TRY(resolve_job(run, job, context, &lock, &wanted.identity));
    TRY(keep_lock(run, job, &lock, &wanted.identity));
    job->outcome = OUTCOME_SKIPPED;
    if (run->options->only_resolves || TRY(find_duplicate(run, job)))
        return 0;
    TRY(find_presence(context->arena, run, job, &wanted, &presence));
    job->new_kernel = presence.is_absent;
    list_each (change, &presence.changes)
        list_add(run->arena, &job->changes, arena_strdup(run->arena, *change));
    job->reason = presence.reason ? arena_strdup(run->arena, presence.reason) : place_of(run, job);
    if (presence.reason || run->options->build.rebuild)
        job->outcome = OUTCOME_PLANNED;
    return 0;
}

static int build_image(struct matrix_state *run, struct matrix_job *job,
                       const struct context *context)
{
    const struct image_options options = image_options_of(run, job);
    struct context_options sources = *context->options;
    struct image_result image;

    sources.lock = job->lock_path;
    const int status = image_run(run->arena, &sources, &options, &image);
    job->built = image.disks;
    job->outcome = OUTCOME_BUILT;
    return status;
}

static int build_job(struct matrix_state *run, struct matrix_job *job,
                     const struct context *context)
{
    struct repository_options repository = run->options->repository;
    struct lock lock;

    /* They were signed a moment ago, or are meant to be unsigned. */
    repository.certificate = NULL;
    if (job->definition)
        return build_image(run, job, context);
    job->built.arena = job->pushed.arena = job->published.arena = run->arena;
    TRY(lock_read(context->arena, job->lock_path, &lock));
    TRY(build_from_lock(context, &run->options->build,
                        &(struct build_inputs){&lock, signer_of(run), NULL, &run->buildroots},
                        &job->built));
    job->outcome = OUTCOME_BUILT;
    struct strings paths =
        strings_select(context->arena, artifact, &job->built.artifacts,
                       format_find(artifact->format)->media_type, artifact->path);
    if (run->push)
        TRY(push_run(context->arena, &run->options->push, signer_of(run), &paths, &job->pushed));
    if (!is_published(run, job))
        return 0;
    paths = strings_select(context->arena, artifact, &job->built.artifacts,
                           format_find(artifact->format)->indexer, artifact->path);
    return repository_publish(context->arena, &repository, &paths, &job->published);
}

static int step_in_context(struct matrix_state *run, struct matrix_job *job, job_step *step)
{
    autoarena struct arena arena = {0};
    struct context_options sources = run->sources;
    struct context context;

    sources.request = job->request;
    context_derive(&arena, &run->context, &sources, &context);
    context.resolver.client.shared = &run->repos;
    return step(run, job, &context);
}

/* Only a signal ends the run. */
static int take_step(struct matrix_state *run, const char *label, job_step *step)
{
    list_each (job, run->jobs) {
        const double began = seconds_now();
        if (job->outcome != OUTCOME_PLANNED || (step == list_kernels && !has_series(job)))
            continue;
        log_line(label, "%s: %s", job->shard, job->name);
        job->status = -step_in_context(run, job, step);
        shared_repos_trim(&run->repos);
        malloc_trim(0);
        job->seconds += seconds_now() - began;
        TRY(interrupt_check());
        if (job->status == 0)
            continue;
        log_line("error:", "%s", error_text());
        job->outcome = OUTCOME_FAILED;
        job->error = arena_strdup(run->arena, error_text());
        job->reason = text_before(run->arena, job->error, "\n");
    }
    return 0;
}

int matrix_run(struct arena *arena, const struct context_options *sources,
               const struct matrix_options *options, struct matrix_jobs *jobs)
{
    scoped(run_release) struct matrix_state run = {
        .arena = arena,
        .sources = *sources,
        .options = options,
        .jobs = jobs,
        .context = CONTEXT_INIT,
        .dead_servers = {.arena = arena},
        .buildroots = {.work = WORK_DIRECTORY_INIT},
        .push = options->push.reference,
        .publish = options->repository.directory,
    };

    /* Left alone, glibc raises this after the first target, and keeps later ones' blocks. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_SIZE);
    TRY(prepare(&run));
    TRY(take_step(&run, "kernels", list_kernels));
    split_sets(&run);
    TRY(take_step(&run, "plan", plan_job));
    shared_repos_close(&run.repos);
    return options->dry_run ? 0 : take_step(&run, "target", build_job);
}
