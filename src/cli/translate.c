#include "cli/command.h"

enum {
    DEFAULT_RETRIES = 4,
    DEFAULT_STALL_SECONDS = 30
};

const char *plain_version(const char *text)
{
    if (text && strcasecmp(text, KERNEL_LATEST) == 0)
        return KERNEL_LATEST;
    return text && *text && strchr("vVrR", *text) && isdigit((unsigned char)text[1]) ? text + 1
                                                                                     : text;
}

static const char *lower_setting(struct arena *arena, const struct settings *settings,
                                 enum option_id id)
{
    const char *text = setting_text(settings, id);

    return text ? text_lower(arena, text) : NULL;
}

static int read_request(struct arena *arena, const struct settings *settings, struct request *ret)
{
    const char *arch = setting_text(settings, OPT_ARCH);
    struct request request = {
        .driver = plain_version(lower_setting(arena, settings, OPT_DRIVER)),
        .require_supported = setting_flag(settings, OPT_REQUIRE_SUPPORTED),
        .runfile = setting_text(settings, OPT_RUNFILE),
        .kernel_tree = setting_text(settings, OPT_KERNEL_TREE),
        .toolchain = setting_text(settings, OPT_TOOLCHAIN),
        .os = lower_setting(arena, settings, OPT_OS),
        .kernel_flavor = lower_setting(arena, settings, OPT_KERNEL_FLAVOR),
        .arch = arch ? arch_find(arch) : NULL,
        .modules = flavors_named(setting_text(settings, OPT_MODULES)),
        .profile = profile_named(setting_text(settings, OPT_PROFILE)),
        .patches = settings->values[OPT_PATCH],
        .settings = settings->values[OPT_SET],
        .verity = setting_flag(settings, OPT_VERITY),
        .package_revision = setting_number(settings, OPT_PACKAGE_REVISION, 0),
        .stock_build = setting_flag(settings, OPT_STOCK_BUILD),
        .btf = setting_flag(settings, OPT_BTF),
        .debug_symbols = setting_flag(settings, OPT_DEBUG_SYMBOLS),
        .gpus = settings->values[OPT_GPU],
        .extra_modules = settings->values[OPT_EXTRA_MODULE],
        .symvers = setting_text(settings, OPT_SYMVERS),
    };

    if (arch && !request.arch)
        return fail(STATUS_USAGE,
                    "--arch: found \"%s\", expected x86_64 (amd64) or aarch64 (arm64)", arch);
    /* The two name one thing, so the one with the higher precedence stands alone. */
    if (settings->origins[OPT_DRIVER] > settings->origins[OPT_RUNFILE])
        request.runfile = NULL;
    else if (settings->origins[OPT_DRIVER] < settings->origins[OPT_RUNFILE])
        request.driver = NULL;
    if (settings->origins[OPT_KERNEL] > settings->origins[OPT_KERNEL_TREE] && request.kernel_tree)
        request.kernel_tree = request.toolchain = NULL;
    list_each (kernel, &settings->values[OPT_KERNEL])
        if (settings->origins[OPT_KERNEL] >= settings->origins[OPT_KERNEL_TREE])
            list_add(arena, &request.kernels, plain_version(*kernel));
    list_each (name, &settings->values[OPT_FORMAT])
        formats_add_once(arena, &request.formats, format_find(*name));
    strings_merge(arena, &request.components, &settings->values[OPT_WITH]);
    if (setting_flag(settings, OPT_FABRIC_MANAGER))
        strings_add_once(arena, &request.components, option_specs[OPT_FABRIC_MANAGER].name);
    *ret = request;
    return 0;
}

static struct net_options read_net_options(const struct settings *settings)
{
    return (struct net_options){setting_number(settings, OPT_RETRIES, DEFAULT_RETRIES),
                                setting_number(settings, OPT_STALL_TIMEOUT, DEFAULT_STALL_SECONDS),
                                NULL};
}

int read_context_options(struct arena *arena, const struct settings *settings,
                         struct context_options *ret)
{
    const char *sandbox = setting_text(settings, OPT_SANDBOX);

    *ret = (struct context_options){
        .root = setting_text(settings, OPT_FROM_ROOT),
        .lock = setting_text(settings, OPT_LOCK),
        .cache = setting_text(settings, OPT_CACHE),
        .sandbox = sandbox ?: "auto",
        .recipes = settings->values[OPT_RECIPES],
        .keyrings = settings->values[OPT_KEYRING],
        .mirrors = settings->values[OPT_MIRROR],
        .tls = {settings->values[OPT_MIRROR_CERT], settings->values[OPT_MIRROR_KEY],
                settings->values[OPT_MIRROR_CA]},
        .net = read_net_options(settings),
        .offline = setting_flag(settings, OPT_OFFLINE),
        .allow_expired = setting_flag(settings, OPT_ALLOW_EXPIRED),
        .refresh = setting_flag(settings, OPT_REFRESH),
    };
    return read_request(arena, settings, &ret->request);
}

struct build_options read_build_options(const struct settings *settings)
{
    const char *output = setting_text(settings, OPT_OUTPUT);

    return (struct build_options){
        .output = output ?: "out",
        .log = setting_text(settings, OPT_LOG),
        .jobs = setting_number(settings, OPT_JOBS, usable_jobs()),
        .rebuild = setting_flag(settings, OPT_REBUILD),
        .keep_work = setting_flag(settings, OPT_KEEP_WORK),
    };
}

