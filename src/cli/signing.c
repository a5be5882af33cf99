/* The commands keygen, sign and verify. */
#include "cli/command.h"
#include "engine/artifacts.h"
#include "image/disk.h"

/* A variable or a --config names these for builds; a private key must not land in their output. */
static const char *flag_text(const struct settings *settings, enum option_id id)
{
    return settings->origins[id] == FROM_FLAG ? setting_text(settings, id) : NULL;
}

static int run_keygen(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct arena *arena = invocation->arena;
    const char *directory = flag_text(settings, OPT_OUTPUT),
               *name = setting_text(settings, OPT_NAME);
    const char *key = (directory ? flag_text : setting_text)(settings, OPT_KEY);
    const char *certificate = (directory ? flag_text : setting_text)(settings, OPT_CERT),
               *passphrase;
    autocertificate X509 *made = NULL;

    if (token_is_uri(key) || token_is_uri(certificate))
        return fail(STATUS_USAGE,
                    "keygen writes files\nMake a token's key with that token's own tools.");
    if (!directory && key)
        directory = path_parent(arena, key);
    if (!directory)
        TRY(signing_default_directory(arena, &directory));
    key = key ?: path_join(arena, directory, KEY_FILE_NAME);
    certificate = certificate ?: path_join(arena, directory, CERTIFICATE_FILE_NAME);
    TRY(signing_passphrase(arena, setting_text(settings, OPT_PASSPHRASE_FILE), &passphrase));
    TRY(make_directories(directory, 0700));
    TRY(key_generate(key, certificate, name ?: DEFAULT_KEY_NAME, passphrase, KEY_BITS));
    TRY(certificate_load(certificate, &made));
    log_line("wrote", "%s%s", key, passphrase ? " (protected by the passphrase)" : "");
    log_line("wrote", "%s", certificate);
    if (ends_with(certificate, ".der"))
        signing_explain_enrollment(certificate);
    json_set_text(invocation->result, "key", key);
    json_set_text(invocation->result, "certificate", certificate);
    json_set_text(invocation->result, "sha256", certificate_fingerprint(made).hex);
    return 0;
}

const struct command keygen_command = {
    .name = "keygen",
    .summary = "Make a signing key and its certificate",
    .options = "output key cert name passphrase-file",
    .example = "keygen -o keys --name \"GPU fleet\"",
    .run = run_keygen,
};

static int run_sign(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct arena *arena = invocation->arena;
    const char *digest = setting_text(settings, OPT_DIGEST);
    struct build_result result = {.arena = arena};
    struct sign_options options = {
        .artifact = invocation->operand,
        .sha256 = text_replace(arena, text_lower(arena, digest ?: ""), "sha256:", ""),
        .output = read_build_options(settings).output,
        .cache = setting_text(settings, OPT_CACHE),
    };

    if (!text_has_form(options.sha256, "[0-9a-f]{64}"))
        return fail(STATUS_USAGE, "`nvbuild sign` needs the artifact's SHA-256 as --digest\n"
                                  "Take it from the build's own output, not from the file: a "
                                  "signature vouches for whatever that holds.");
    TRY(read_signing_options(settings, &options.signing));
    TRY(sign_run(arena, &options, &result));
    report_build(invocation->result, &result);
    return 0;
}

const struct command sign_command = {
    .name = "sign",
    .operand = "ARTIFACT",
    .summary = "Sign a finished artifact, or sign it anew",
    .options = "digest key cert passphrase-file output cache",
    .example = "sign driver.tar.zst --digest \"$SHA256\" --key key.pem -o signed",
    .takes = TAKES(KIND_ARTIFACT),
    .run = run_sign,
};

static void report_json(json_t *result, const struct root_verdict *found, bool signer_checked)
{
    json_t *faults =
        json_map(fault, &found->verdict.faults,
                 json_pack("{ss so so}", "check", fault->check, "path", json_text(fault->path),
                           "message", json_text(fault->message)));
    json_object_update_new(result,
                           json_pack("{sb sb sb so so so}", "ok", found->verdict.faults.count == 0,
                                     "signed", found->is_signed, "signer_checked", signer_checked,
                                     "drivers", json_texts(&found->drivers), "faults", faults,
                                     "not_checked", json_texts(&found->verdict.not_checked)));
}

static int verify_disk(struct arena *arena, const char *path, const X509 *trusted,
                       struct root_verdict *ret)
{
    const char *driver;

    *ret = (struct root_verdict){.is_signed = true};
    TRY(evidence_check_disk(arena, path, trusted, &ret->verdict, &ret->signer_subject, &driver));
    strings_add(arena, &ret->drivers, driver);
    return 0;
}

static int verify_file(struct arena *arena, const char *path, X509 *trusted,
                       struct root_verdict *ret)
{
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    const struct manifest *manifest = &artifact.manifest;

    if (disk_detect(path))
        return verify_disk(arena, path, trusted, ret);
    TRY(artifact_open(arena, path, ARTIFACT_FACTS, &artifact));
    *ret = (struct root_verdict){.files = manifest->files.count,
                                 .is_signed = manifest->signer_sha256 != NULL,
                                 .signer_subject = manifest->signer_subject};
    list_add(arena, &ret->drivers, manifest->lock.driver_version);
    return verify_artifact(arena, &artifact, trusted, &ret->verdict);
}

static int run_verify(const struct invocation *invocation)
{
    const char *name = invocation->operand ?: setting_text(invocation->settings, OPT_ROOT);
    autocertificate X509 *trusted = NULL;
    struct root_verdict found;

    if (!name)
        return fail(STATUS_USAGE, "`nvbuild verify` needs an argument: ARTIFACT, or --root DIR");
    TRY(certificate_load(setting_text(invocation->settings, OPT_CERT), &trusted));
    TRY(invocation->operand ? verify_file(invocation->arena, name, trusted, &found)
                            : verify_root(invocation->arena, name, trusted, &found));
    report_json(invocation->result, &found, trusted != NULL);
    if (verdict_report(&found.verdict, name) < 0)
        return invocation->operand ? -STATUS_INPUT
                                   : fail(STATUS_INPUT,
                                          "the driver in %s is not as it was installed\n"
                                          "Move the changed files away, and install it again.",
                                          name);
    if (!invocation->json && found.files == 0)
        printf("%s: OK (a disk image, as it was signed)\n", name);
    else if (!invocation->json)
        printf("%s: OK (%zu files, %zu modules, %zu symbols%s)\n", name, found.files,
               found.verdict.modules, found.verdict.symbols,
               found.verdict.not_checked.count > 0 ? "; a part was not checked" : "");
    if (!found.is_signed)
        log_warning("it is unsigned: a kernel that enforces signatures will refuse its modules");
    else if (!trusted)
        log_note("the signer was not checked; it claims to be %s. Pass --cert to check it.",
                 found.signer_subject);
    json_object_set_new(invocation->result, "support", report_support(invocation, &found.drivers));
    return 0;
}

const struct command verify_command = {
    .name = "verify",
    .operand = "[ARTIFACT]",
    .summary = "Check an artifact, a disk image, or the driver installed in --root",
    .options = "cert root recipes cache",
    .example = "verify out/nvidia-*.tar.zst --cert signing-cert.der",
    .takes = TAKES(KIND_ARTIFACT) | TAKES(KIND_DISK),
    .run = run_verify,
};
