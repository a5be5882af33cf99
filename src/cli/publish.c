/* nvbuild publish */
#include "cli/command.h"

static int run_publish(const struct invocation *invocation)
{
    struct repository_report report = {.arena = invocation->arena};
    struct repository_options options;

    TRY(read_repository_options(invocation->settings, invocation->operand, &options));
    const int status =
        repository_publish(invocation->arena, &options, &invocation->leading_operands, &report);
    report_publish(invocation->result, &report);
    TRY(status);
    log_line("publish", "%zu added, %zu were there, %zu removed", report.added.count,
             report.present.count, report.removed.count);
    list_each (path, &report.subscription)
        if (!invocation->json)
            puts(*path);
    return 0;
}

const struct command publish_command = {
    .name = "publish",
    .operand = "ARTIFACT... DIR",
    .summary = "Verify packages and add them to a signed apt or dnf repository",
    .options = REPOSITORY_OPTIONS " cert force",
    .example = "publish out/*.deb /srv/drivers --gpg-key drivers@example.org",
    .takes = TAKES(KIND_ARTIFACT),
    .run = run_publish,
};
