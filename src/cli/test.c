/* nvbuild test */
#include "engine/test/test.h"
#include "cli/command.h"

enum {
    DEFAULT_TIMEOUT = 600
};

static const char hardware_only[] =
    "Only hardware can prove that the GSP starts, that CUDA runs, and that NVSwitches train.";

static int report(const struct invocation *invocation, const struct test_result *test)
{
    const char *junit = setting_text(invocation->settings, OPT_JUNIT);
    const struct check *failed = NULL;
    json_t *checks = json_array();

    list_each (check, &test->checklist.checks) {
        if (!failed && check->result == CHECK_FAIL)
            failed = check;
        json_array_append_new(
            checks, json_pack("{ss ss ss ss}", "group", check->group, "name", check->name, "result",
                              check_result_names[check->result], "detail", check->detail));
    }
    json_object_update_new(invocation->result,
                           json_pack("{sb so}", "ok", !failed, "checks", checks));
    if (!invocation->json) {
        checklist_print(&test->checklist);
        puts(hardware_only);
        fflush(stdout);
    }
    if (junit)
        TRY(checklist_write_junit(invocation->arena, &test->checklist, "nvbuild test", junit));
    if (failed)
        return fail(STATUS_INPUT, "%s fails %zu of the checks; the first: %s\n%s\n%s%s",
                    invocation->operand, checklist_count(&test->checklist, CHECK_FAIL),
                    failed->name, failed->detail,
                    test->log ? "The console log: "
                              : "Nothing was booted. `nvbuild verify` lists every fault.",
                    test->log ?: "");
    return 0;
}

static int run_test(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct test_options options = {
        .path = invocation->operand,
        .certificate = setting_text(settings, OPT_CERT),
        .script = setting_text(settings, OPT_SCRIPT),
        .log = setting_text(settings, OPT_LOG),
        /* A variable or a file that builds share may name any GPU. */
        .model = settings->origins[OPT_GPU] == FROM_FLAG ? setting_text(settings, OPT_GPU) : NULL,
        .gpus = setting_number(settings, OPT_GPUS, -1),
        .timeout_seconds = setting_number(settings, OPT_TIMEOUT, DEFAULT_TIMEOUT),
        .try_kvm = !setting_flag(settings, OPT_NO_KVM),
        .allows_skip = setting_flag(settings, OPT_ALLOW_SKIP),
        .bare = setting_flag(settings, OPT_BARE),
    };
    struct context_options sources;
    struct test_result result;

    TRY(output_check(setting_text(settings, OPT_JUNIT)));
    if (options.model && settings->values[OPT_GPU].count > 1)
        return fail(STATUS_USAGE, "a test simulates one model of GPU\nRun one test for each.");
    TRY(read_context_options(invocation->arena, settings, &sources));
    sources.request.gpus = (struct strings){0};
    const int status = test_run(invocation->arena, &sources, &options, &result);
    json_set_text(invocation->result, "log", result.log);
    /* The boots that did finish. */
    if (status < 0 && !invocation->json && result.checklist.checks.count > 0)
        checklist_print(&result.checklist);
    TRY(status);
    return report(invocation, &result);
}

const struct command test_command = {
    .name = "test",
    .operand = "ARTIFACT",
    .summary = "Boot the target, or a node image, in a VM and bring the driver up",
    .options = "kernel os cert gpu gpus junit timeout no-kvm bare allow-skip script log "
               "sandbox " SOURCE_OPTIONS,
    .example = "test out/nvidia-*.tar.zst",
    .takes = TAKES(KIND_ARTIFACT) | TAKES(KIND_DISK),
    .run = run_test,
};
