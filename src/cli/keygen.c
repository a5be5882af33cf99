/* nvbuild keygen */
#include "base/log.h"
#include "cli/command.h"
#include "crypto/token.h"
#include "engine/signing.h"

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
    key = key ? key : path_join(arena, directory, KEY_FILE_NAME);
    certificate = certificate ? certificate : path_join(arena, directory, CERTIFICATE_FILE_NAME);
    TRY(signing_passphrase(arena, setting_text(settings, OPT_PASSPHRASE_FILE), &passphrase));
    TRY(make_directories(directory, 0700));
    TRY(key_generate(key, certificate, name ? name : DEFAULT_KEY_NAME, passphrase, KEY_BITS));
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
