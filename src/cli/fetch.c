/* nvbuild fetch */
#include "cli/command.h"
#include "cli/translate.h"

static int run_fetch(const struct invocation *invocation)
{
    autocontext struct context context = CONTEXT_INIT;
    struct context_options options;
    struct fetch_totals totals;
    struct lock lock;

    TRY(read_context_options(invocation->arena, invocation->settings, &options));
    TRY(context_open(invocation->arena, &options, &context));
    TRY(context_lock(&context, NULL, &lock));
    TRY(context_fetch(&context, &lock, true, &totals));
    json_object_update_new(invocation->result,
                           json_pack("{so sI sI sI sI}", "cache", json_text(context.cache.path),
                                     "files", (json_int_t)totals.files, "bytes",
                                     (json_int_t)totals.bytes, "downloaded_files",
                                     (json_int_t)totals.downloaded_files, "downloaded_bytes",
                                     (json_int_t)totals.downloaded_bytes));
    return 0;
}

const struct command fetch_command = {
    .name = "fetch",
    .summary = "Fill the cache with a lock's inputs, for --offline",
    .options = REQUEST_OPTIONS " " SOURCE_OPTIONS " lock",
    .example = "fetch --lock gpu.lock.json --cache carry",
    .run = run_fetch,
};