static struct signing_options key_options(const struct settings *settings)
{
    return (struct signing_options){
        .key = setting_text(settings, OPT_KEY),
        .certificate = setting_text(settings, OPT_CERT),
        .passphrase_file = setting_text(settings, OPT_PASSPHRASE_FILE),
    };
}

int read_signing_options(const struct settings *settings, struct signing_options *ret)
{
    const bool no_sign = setting_flag(settings, OPT_NO_SIGN);

    if (no_sign && settings->origins[OPT_KEY] == settings->origins[OPT_NO_SIGN])
        return fail(STATUS_USAGE, "--key and --no-sign contradict each other");
    *ret = key_options(settings);
    ret->is_unsigned = no_sign && settings->origins[OPT_KEY] < settings->origins[OPT_NO_SIGN];
    return 0;
}

struct push_options read_push_options(const struct settings *settings, const char *reference)
{
    return (struct push_options){
        .reference = reference,
        .certificate = setting_text(settings, OPT_CERT),
        .net = read_net_options(settings),
        .plain_http = setting_flag(settings, OPT_PLAIN_HTTP),
        .force = setting_flag(settings, OPT_FORCE),
        .signs = setting_flag(settings, OPT_SIGN),
        .signing = key_options(settings),
        .builder = setting_text(settings, OPT_BUILDER_ID),
    };
}

int read_pull_options(struct arena *arena, const struct settings *settings, const char *reference,
                      struct pull_options *ret)
{
    *ret = (struct pull_options){.registry = read_push_options(settings, reference),
                                 .output = read_build_options(settings).output,
                                 .requires_evidence = setting_flag(settings, OPT_REQUIRE_EVIDENCE),
                                 .root = setting_text(settings, OPT_FROM_ROOT)};
    TRY(read_request(arena, settings, &ret->request));
    ret->arch = ret->request.arch;
    return 0;
}

int read_repository_options(const struct settings *settings, const char *directory,
                            struct repository_options *ret)
{
    *ret = (struct repository_options){
        .directory = directory,
        .gpg_key = setting_text(settings, OPT_GPG_KEY),
        .url = setting_text(settings, OPT_URL),
        .certificate = setting_text(settings, OPT_CERT),
        .keep = setting_number(settings, OPT_KEEP, 0),
        .force = setting_flag(settings, OPT_FORCE),
    };
    if (setting_text(settings, OPT_KEEP) && ret->keep == 0)
        return fail(STATUS_USAGE, "--keep 0 would empty the repository\nLeave it out to keep all.");
    return 0;
}

/* The engine's results as members of the --json object. A failed run has those that it got to. */

void report_build(json_t *object, const struct build_result *result)
{
    json_set_text(object, "build_id", result->build_id);
    json_set_text(object, "log", result->log);
    json_set_text(object, "work", result->work);
    json_set_text(object, "lock", result->lock);
    json_set_text(object, "checksums", result->checksums);
    if (!result->checksums)
        return;
    json_t *artifacts =
        json_map(artifact, &result->artifacts,
                 json_pack("{ss so ss sI so so so}", "format", artifact->format, "path",
                           json_text(artifact->path), "sha256", artifact->sha256.hex, "size",
                           (json_int_t)artifact->size, "sbom", json_text(artifact->sbom),
                           "companions", json_texts(&artifact->sidecars), "not_checked",
                           json_texts(&artifact->not_checked)));
    json_object_set_new(object, "artifacts", artifacts);
}

void report_push(json_t *object, const struct push_report *report)
{
    if (!report->has_begun)
        return;
    json_t *pushed =
        json_map(tag, &report->tags,
                 json_pack("{ss ss ss? sb so sI sI}", "reference", tag->reference, "digest",
                           tag->digest, "replaced", tag->replaced, "unchanged", tag->is_unchanged,
                           "architectures", json_texts(&tag->architectures), "uploaded_blobs",
                           (json_int_t)tag->uploaded_blobs, "skipped_blobs",
                           (json_int_t)tag->skipped_blobs));
    json_object_set_new(object, "pushed", pushed);
}

void report_publish(json_t *object, const struct repository_report *report)
{
    if (report->has_begun)
        json_object_set_new(object, "published",
                            json_pack("{so so so so}", "added", json_texts(&report->added),
                                      "present", json_texts(&report->present), "removed",
                                      json_texts(&report->removed), "subscription",
                                      json_texts(&report->subscription)));
}

int read_catalog(const struct invocation *invocation, struct recipes *ret)
{
    struct context_options options;

    TRY(read_context_options(invocation->arena, invocation->settings, &options));
    return catalog_load(invocation->arena, &options, ret);
}

json_t *report_support(const struct invocation *invocation, const struct strings *drivers)
{
    struct arena *arena = invocation->arena;
    struct strings versions = {0};
    struct recipes recipes;

    if (read_catalog(invocation, &recipes) < 0) {
        log_warning("%s\nThe driver's advisories were not looked up.", error_text());
        return json_null();
    }
    strings_merge(arena, &versions, drivers);
    json_t *list = json_array();
    list_each (version, &versions) {
        const struct support support = support_of(arena, &recipes, *version);
        json_array_append_new(
            list,
            json_pack("{so sb ss? so}", "driver", json_text(*version), "ended", support.ended,
                      "end_of_life", support.branch ? support.branch->end_of_life : NULL,
                      "advisories",
                      json_map(exposure, &support.exposures, exposure_to_json(arena, exposure))));
        support_check(arena, &recipes, *version, false);
    }
    return list;
}

void report_row(struct arena *arena, const char *label, const char *text)
{
    char *safe = arena_strdup(arena, text);

    for (char *c = safe; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    printf("%-11s %s\n", label, safe);
}
