/* nvbuild verify */
#include "verify/verify.h"

#include "base/log.h"
#include "cli/command.h"

static void report_json(json_t *result, const struct manifest *manifest,
                        const struct verdict *verdict, bool signer_checked)
{
    json_t *faults = json_array();

    list_each (fault, &verdict->faults)
        json_array_append_new(faults, json_pack("{ss so so}", "check", fault->check, "path",
                                                json_text(fault->path), "message",
                                                json_text(fault->message)));
    json_object_update_new(result, json_pack("{sb sb sb so}", "ok", verdict->faults.count == 0,
                                             "signed", manifest->signer_sha256 != NULL,
                                             "signer_checked", signer_checked, "faults", faults));
}

static int run_verify(const struct invocation *invocation)
{
    const char *certificate_path = setting_text(invocation->settings, OPT_CERT);
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    const struct manifest *manifest = &artifact.manifest;
    autocertificate X509 *trusted = NULL;
    struct verdict verdict;

    if (certificate_path)
        TRY(certificate_load(certificate_path, &trusted));
    TRY(artifact_open(invocation->arena, invocation->operand, ARTIFACT_FACTS, &artifact));
    TRY(verify_artifact(invocation->arena, &artifact, trusted, &verdict));
    report_json(invocation->result, manifest, &verdict, trusted != NULL);
    TRY(verdict_report(&verdict, invocation->operand));
    if (!invocation->json)
        printf("%s: OK (%zu files, %zu modules, %zu symbols)\n", invocation->operand,
               manifest->files.count, verdict.modules, verdict.symbols);
    if (!manifest->signer_sha256)
        log_warning("it is unsigned: a kernel that enforces signatures will refuse its modules");
    else if (!trusted)
        log_note("the signer was not checked; it claims to be %s. Pass --cert to check it.",
                 manifest->signer_subject);
    return 0;
}

const struct command verify_command = {
    .name = "verify",
    .operand = "ARTIFACT",
    .summary = "Check an artifact or an unpacked copy, offline",
    .options = "cert",
    .run = run_verify,
};
