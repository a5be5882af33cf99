/* nvbuild image */
#include "engine/image.h"

#include "cli/command.h"
#include "cli/report.h"
#include "cli/translate.h"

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
