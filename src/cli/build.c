/* nvbuild build */
#include "cli/head_start.h"
#include "cli/pipeline.h"
#include "cli/signing.h"

static int run_build(const struct invocation *invocation)
{
    autocontext struct context context = CONTEXT_INIT;
    autosigner struct signer signer = {0};
    autoheadstart struct head_start head_start = HEAD_START_INIT;
    struct lock lock;

    TRY(context_open(invocation, &context));
    head_start_offer(&head_start, &context);
    TRY(context_lock(invocation, &context, &lock));
    int signs = signing_load(invocation, context.request.kernel_tree, &signer);
    TRY(signs);
    return pipeline_run(invocation, &context, &lock, signs ? &signer : NULL, NULL);
}

const struct command build_command = {
    .name = "build",
    .summary = "Compile, sign, pack and verify a driver",
    .options = REQUEST_OPTIONS " " SOURCE_OPTIONS " " PIPELINE_OPTIONS " lock log keep-work",
    .run = run_build,
};
