/* nvbuild matrix */
#include "cli/command.h"
#include "cli/summary.h"
#include "vm/checklist.h"

/* What a matrix file may set; the rest belongs to the machine that runs it. */
#define FILE_OPTIONS "format verity package-revision " DRIVER_OPTIONS

struct shard {
    size_t first, end;
    const char *kernel; /* the one of a set, or NULL */
};

/* Neighbors stay together, as they share buildroots. */
static int read_shard(const struct invocation *invocation, size_t total, struct shard *ret)
{
    const char *given = setting_text(invocation->settings, OPT_SHARD), *text = given ?: "1/1";
    const char *colon = strchrnul(text, ':');
    const struct strings parts = text_split(
        invocation->arena, arena_strndup(invocation->arena, text, (size_t)(colon - text)), "/");
    int64_t index = 0, count = 0;

    if (parts.count != 2 || !text_to_number(parts.items[0], 10, &index) ||
        !text_to_number(parts.items[1], 10, &count) || index < 1 || index > count ||
        count > INT32_MAX)
        return fail(STATUS_USAGE, "--shard %s: expected I/N with I from 1 to N, such as 1/3", text);
    *ret = (struct shard){(size_t)(index - 1) * total / (size_t)count,
                          (size_t)index * total / (size_t)count, *colon ? colon + 1 : NULL};
    return 0;
}

static const char *beside_matrix(const struct invocation *invocation, const char *path)
{
    struct arena *arena = invocation->arena;

    return *path == '/' ? path : path_join(arena, path_parent(arena, invocation->operand), path);
}

static int read_image(const struct invocation *invocation, const char *path, struct matrix_job *job)
{
    struct definition *definition = arena_alloc(invocation->arena, sizeof(*definition));
    struct settings settings = *invocation->settings;
    struct context_options options;

    TRY(definition_read(invocation->arena, beside_matrix(invocation, path), definition));
    TRY(settings_read_map(definition->options, DEFINITION_OPTIONS, &settings));
    TRY(read_context_options(invocation->arena, &settings, &options));
    job->definition = definition;
    job->request = options.request;
    /* These are for the other targets. */
    job->request.formats = (struct formats){0};
    job->request.verity = false;
    job->request.package_revision = 0;
    return 0;
}

static int read_target(const struct invocation *invocation, const struct matrix *matrix,
                       const struct matrix_target *target, struct request *ret)
{
    struct arena *arena = invocation->arena;
    struct settings settings = *invocation->settings;
    struct context_options options;

    TRY(settings_read_map(target->options, FILE_OPTIONS, &settings));
    TRY(settings_read_map(matrix->options, FILE_OPTIONS, &settings));
    TRY(read_context_options(arena, &settings, &options));
    *ret = options.request;
    ret->os = target->os ? text_lower(arena, target->os) : NULL;
    ret->arch = target->names_arch ? target->arch : NULL;
    if (target->kernel_flavor)
        ret->kernel_flavor = text_lower(arena, target->kernel_flavor);
    list_each (choice, &target->kernels.choices)
        list_add(arena, &ret->kernels, plain_version(choice->name));
    if (!ends_with(target->driver, ".run"))
        ret->driver = plain_version(text_lower(arena, target->driver));
    else
        ret->runfile = beside_matrix(invocation, target->driver);
    return 0;
}

static int read_jobs(const struct invocation *invocation, struct matrix_jobs *jobs)
{
    struct arena *arena = invocation->arena;
    struct matrix matrix;
    struct shard shard;

    TRY(matrix_read(arena, invocation->operand, &matrix));
    TRY(read_shard(invocation, matrix.targets.count, &shard));
    for (size_t i = shard.first; i < shard.end; i++) {
        const struct matrix_target *target = &matrix.targets.items[i];
        struct matrix_job job = {
            .arch = target->arch,
            .kernels = target->kernels,
            .name = matrix_target_name(arena, target),
            .shard = arena_printf(arena, "%zu/%zu", i + 1, matrix.targets.count),
        };
        job.kernels.only = shard.kernel;
        if (shard.kernel && (job.kernels.choices.count != 1 || job.kernels.is_one_artifact ||
                             !job.kernels.choices.items[0].last))
            return fail(STATUS_USAGE, "--shard names a kernel, and %s is no set of them", job.name);
        TRY(target->image ? read_image(invocation, target->image, &job)
                          : read_target(invocation, &matrix, target, &job.request));
        list_add(arena, jobs, job);
    }
    return 0;
}

/* The oldest, of several. */
static const char *kernel_of(const struct matrix_job *job)
{
    return job->kernel_releases.count > 0 ? job->kernel_releases.items[0] : NULL;
}

