/* nvbuild build */
#include "cli/command.h"
#include "cli/report.h"
#include "cli/translate.h"

static int run_build(const struct invocation *invocation)
{
    struct build_options options = read_build_options(invocation->settings);
    struct build_result result = {.arena = invocation->arena};
    struct context_options sources;

    TRY(read_context_options(invocation->arena, invocation->settings, &sources));
    TRY(read_signing_options(invocation->settings, &options.signing));
    const int status = build_run(invocation->arena, &sources, &options, &result);
    report_build(invocation->result, &result);
    return status;
}

const struct command build_command = {
    .name = "build",
    .summary = "Compile, sign, pack and verify a driver",
    .options = REQUEST_OPTIONS " " SOURCE_OPTIONS " " BUILD_OPTIONS " lock log keep-work",
    .example = "--kernel 6.12 --driver lts --format tar",
    .run = run_build,
};
