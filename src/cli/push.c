/* nvbuild push */
#include "cli/command.h"
#include "cli/report.h"
#include "cli/translate.h"

static int run_push(const struct invocation *invocation)
{
    const struct push_options options =
        read_push_options(invocation->settings, invocation->operand);
    struct push_report report = {.arena = invocation->arena};
    const int status =
        push_run(invocation->arena, &options, NULL, &invocation->leading_operands, &report);

    report_push(invocation->result, &report);
    /* An extra tag stands in only for a tag that the registry would not move. */
    list_each (tag, &report.tags)
        if (!invocation->json && (!tag->is_extra || report.tags.items[0].is_extra))
            printf("%s@%s\n", tag->reference, tag->digest);
    return status;
}

const struct command push_command = {
    .name = "push",
    .operand = "ARTIFACT... REF",
    .summary = "Verify artifacts and upload them to an OCI registry",
    .options = "key cert passphrase-file sign builder-id force plain-http retries stall-timeout",
    .example = "push out/nvidia-*.operator.tar registry.example.org/driver --sign",
    .takes = TAKES(KIND_ARTIFACT),
    .run = run_push,
};
