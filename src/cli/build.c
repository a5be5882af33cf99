/* nvbuild build: chains every stage. */
#include "artifact/profile.h"
#include "base/tree.h"
#include "buildroot/buildroot.h"
#include "cli/context.h"
#include "cli/publish.h"
#include "cli/signing.h"
#include "compile/compile.h"

/* Folders of the work folder. */
#define DRIVER_FOLDER "driver"
#define ROOT_FOLDER "root"

struct build {
    const struct invocation *invocation;
    struct arena *arena;
    struct context context;
    struct lock lock;
    struct sandbox sandbox;
    struct signer signer;
    struct outputs outputs;
    struct work_folder work;
    int driver_fd, log_fd;
    const char *log_path;
    struct strings modules;
    struct pack_job pack;
};

static void build_release(struct build *build)
{
    close_fd(&build->driver_fd);
    close_fd(&build->log_fd);
    work_folder_remove(&build->work);
    outputs_close(&build->outputs);
    signer_release(&build->signer);
    context_close(&build->context);
}

/* All that can fail quickly comes before the downloads. */
static int prepare(struct build *build)
{
    const struct settings *settings = build->invocation->settings;
    const char *folder = setting_text(settings, OPT_OUTPUT);
    const char *sandbox = setting_text(settings, OPT_SANDBOX);
    int threads = setting_number(settings, OPT_JOBS, usable_cpus());

    if (threads < 1)
        return fail(STATUS_USAGE, "-j must be 1 or more");
    TRY(context_open(build->invocation, &build->context));
    TRY(context_lock(build->invocation, &build->context, &build->lock));
    TRY(sandbox_choose(build->arena, sandbox ? sandbox : "auto", &build->sandbox));
    TRY(sandbox_prepare_for(build->arena, &build->sandbox,
                            build->lock.kernels.items[0].buildroot.arch));
    TRY(pack_check(build->arena, &build->lock));
    int signing =
        signing_load(build->invocation, build->context.request.kernel_tree, &build->signer);
    TRY(signing);
    build->pack = (struct pack_job){
        .arena = build->arena,
        .manifest = {.lock = build->lock},
        .name = publish_name(build->arena, &build->lock, signing),
        .signer = signing ? &build->signer : NULL,
        .threads = threads,
    };
    return outputs_open(build->arena, folder ? folder : "out", &build->outputs);
}

static int unpack_driver(struct build *build)
{
    const struct lock *lock = &build->lock;
    struct runfile_manifest manifest;

    build->driver_fd = tree_make_directories(build->work.fd, DRIVER_FOLDER);
    TRY(build->driver_fd);
    TRY(driver_unpack(build->arena, &build->context.cache, lock, build->driver_fd, &manifest));
    TRY(compile_check_driver(lock, build->driver_fd));
    build->modules = profile_modules(build->arena, lock->profile, &manifest);
    build->pack.payload.root_fd = build->work.fd;
    TRY(profile_select(build->arena, lock->profile, &manifest, DRIVER_FOLDER,
                       &build->pack.payload));
    if (lock_find_role(lock, ROLE_FABRIC_MANAGER))
        TRY(fabric_unpack(build->arena, &build->context.cache, lock, &build->pack.payload));
    if (lock_needs_runtime(lock))
        TRY(runtime_unpack(build->arena, &build->context.cache, lock, &build->pack.payload));
    return pack_add_node_files(&build->pack);
}

static int compile_for(struct build *build, const struct lock_kernel *kernel)
{
    autoclose int root_fd = tree_make_directories(build->work.fd, ROOT_FOLDER);
    struct compile_job job = {
        .arena = build->arena,
        .recipes = &build->context.recipes,
        .lock = &build->lock,
        .kernel = kernel,
        .sandbox = &build->sandbox,
        .driver_fd = build->driver_fd,
        .modules = build->modules,
        .jobs = build->pack.threads,
        .log_fd = build->log_fd,
        .log_path = build->log_path,
    };
    struct kernel_record record;

    TRY(root_fd);
    TRY(buildroot_unpack(&build->context.cache, &build->lock, kernel, root_fd));
    const struct strings companions =
        lock_names_of(build->arena, &build->lock, ROLE_EXTRA_MODULE " " ROLE_SYMVERS);
    TRY(root_unpack(&build->context.cache, &build->lock, &companions, root_fd));
    TRY(sandbox_reset(&build->sandbox, path_join(build->arena, build->work.path, ROOT_FOLDER),
                      root_fd));
    TRY(compile_inspect_kernel(&job, &record));
    TRY(sign_check_key(build->pack.signer, &record));
    TRY(compile_modules(&job, &record, &build->pack.payload));
    list_add(build->arena, &build->pack.manifest.kernels, record);
    if (!tree_remove(build->work.fd, ROOT_FOLDER))
        return fail(STATUS_OTHER, "cannot remove the buildroot in %s: %m", build->work.path);
    return 0;
}

static int run_build(const struct invocation *invocation)
{
    scoped(build_release) struct build build = {
        .invocation = invocation,
        .arena = invocation->arena,
        .context = CONTEXT_INIT,
        .work = WORK_FOLDER_INIT,
        .driver_fd = -1,
        .log_fd = -1,
    };
    struct fetch_totals totals;

    TRY(prepare(&build));
    TRY(context_fetch(&build.context, &build.lock, false, &totals));
    TRY(work_folder_create(build.arena, &build.context.cache, &build.work));
    TRY(unpack_driver(&build));
    build.log_fd = context_open_log(invocation, &build.context, &build.work, &build.log_path);
    TRY(build.log_fd);
    list_each (kernel, &build.lock.kernels)
        TRY(compile_for(&build, kernel));
    TRY(sign_modules(&build.pack));
    list_each (format, &build.lock.formats)
        TRY(publish_add(&build.outputs, &build.pack, *format, false));
    return publish_finish(invocation, &build.outputs, &build.pack);
}

const struct command build_command = {
    .name = "build",
    .summary = "Compile, sign, pack and verify a driver",
    .options = REQUEST_OPTIONS " " SOURCE_OPTIONS
                               " lock key cert passphrase-file no-sign output jobs sandbox log",
    .run = run_build,
};
