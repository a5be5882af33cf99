#include "engine/build/build.h"

#include "buildroot/buildroot.h"
#include "compile/compile.h"
#include "verify/verify.h"

/* In the work directory. */
#define DRIVER_DIRECTORY "driver"

struct kernel_build {
    const struct lock_kernel *kernel;
    bool is_cached;
    const char *root; /* the buildroot's path, once it is unpacked */
    struct kernel_record record;
    struct payload modules;
};

struct build {
    struct arena *arena;
    const struct context *context;
    const struct cache *cache;
    const struct build_options *options;
    const struct build_inputs *inputs;
    struct build_result *result;
    struct lock lock;
    struct sandbox sandbox;
    struct outputs outputs;
    struct work_directory work;
    int log_fd;

    LIST(struct kernel_build) kernels;
    /* Set if the cache had all that the payload takes from the runfile: each file's SHA-256. */
    const struct value *cached_driver;
    int driver_fd;
    struct strings module_names;
    struct pack_job pack;

    /* These run beside the stages. */
    struct task unpacking, remembering, tidying;
};

static void build_release(struct build *build)
{
    task_cancel(&build->unpacking);
    task_cancel(&build->remembering);
    task_cancel(&build->tidying);
    close_fd(&build->driver_fd);
    close_fd(&build->log_fd);
    if (build->options->keep_work)
        build->work.path = NULL;
    work_directory_remove(&build->work);
    outputs_close(&build->outputs);
}

static bool uses_cache(const struct build_options *options)
{
    return !options->rebuild && !options->keep_work;
}

/* All that can fail quickly comes before the downloads. */
static int prepare(struct build *build)
{
    const struct signer *signer = build->inputs->signer;
    const struct identity identity = identity_of(build->arena, &build->lock, NULL);
    const char *log;

    if (build->options->jobs < 1)
        return fail(STATUS_USAGE, "-j must be 1 or more");
    TRY(sandbox_choose(build->arena, build->context->options->sandbox, &build->sandbox));
    TRY(sandbox_prepare_for(build->arena, &build->sandbox,
                            build->lock.kernels.items[0].buildroot.arch));
    TRY(pack_check(&build->lock));
    TRY(outputs_open(build->arena, build->options->output, &build->outputs));
    TRY(work_directory_create(build->arena, build->cache, &build->work));
    build->pack = (struct pack_job){
        .arena = build->arena,
        .manifest = {.lock = build->lock,
                     .build_id = identity.build_id,
                     .build_aspects = identity.aspects,
                     .ids = identity.ids},
        .name = publish_name(build->arena, &build->lock, signer != NULL),
        .payload = {.root_fd = build->work.fd},
        .signer = signer,
        .threads = build->options->jobs,
        .cache = uses_cache(build->options) ? build->cache : NULL,
    };
    build->log_fd = TRY(context_open_log(build->context, build->options->log, &build->work, &log));
    build->result->log = arena_strdup(build->result->arena, log);
    return 0;
}

/* NULL if the cache had every kernel's modules. */
static struct kernel_build *first_to_compile(const struct build *build)
{
    return list_find(one, &build->kernels, !one->is_cached);
}

/* Takes what earlier builds left: modules, and if those are all there, the driver's files. */
static int recall(struct build *build)
{
    list_each (kernel, &build->lock.kernels) {
        struct kernel_build one = {.kernel = kernel, .modules = {.root_fd = build->work.fd}};
        one.is_cached = uses_cache(build->options) &&
                        TRY(modules_recall(build->arena, build->cache, &build->lock, kernel,
                                           &one.modules, &one.record));
        if (one.is_cached)
            TRY(sign_check_key(build->pack.signer, &one.record));
        list_add(build->arena, &build->kernels, one);
    }
    build->driver_fd = TRY(tree_make_directories(build->work.fd, DRIVER_DIRECTORY));
    if (first_to_compile(build))
        return 0;
    return driver_recall(build->arena, build->cache, &build->lock, build->driver_fd,
                         &build->cached_driver);
}

static int fetch(const struct build *build)
{
    struct lock needed = build->lock;

    if (!build->cached_driver)
        return context_fetch(build->context, &needed, false, NULL);
    needed.inputs = (struct lock_inputs){0};
    list_each (input, &build->lock.inputs)
        if (component_find(input->role) ||
            strings_contain(&needed.runtime.inputs, input->blob.name))
            list_add(build->arena, &needed.inputs, *input);
    return needed.inputs.count > 0 ? context_fetch(build->context, &needed, false, NULL) : 0;
}

static int unpack_driver(const void *context)
{
    const struct build *build = context;

    return driver_unpack(build->cache, &build->lock, build->driver_fd);
}

static int await_driver(struct build *build)
{
    if (!early_unpack_is_running(build->inputs->early))
        return task_wait(&build->unpacking);
    if (!TRY(early_unpack_take(build->inputs->early, build->work.fd, DRIVER_DIRECTORY)))
        return unpack_driver(build);
    close_fd(&build->driver_fd);
    build->driver_fd = tree_make_directories(build->work.fd, DRIVER_DIRECTORY);
    return build->driver_fd;
}

