/* nvbuild resolve */
#include "base/log.h"
#include "cli/command.h"
#include "cli/translate.h"

static int run_resolve(const struct invocation *invocation)
{
    const char *path = setting_text(invocation->settings, OPT_WRITE_LOCK);
    autocontext struct context context = CONTEXT_INIT;
    struct context_options options;
    struct lock lock;

    TRY(read_context_options(invocation->arena, invocation->settings, &options));
    TRY(context_open(invocation->arena, &options, &context));
    TRY(context_lock(&context, NULL, &lock));
    autojson json_t *json = lock_to_json(&lock);
    const char *text = json_render(invocation->arena, json);
    if (path) {
        TRY(output_write(path, text));
        log_line("wrote", "%s", path);
    }
    if (invocation->json)
        json_object_update(invocation->result, json);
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
