/* The commands install, uninstall and bootstrap. */
#include "cli/command.h"
#include "engine/artifacts.h"
#include "pack/plan.h"

static int find_root(const struct invocation *invocation, const char **ret)
{
    *ret = setting_text(invocation->settings, OPT_ROOT);
    return *ret ? 0
                : fail(STATUS_USAGE,
                       "name the root file system with --root DIR\nThe running host is --root /.");
}

static void report(const struct invocation *invocation, const char *root,
                   const struct install_report *done, bool is_dry_run)
{
    if (is_dry_run && !invocation->json)
        report_paths(done);
    report_drivers(invocation->arena, done);
    log_line("root", "%s: %zu files %swritten, %zu removed", root, done->written.count,
             is_dry_run ? "would be " : "", done->removed.count);
    list_each (command, &done->commands)
        log_note("to finish, run: %s", *command);
    json_object_update_new(invocation->result, report_to_json(done, root, is_dry_run));
}

static json_t *missing_json(const struct missing_modules *all)
{
    return json_map(missing, all,
                    json_pack("{so so so ss*}", "kernel", json_text(missing->kernel), "module",
                              json_text(missing->name), "needed_by", json_text(missing->user),
                              "package", missing->package));
}

static int run_install(const struct invocation *invocation)
{
    const char *root;
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    autocertificate X509 *trusted = NULL;
    const struct install_options options = {
        .force = setting_flag(invocation->settings, OPT_FORCE),
        .replaces = setting_flag(invocation->settings, OPT_REPLACE),
        .is_dry_run = setting_flag(invocation->settings, OPT_DRY_RUN)};
    struct install_report done = {0};

    TRY(find_root(invocation, &root));
    TRY(certificate_load(setting_text(invocation->settings, OPT_CERT), &trusted));
    TRY(verify_open(invocation->arena, invocation->operand, trusted, &artifact));
    if (!artifact.manifest.signer_sha256)
        log_warning("it is unsigned: a kernel that enforces signatures will refuse its modules");
    const int result = install_artifact(invocation->arena, &artifact, root, options, &done);
    json_object_set_new(
        invocation->result, "other_drivers",
        json_map(other, &done.others,
                 json_pack("{ss so so so}", "kind", other_kind_names[other->kind], "version",
                           json_text(other->version), "summary", json_text(other->summary),
                           "packages", json_texts(&other->packages))));
    TRY(result);
    json_object_set_new(invocation->result, "removed_packages", json_texts(&done.removed_packages));
    const bool is_checked = trusted || done.signer_was_checked;
    if (artifact.manifest.signer_sha256 && !is_checked)
        log_note("the signer was not checked; pass --cert to check it");
    json_object_set_new(invocation->result, "signer_checked", json_boolean(is_checked));

    report(invocation, root, &done, options.is_dry_run);
    json_object_set_new(invocation->result, "missing_modules", missing_json(&done.missing_modules));
    return 0;
}

static int run_uninstall(const struct invocation *invocation)
{
    struct install_report done;
    const char *root;

    TRY(find_root(invocation, &root));
    TRY(uninstall_artifact(invocation->arena, root, &done));
    report(invocation, root, &done, false);
    return 0;
}

const struct command install_command = {
    .name = "install",
    .operand = "ARTIFACT",
    .summary = "Verify an artifact and put it into a root file system",
    .options = "root cert hold-kernel force replace dry-run",
    .example = "install out/nvidia-*.tar.zst --root /mnt",
    .takes = TAKES(KIND_ARTIFACT),
    .run = run_install,
};

const struct command uninstall_command = {
    .name = "uninstall",
    .summary = "Remove the drivers that nvbuild put into a root file system",
    .options = "root",
    .example = "uninstall --root /mnt",
    .run = run_uninstall,
};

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

    if (!url || !kind || !word_in(kind, "cloud-init ignition"))
        return fail(STATUS_USAGE,
                    "`nvbuild bootstrap` needs --url URL, and --as cloud-init or --as ignition");
    TRY(check_url(url));
    TRY(certificate_load(certificate_path, &trusted));
    TRY(verify_open(invocation->arena, invocation->operand, trusted, &artifact));
    TRY(bootstrap_user_data(invocation->arena, &artifact, url, kind,
                            setting_flag(settings, OPT_HOLD_KERNEL), &text));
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
