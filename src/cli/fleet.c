/* nvbuild fleet */
#include "fleet/fleet.h"
#include "cli/command.h"

#define FORMS "text markdown html kernels"

static int read_matrix(const struct invocation *invocation, const char *path,
                       struct wanted_pairs *ret)
{
    struct matrix_jobs jobs = {0};

    TRY(resolve_matrix(invocation, path, &jobs));
    list_each (job, &jobs) {
        if (job->outcome == OUTCOME_FAILED)
            return fail(
                job->status,
                "cannot tell what %s builds: %s\nCorrect that target, or leave --matrix out.", path,
                job->reason);
        list_each (kernel, &job->kernel_releases)
            list_add(invocation->arena, ret, (struct wanted_pair){*kernel, job->driver});
    }
    return 0;
}

static int print_kernels(const struct fleet *fleet)
{
    const struct strings kernels = fleet_kernels(fleet);

    if (kernels.count == 0)
        return fail(STATUS_INPUT,
                    "no node with a GPU has named its kernel\nWithout --as, the report says why.");
    puts("kernels:");
    list_each (kernel, &kernels)
        printf("  - '%s'\n", *kernel);
    return 0;
}

static int run_fleet(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const char *form = setting_text(settings, OPT_AS) ?: "text",
               *matrix = setting_text(settings, OPT_MATRIX);
    const bool all = setting_flag(settings, OPT_ALL);
    struct fleet fleet = {.arena = invocation->arena};
    struct strings paths = invocation->leading_operands;
    struct wanted_pairs wanted = {0};
    struct recipes recipes;

    if (!word_in(form, FORMS))
        return fail(STATUS_USAGE, "--as: `nvbuild fleet` takes text, markdown, html or kernels");
    list_add(fleet.arena, &paths, invocation->operand);
    TRY(fleet_read(&fleet, &paths));
    TRY(read_catalog(invocation, &recipes));
    if (matrix)
        TRY(read_matrix(invocation, matrix, &wanted));
    fleet_examine(&fleet, &recipes, matrix ? &wanted : NULL);
    const struct fleet_report report = fleet_summarize(&fleet);
    if (invocation->json)
        json_object_update_new(invocation->result, fleet_to_json(&report));
    else if (text_equal(form, "kernels"))
        TRY(print_kernels(&fleet));
    else if (text_equal(form, "html"))
        fputs(fleet_as_html(&report), stdout);
    else
        fputs(text_equal(form, "text") ? fleet_as_text(&report, all)
                                       : fleet_as_markdown(&report, all),
              stdout);
    return 0;
}

const struct command fleet_command = {
    .name = "fleet",
    .operand = "FILE...",
    .summary = "Report on nodes: their drivers, their health and the advisories",
    .options = "as all matrix refresh " SOURCE_OPTIONS,
    .example = "fleet nodes.json --as html >fleet.html",
    .takes = TAKES(KIND_UNKNOWN),
    .run = run_fleet,
};
