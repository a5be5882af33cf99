/* nvbuild bootstrap */
#include "install/bootstrap.h"

#include <ctype.h>

#include "base/log.h"
#include "base/pattern.h"
#include "cli/command.h"
#include "verify/verify.h"

static int check_url(const char *url)
{
    bool is_plain = text_matches(url, "^https?://[^/]");

    for (const char *c = url; *c; c++)
        is_plain &= isgraph((unsigned char)*c) != 0;
    if (!is_plain)
        return fail(STATUS_USAGE, "--url: expected an http:// or https:// address\nPercent-encode "
                                  "any space or non-ASCII character.");
    return 0;
}

static int run_bootstrap(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const char *url = setting_text(settings, OPT_URL), *kind = setting_text(settings, OPT_AS);
    const char *certificate_path = setting_text(settings, OPT_CERT), *text;
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    autocertificate X509 *trusted = NULL;

    if (!url || !kind)
        return fail(STATUS_USAGE,
                    "`nvbuild bootstrap` needs --url URL, and --as cloud-init or --as ignition");
    TRY(check_url(url));
    if (certificate_path)
        TRY(certificate_load(certificate_path, &trusted));
    TRY(verify_open(invocation->arena, invocation->operand, trusted, &artifact));
    TRY(bootstrap_user_data(invocation->arena, &artifact, url, kind,
                            setting_flag(settings, OPT_HOLD_KERNEL), &text));
    if (text_equal(kind, "ignition") && !artifact.manifest.format->is_extension)
        log_warning("most systems with Ignition have a read-only /usr, and need --format sysext");
    json_set_text(invocation->result, "user_data", text);
    if (!invocation->json)
        fputs(text, stdout);
    return 0;
}

const struct command bootstrap_command = {
    .name = "bootstrap",
    .operand = "ARTIFACT",
    .summary = "Print user data that installs an artifact at first boot",
    .options = "url as cert hold-kernel",
    .example = "bootstrap d.tar.zst --url https://example.org/d --as cloud-init",
    .takes = TAKES(KIND_ARTIFACT),
    .run = run_bootstrap,
};