static struct hash buildroot_key(const struct lock *lock, const struct strings *inputs)
{
    autobuffer struct buffer hashes = {0};

    list_each (name, inputs)
        buffer_printf(&hashes, "%s\n", inputs_find(&lock->inputs, *name)->blob.sha256);
    return sha256_of(hashes.data, hashes.size);
}

static int unpack_buildroot(const struct build *build, struct kernel_build *one)
{
    const struct lock *lock = &build->lock;
    const struct lock_kernel *kernel = one->kernel;
    struct buildroot_cache own = {.work = build->work};
    struct buildroot_cache *home = build->inputs->buildroots ?: &own;
    const char *directory =
        home == &own ? arena_printf(build->arena, "root-%s", kernel->release) : "root";
    const struct strings companions =
        lock_names_of(build->arena, lock, INPUT_EXTRA_MODULE " " INPUT_SYMVERS);
    struct strings all = {0};

    list_append(build->arena, &all, &kernel->buildroot.inputs);
    list_append(build->arena, &all, &companions);
    const struct hash key = buildroot_key(lock, &all);

    one->root = path_join(build->arena, home->work.path, directory);
    if (text_equal(home->key.hex, key.hex)) {
        log_line("buildroot", "for %s, from the build before", kernel->release);
        return 0;
    }
    home->key = (struct hash){0};
    if (!tree_remove(home->work.fd, directory))
        return fail(STATUS_OTHER, "cannot remove %s: %m", one->root);
    autoclose int root_fd = TRY(tree_make_directories(home->work.fd, directory));
    TRY(buildroot_unpack(build->cache, &lock->inputs, kernel, root_fd));
    TRY(root_unpack(build->cache, &lock->inputs, &companions, root_fd));
    home->key = key;
    return 0;
}

/* The runfile and the first buildroot, side by side. */
static int unpack(struct build *build)
{
    struct kernel_build *first = first_to_compile(build);

    if (build->cached_driver)
        return 0;
    if (!early_unpack_is_running(build->inputs->early))
        TRY(task_start(&build->unpacking, unpack_driver, build));
    if (first)
        TRY(unpack_buildroot(build, first));
    return await_driver(build);
}

static int remember_driver(const void *context)
{
    const struct build *build = context;
    struct strings paths = {0};

    list_add(build->arena, &paths, DRIVER_MANIFEST);
    list_each (entry, &build->pack.payload.entries)
        if (entry->source && starts_with(entry->source, DRIVER_DIRECTORY "/"))
            list_add(build->arena, &paths, after_prefix(entry->source, DRIVER_DIRECTORY "/"));
    return driver_remember(build->cache, &build->lock, build->driver_fd, &paths);
}

static void take_hashes(struct build *build)
{
    list_each (entry, &build->pack.payload.entries) {
        const char *path = entry->source ? after_prefix(entry->source, DRIVER_DIRECTORY "/") : NULL;
        if (path)
            entry->sha256 = value_optional(value_sha256, build->cached_driver, path);
    }
}

/* Puts all but the modules into the payload. */
static int select_files(struct build *build)
{
    const struct lock *lock = &build->lock;
    struct payload *payload = &build->pack.payload;
    struct runfile_manifest manifest;

    TRY(driver_read_manifest(build->arena, lock, build->driver_fd, &manifest));
    build->module_names = profile_modules(build->arena, lock->profile, &manifest);
    TRY(profile_select(build->arena, lock, &manifest, DRIVER_DIRECTORY, payload));
    if (build->cached_driver)
        take_hashes(build);
    else
        TRY(task_start(&build->remembering, remember_driver, build));
    TRY(components_unpack(build->arena, build->cache, lock, payload));
    if (lock_needs_runtime(lock))
        TRY(runtime_unpack(build->arena, build->cache, lock, payload));
    return pack_add_node_files(&build->pack);
}

static int compile_for(struct build *build, struct kernel_build *one)
{
    struct compile_job job = {
        .arena = build->arena,
        .recipes = &build->context->recipes,
        .lock = &build->lock,
        .kernel = one->kernel,
        .sandbox = &build->sandbox,
        .driver_fd = build->driver_fd,
        .modules = build->module_names,
        .jobs = build->options->jobs,
        .keeps_work = build->options->keep_work,
        .log_fd = build->log_fd,
        .log_path = build->result->log,
    };

    if (!one->root)
        TRY(unpack_buildroot(build, one));
    autoclose int root_fd = TRY(tree_open_root(one->root));
    TRY(compile_check_driver(&build->lock, build->driver_fd));
    TRY(sandbox_reset(&build->sandbox, one->root, root_fd));
    if (job.keeps_work) {
        log_line("work", "%s", one->root);
        build->result->work = arena_strdup(build->result->arena, build->work.path);
    }
    TRY(compile_inspect_kernel(&job, &one->record));
    TRY(sign_check_key(build->pack.signer, &one->record));
    TRY(compile_modules(&job, &one->record, &one->modules));
    TRY(task_wait(&build->tidying));
    if (!job.keeps_work && !build->inputs->buildroots)
        TRY(task_start(&build->tidying, remove_tree, one->root));
    return modules_remember(&job, build->cache, &one->modules, &one->record);
}