static json_t *job_json(struct arena *arena, const struct matrix_job *job)
{
    json_t *object = must_allocate(
        json_pack("{so ss ss? ss? ss? ss ss? ss? ss so sb sf}", "name", json_text(job->name),
                  "shard", job->shard, "os", job->os, "kernel", kernel_of(job), "driver",
                  job->driver, "arch", job->arch->name, "build", job->build_name, "lock_sha256",
                  job->build_name ? job->lock_sha256.hex : NULL, "result",
                  outcome_names[job->outcome], "reason", json_text(job->reason), "new_kernel",
                  job->new_kernel, "seconds", (double)(int64_t)(job->seconds * 8) / 8));

    json_object_update_new(object, json_pack("{ss? so so sb}", "build_id", job->build_id, "changes",
                                             json_texts(&job->changes), "kernels",
                                             json_texts(&job->kernel_releases), "image",
                                             job->definition != NULL));
    report_build(object, &job->built);
    report_push(object, &job->pushed);
    report_publish(object, &job->published);
    if (job->error)
        json_object_set_new(object, "error", json_error(arena, job->status, job->error));
    return object;
}

static void print_table(const struct matrix_jobs *jobs)
{
    size_t name_width = strlen("TARGET"), kernel_width = strlen("KERNEL");

    list_each (job, jobs) {
        name_width = MAX(name_width, strlen(job->name));
        kernel_width = MAX(kernel_width, kernel_of(job) ? strlen(kernel_of(job)) : 0);
    }
    printf("%-*s  %-*s  %-10s  %-7s  %s\n", (int)name_width, "TARGET", (int)kernel_width, "KERNEL",
           "DRIVER", "RESULT", "REASON");
    list_each (job, jobs)
        printf("%-*s  %-*s  %-10s  %-7s  %s\n", (int)name_width, job->name, (int)kernel_width,
               kernel_of(job) ? kernel_of(job) : "-", job->driver ?: "-",
               outcome_names[job->outcome], job->reason);
    fflush(stdout);
}

static int write_junit(struct arena *arena, const struct matrix_jobs *jobs, const char *path)
{
    static const enum check_result results[] = {CHECK_SKIP, CHECK_PASS, CHECK_SKIP, CHECK_FAIL};
    struct checklist checklist = {.group = "matrix"};

    list_each (job, jobs)
        checklist_add(arena, &checklist, results[job->outcome], job->name, job->reason);
    return checklist_write_junit(arena, &checklist, "nvbuild matrix", path);
}

/* Fails if a target did. */
static int report(const struct invocation *invocation, const struct matrix_jobs *jobs)
{
    const char *junit = setting_text(invocation->settings, OPT_JUNIT);
    const char *summary = setting_text(invocation->settings, OPT_SUMMARY);
    const struct matrix_job *first = NULL;
    json_t *targets = json_array();
    size_t failures = 0;

    list_each (job, jobs) {
        json_array_append_new(targets, job_json(invocation->arena, job));
        if (job->outcome == OUTCOME_FAILED && failures++ == 0)
            first = job;
    }
    json_object_update_new(invocation->result,
                           json_pack("{sb so}", "ok", !first, "targets", targets));
    if (!invocation->json)
        print_table(jobs);
    if (junit)
        TRY(write_junit(invocation->arena, jobs, junit));
    if (summary)
        TRY(output_write(summary, summary_render(invocation->arena, invocation->operand, jobs)));
    if (first)
        return fail(first->status, "%zu of %zu targets failed; the first is %s", failures,
                    jobs->count, first->name);
    return 0;
}

int resolve_matrix(const struct invocation *invocation, const char *path, struct matrix_jobs *ret)
{
    struct matrix_options options = {
        .build = read_build_options(invocation->settings), .dry_run = true, .only_resolves = true};
    struct invocation own = *invocation;
    struct context_options sources;

    own.operand = path;
    TRY(read_jobs(&own, ret));
    TRY(read_context_options(invocation->arena, invocation->settings, &sources));
    sources.refresh = false;
    return matrix_run(invocation->arena, &sources, &options, ret);
}

static int run_matrix(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct matrix_options options = {
        .build = read_build_options(settings),
        .push = read_push_options(settings, setting_text(settings, OPT_PUSH)),
        .dry_run = setting_flag(settings, OPT_DRY_RUN),
    };
    struct context_options sources;
    struct matrix_jobs jobs = {0};

    TRY(output_check(setting_text(settings, OPT_JUNIT)));
    TRY(output_check(setting_text(settings, OPT_SUMMARY)));
    TRY(read_repository_options(settings, setting_text(settings, OPT_PUBLISH),
                                &options.repository));
    TRY(read_jobs(invocation, &jobs));
    TRY(read_context_options(invocation->arena, settings, &sources));
    options.build.signing = options.push.signing;
    options.build.signing.is_unsigned = setting_flag(settings, OPT_NO_SIGN);
    if (!options.dry_run)
        TRY(read_signing_options(settings, &options.build.signing));
    TRY(matrix_run(invocation->arena, &sources, &options, &jobs));
    return report(invocation, &jobs);
}

const struct command matrix_command = {
    .name = "matrix",
    .operand = "FILE",
    .summary = "Build the targets of a matrix file that are not built yet",
    .options = FILE_OPTIONS
    " " SOURCE_OPTIONS " " BUILD_OPTIONS " " REPOSITORY_OPTIONS
    " refresh shard dry-run push sign builder-id force plain-http publish junit summary",
    .example = "matrix ci/matrix.yaml --dry-run",
    .takes = TAKES(KIND_MATRIX),
    .run = run_matrix,
};
