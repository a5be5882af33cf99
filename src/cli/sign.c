/* nvbuild sign */
#include "engine/sign.h"

#include "base/pattern.h"
#include "cli/command.h"
#include "cli/report.h"
#include "cli/translate.h"

static int run_sign(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct arena *arena = invocation->arena;
    const char *digest = setting_text(settings, OPT_DIGEST);
    struct build_result result = {.arena = arena};
    struct sign_options options = {
        .artifact = invocation->operand,
        .sha256 = text_replace(arena, text_lower(arena, digest ? digest : ""), "sha256:", ""),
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