/* Adds the modules to the payload, compiled or cached, in the order of the lock's kernels. */
static int compile(struct build *build)
{
    list_each (one, &build->kernels) {
        if (!one->is_cached)
            TRY(compile_for(build, one));
        TRY(depends_derive(build->arena, &one->record, &one->modules));
        list_add(build->arena, &build->pack.manifest.kernels, one->record);
        list_append(build->arena, &build->pack.payload.entries, &one->modules.entries);
    }
    return 0;
}

static int pack_and_verify(struct build *build)
{
    TRY(pack_hash_payload(&build->pack));
    TRY(publish_add(&build->outputs, &build->pack));
    TRY(task_wait(&build->remembering));
    return task_wait(&build->tidying);
}

static int publish(struct build *build)
{
    return publish_finish(&build->outputs, &build->pack, build->context->options->lock,
                          build->result);
}

int build_from_lock(const struct context *context, const struct build_options *options,
                    const struct build_inputs *inputs, struct build_result *result)
{
    scoped(build_release) struct build build = {
        .arena = context->arena,
        .context = context,
        .cache = &context->cache,
        .options = options,
        .inputs = inputs,
        .result = result,
        .lock = lock_of_driver(context->arena, inputs->lock),
        .work = WORK_DIRECTORY_INIT,
        .driver_fd = -1,
        .log_fd = -1,
    };

    TRY(prepare(&build));
    if (uses_cache(options) && TRY(outputs_recall(build.cache, &build.pack, &build.outputs))) {
        log_line("build", "the outputs are there already, and intact (--rebuild compiles anew)");
        return publish(&build);
    }
    TRY(recall(&build));
    TRY(fetch(&build));
    TRY(unpack(&build));
    TRY(select_files(&build));
    TRY(compile(&build));
    pack_choose_compression(&build.pack);
    TRY(sign_modules(&build.pack));
    TRY(pack_and_verify(&build));
    TRY(publish(&build));
    return outputs_remember(build.cache, &build.pack, &build.outputs);
}

int build_run(struct arena *arena, const struct context_options *sources,
              const struct build_options *options, struct build_result *result)
{
    autocontext struct context context = CONTEXT_INIT;
    autosigner struct signer signer = {0};
    scoped(early_unpack_drop) struct early_unpack early = EARLY_UNPACK_INIT;
    struct lock lock;

    TRY(context_open(arena, sources, &context));
    TRY(context_lock(&context, &early, &lock));
    int signs = TRY(signing_load(arena, &options->signing, context.request.kernel_tree, &signer));
    return build_from_lock(&context, options,
                           &(struct build_inputs){&lock, signs ? &signer : NULL, &early, NULL},
                           result);
}

/* Signing a finished artifact, for a job that holds the key, and neither downloads nor compiles. */

/* Works on a private copy, so that the file cannot change between its check and its reading. */
static int open_expected(struct arena *arena, const char *path, const char *expected,
                         struct artifact *artifact)
{
    struct verdict verdict;
    struct hash found;

    autoclose int copy_fd = TRY(file_snapshot(path));
    TRY(sha256_of_file(copy_fd, path, &found));
    if (!text_equal(found.hex, expected))
        return fail(STATUS_INPUT,
                    "%s has the SHA-256 %s, not %s\nNothing was signed. Check that the file and "
                    "--digest come from the same build.",
                    path, found.hex, expected);
    TRY(artifact_open_file(arena, copy_fd, path, file_temporary(), ARTIFACT_CONTENT, artifact));
    TRY(verify_artifact(arena, artifact, NULL, &verdict));
    return verdict_report(&verdict, path);
}

int sign_run(struct arena *arena, const struct sign_options *options, struct build_result *result)
{
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    autosigner struct signer signer = {0};
    autooutputs struct outputs outputs = {0};
    scoped(cache_close) struct cache cache = CACHE_INIT;
    autowork struct work_directory work = WORK_DIRECTORY_INIT;
    struct pack_job job = {.arena = arena, .signer = &signer, .threads = usable_jobs()};

    TRY(open_expected(arena, options->artifact, options->sha256, &artifact));
    TRY(signing_load(arena, &options->signing, NULL, &signer));
    TRY(outputs_open(arena, options->output, &outputs));
    TRY(open_cache(arena, options->cache, &cache));
    TRY(work_directory_create(arena, &cache, &work));
    job.name = publish_name(arena, &artifact.manifest.lock, true);
    job.payload.root_fd = work.fd;
    TRY(pack_reopen(&job, &artifact));
    TRY(sign_modules(&job));
    TRY(publish_add_reopened(&outputs, &job));
    return publish_finish(&outputs, &job, NULL, result);
}
