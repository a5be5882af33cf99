/* The commands push, promote and pull. */
#include "cli/command.h"

static void print_tags(const struct invocation *invocation, const struct push_report *report)
{
    report_push(invocation->result, report);
    /* An extra tag stands in only for a tag that the registry would not move. */
    list_each (tag, &report->tags)
        if (!invocation->json && (!tag->is_extra || report->tags.items[0].is_extra))
            printf("%s@%s\n", tag->reference, tag->digest);
}

static int run_push(const struct invocation *invocation)
{
    const struct push_options options =
        read_push_options(invocation->settings, invocation->operand);
    struct push_report report = {.arena = invocation->arena};
    const int status =
        push_run(invocation->arena, &options, NULL, &invocation->leading_operands, &report);

    print_tags(invocation, &report);
    return status;
}

const struct command push_command = {
    .name = "push",
    .operand = "ARTIFACT... REF",
    .summary = "Verify artifacts and upload them to an OCI registry",
    .options = "key cert passphrase-file sign builder-id force " REGISTRY_OPTIONS,
    .example = "push out/nvidia-*.operator.tar registry.example.org/driver --sign",
    .takes = TAKES(KIND_ARTIFACT),
    .run = run_push,
};

static int run_promote(const struct invocation *invocation)
{
    struct push_report report = {.arena = invocation->arena};
    struct pull_options options;

    TRY(read_pull_options(invocation->arena, invocation->settings,
                          invocation->leading_operands.items[0], &options));
    const int status = promote_run(invocation->arena, &options, invocation->operand, &report);
    print_tags(invocation, &report);
    TRY(status);
    json_object_set_new(invocation->result, "signer_checked",
                        json_boolean(options.registry.certificate));
    if (!options.registry.certificate)
        log_note("the signer was not checked; pass --cert to check it");
    return 0;
}

const struct command promote_command = {
    .name = "promote",
    .operand = "REF REF",
    .summary = "Check an artifact and its evidence, and copy both to another repository",
    .options = "cert require-evidence force " REGISTRY_OPTIONS,
    .example = "promote registry.example.org/canary:TAG registry.example.org/driver",
    .run = run_promote,
};

static int run_pull(const struct invocation *invocation)
{
    struct pull_options options;
    struct pull_result result;

    TRY(read_pull_options(invocation->arena, invocation->settings, invocation->operand, &options));
    for (const enum option_id *id = (const enum option_id[]){OPT_KERNEL, OPT_DRIVER, OPT_MODULES,
                                                             OPT_PROFILE, OPT_FORMAT, OPTION_COUNT};
         *id != OPTION_COUNT; id++)
        if (!options.root && invocation->settings->origins[*id] == FROM_FLAG)
            return fail(STATUS_USAGE,
                        "--%s narrows what --from-root chooses, and there is no --from-root",
                        option_specs[*id].name);
    TRY(pull_run(invocation->arena, &options, &result));
    if (!result.is_signed)
        log_warning("it is unsigned: a kernel that enforces signatures will refuse its modules");
    else if (!options.registry.certificate)
        log_note("the signer was not checked; pass --cert to check it");
    json_object_update_new(invocation->result,
                           json_pack("{ss ss so ss sI}", "digest", result.digest, "format",
                                     result.format, "path", json_text(result.path), "sha256",
                                     result.sha256, "size", (json_int_t)result.size));
    json_object_set_new(invocation->result, "signer_checked",
                        json_boolean(options.registry.certificate));
    json_object_set_new(invocation->result, "changed", json_boolean(result.is_new));
    json_set_text(invocation->result, "sbom", result.sbom);
    json_set_text(invocation->result, "provenance", result.provenance);
    if (result.sbom)
        log_line("evidence", "its signature, provenance and SBOM hold");
    else if (result.is_signed)
        log_note("the registry has no signature, provenance or SBOM for it");
    if (!invocation->json)
        puts(result.path);
    return 0;
}

const struct command pull_command = {
    .name = "pull",
    .operand = "REF",
    .summary = "Download an artifact from an OCI registry, and verify it",
    .options = "arch cert require-evidence output from-root kernel driver modules profile "
               "format " REGISTRY_OPTIONS,
    .example = "pull registry.example.org/driver:TAG --cert signing-cert.der",
    .run = run_pull,
};
