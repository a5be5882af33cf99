/* The commands that make something of a request: build, resolve and image. */
#include "cli/command.h"

static int run_build(const struct invocation *invocation)
{
    struct build_options options = read_build_options(invocation->settings);
    struct build_result result = {.arena = invocation->arena};
    struct context_options sources;

    TRY(read_context_options(invocation->arena, invocation->settings, &sources));
    TRY(read_signing_options(invocation->settings, &options.signing));
    const int status = build_run(invocation->arena, &sources, &options, &result);
    report_build(invocation->result, &result);
    return status;
}

const struct command build_command = {
    .name = "build",
    .summary = "Compile, sign, pack and verify a driver",
    .options = REQUEST_OPTIONS " " SOURCE_OPTIONS " " BUILD_OPTIONS " lock log keep-work",
    .example = "--kernel 6.12 --driver lts --format tar",
    .run = run_build,
};

static int run_resolve(const struct invocation *invocation)
{
    const char *path = setting_text(invocation->settings, OPT_WRITE_LOCK);
    autocontext struct context context = CONTEXT_INIT;
    struct context_options options;
    struct lock lock;

    TRY(read_context_options(invocation->arena, invocation->settings, &options));
    TRY(context_open(invocation->arena, &options, &context));
    TRY(context_lock(&context, NULL, &lock));
    const char *text = lock_text(invocation->arena, &lock);
    if (path) {
        TRY(output_write(path, text));
        log_line("wrote", "%s", path);
    }
    if (invocation->json)
        json_object_update_new(invocation->result, lock_to_json(&lock));
    else if (!path)
        fputs(text, stdout);
    return 0;
}

const struct command resolve_command = {
    .name = "resolve",
    .summary = "Choose every input of a build, and print the lock that lists them",
    .options = REQUEST_OPTIONS " " SOURCE_OPTIONS " write-lock",
    .example = "resolve --kernel 6.12 --driver 580 --write-lock gpu.lock.json",
    .run = run_resolve,
};

static int run_image(const struct invocation *invocation)
{
    struct arena *arena = invocation->arena;
    struct settings settings = *invocation->settings;
    struct context_options sources;
    struct definition definition;
    struct image_result result;
    struct image_options options = {
        .definition = &definition,
        .build = read_build_options(&settings),
        .write_lock = setting_text(&settings, OPT_WRITE_LOCK),
        .builder = setting_text(&settings, OPT_BUILDER_ID),
        .force = setting_flag(&settings, OPT_FORCE),
    };

    TRY(definition_read(arena, invocation->operand, &definition));
    TRY(settings_read_map(definition.options, DEFINITION_OPTIONS, &settings));
    TRY(read_context_options(arena, &settings, &sources));
    if (!options.write_lock)
        TRY(read_signing_options(&settings, &options.build.signing));
    const int status = image_run(arena, &sources, &options, &result);
    if (result.driver.arena) {
        json_t *driver = json_object();
        report_build(driver, &result.driver);
        json_object_set_new(invocation->result, "driver", driver);
    }
    report_build(invocation->result, &result.disks);
    return status;
}

const struct command image_command = {
    .name = "image",
    .operand = "FILE",
    .summary = "Build a bootable node image from its definition",
    .options = DEFINITION_OPTIONS " " SOURCE_OPTIONS " " BUILD_OPTIONS
                                  " refresh lock write-lock log force builder-id",
    .example = "image images/debian13.yaml",
    .takes = TAKES(KIND_DEFINITION),
    .run = run_image,
};
