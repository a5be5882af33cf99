/* nvbuild matrix */
#include "engine/matrix.h"

#include <sys/param.h>

#include "cli/command.h"
#include "cli/report.h"
#include "cli/translate.h"
#include "recipe/matrix.h"
#include "vm/checklist.h"

/* What a matrix file may set; the rest belongs to the machine that runs it. */
#define FILE_OPTIONS "format verity package-revision " DRIVER_OPTIONS

/* Neighbors stay together, as they share buildroots. */
static int read_shard(const struct invocation *invocation, size_t total, size_t *ret_first,
                      size_t *ret_end)
{
    const char *text = setting_text(invocation->settings, OPT_SHARD);
    const struct strings parts = text_split(invocation->arena, text ? text : "1/1", "/");
    int64_t index = 0, count = 0;

    if (parts.count != 2 || !text_to_number(parts.items[0], 10, &index) ||
        !text_to_number(parts.items[1], 10, &count) || index < 1 || index > count ||
        count > INT32_MAX)
        return fail(STATUS_USAGE, "--shard %s: expected I/N with I from 1 to N, such as 1/3", text);
    *ret_first = (size_t)(index - 1) * total / (size_t)count;
    *ret_end = (size_t)index * total / (size_t)count;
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
    if (target->kernel)
        list_add(arena, &ret->kernels, plain_version(target->kernel));
    if (!ends_with(target->driver, ".run"))
        ret->driver = plain_version(text_lower(arena, target->driver));
    else if (*target->driver == '/')
        ret->runfile = target->driver;
    else
        ret->runfile = path_join(arena, path_parent(arena, invocation->operand), target->driver);
    return 0;
}

static int read_jobs(const struct invocation *invocation, struct matrix_jobs *jobs)
{
    struct arena *arena = invocation->arena;
    struct matrix matrix;
    size_t first, end;

    TRY(matrix_read(arena, invocation->operand, &matrix));
    TRY(read_shard(invocation, matrix.targets.count, &first, &end));
    for (size_t i = first; i < end; i++) {
        const struct matrix_target *target = &matrix.targets.items[i];
        struct matrix_job job = {
            .arch = target->arch,
            .name = matrix_target_name(arena, target),
            .shard = arena_printf(arena, "%zu/%zu", i + 1, matrix.targets.count),
        };
        TRY(read_target(invocation, &matrix, target, &job.request));
        list_add(arena, &jobs->list, job);
    }
    return 0;
}

static const char *const outcome_names[] = {"planned", "built", "skipped", "failed"};

static json_t *job_json(struct arena *arena, const struct matrix_job *job)
{
    json_t *object = must_allocate(
        json_pack("{so ss ss? ss? ss? ss ss? ss? ss so sb sf}", "name", json_text(job->name),
                  "shard", job->shard, "os", job->os, "kernel", job->kernel, "driver", job->driver,
                  "arch", job->arch->name, "build", job->build_name, "lock_sha256",
                  job->build_name ? job->lock_sha256.hex : NULL, "result",
                  outcome_names[job->outcome], "reason", json_text(job->reason), "new_kernel",
                  job->new_kernel, "seconds", (double)(int64_t)(job->seconds * 8) / 8));

    report_build(object, &job->built);
    report_push(object, &job->pushed);
    if (job->error)
        json_object_set_new(object, "error", json_error(arena, job->status, job->error));
    return object;
}

static void print_table(const struct matrix_jobs *jobs)
{
    size_t name_width = strlen("TARGET"), kernel_width = strlen("KERNEL");

    list_each (job, &jobs->list) {
        name_width = MAX(name_width, strlen(job->name));
        kernel_width = MAX(kernel_width, job->kernel ? strlen(job->kernel) : 0);
    }
    printf("%-*s  %-*s  %-10s  %-7s  %s\n", (int)name_width, "TARGET", (int)kernel_width, "KERNEL",
           "DRIVER", "RESULT", "REASON");
    list_each (job, &jobs->list)
        printf("%-*s  %-*s  %-10s  %-7s  %s\n", (int)name_width, job->name, (int)kernel_width,
               job->kernel ? job->kernel : "-", job->driver ? job->driver : "-",
               outcome_names[job->outcome], job->reason);
    fflush(stdout);
}

static int write_junit(struct arena *arena, const struct matrix_jobs *jobs, const char *path)
{
    static const enum check_result results[] = {CHECK_SKIP, CHECK_PASS, CHECK_SKIP, CHECK_FAIL};
    struct checklist checklist = {.group = "matrix"};

    list_each (job, &jobs->list)
        checklist_add(arena, &checklist, results[job->outcome], job->name, job->reason);
    return checklist_write_junit(arena, &checklist, "nvbuild matrix", path);
}

/* Fails if a target did. */
static int report(const struct invocation *invocation, const struct matrix_jobs *jobs)
{
    const char *junit = setting_text(invocation->settings, OPT_JUNIT);
    const struct matrix_job *first = NULL;
    json_t *targets = json_array();
    size_t failures = 0;

    list_each (job, &jobs->list) {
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
    if (first)
        return fail(first->status, "%zu of %zu targets failed; the first is %s", failures,
                    jobs->list.count, first->name);
    return 0;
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
    TRY(read_jobs(invocation, &jobs));
    TRY(read_context_options(invocation->arena, settings, &sources));
    if (options.dry_run)
        options.build.signing.is_unsigned = setting_flag(settings, OPT_NO_SIGN);
    else
        TRY(read_signing_options(settings, &options.build.signing));
    TRY(matrix_run(invocation->arena, &sources, &options, &jobs));
    return report(invocation, &jobs);
}

const struct command matrix_command = {
    .name = "matrix",
    .operand = "FILE",
    .summary = "Build the targets of a matrix file that are not built yet",
    .options = FILE_OPTIONS " " SOURCE_OPTIONS " " BUILD_OPTIONS
                            " refresh shard dry-run push plain-http junit",
    .run = run_matrix,
};
