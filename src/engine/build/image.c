#include "engine/build/build.h"

#include "distro/apt/apt.h"
#include "engine/registry/registry.h"
#include "image/image.h"
#include "import/import.h"

/* The finished disk in one format. A task writes it, and leaves its hash in `hash_fd`. */
struct disk_output {
    const char *source;
    struct output *output;
    struct task writing;
    int hash_fd;
};

struct image_build {
    struct arena *arena;
    const struct image_options *options;
    const struct definition *definition;
    struct image_result *result;
    struct context context;
    struct work_directory work;
    struct disk base;
    struct lock lock;
    struct identity identity;
    struct signer signer;
    struct artifacts drivers; /* the first is the one that the lock describes */
    struct outputs outputs;
    struct image_job job;
    struct image_tasks tasks;
    LIST(struct disk_output) disks;
};

static void build_release(struct image_build *build)
{
    image_tasks_cancel(&build->tasks);
    list_each (disk, &build->disks) {
        task_cancel(&disk->writing);
        close_fd(&disk->hash_fd);
    }
    outputs_close(&build->outputs);
    close_fd(&build->job.log_fd);
    list_each (driver, &build->drivers)
        artifact_close(driver);
    signer_release(&build->signer);
    disk_close(&build->base);
    work_directory_remove(&build->work);
    context_close(&build->context);
}

static int open_base(struct image_build *build, const char **ret_sha256)
{
    struct arena *arena = build->arena;
    const char *path = build->definition->base;
    autoclose int fd = TRY(file_open(path));
    struct hash hash;

    TRY(sha256_of_file(fd, path, &hash));
    *ret_sha256 = arena_strdup(arena, hash.hex);
    TRY(disk_open(arena, path, build->work.path, NULL, &build->base));
    TRY(image_check_base(&build->base));
    return request_from_root(arena, build->base.tree, path, &build->context.request);
}

static int compare_drivers(const void *a, const void *b)
{
    return version_compare(((const struct artifact *)b)->manifest.lock.driver_version,
                           ((const struct artifact *)a)->manifest.lock.driver_version);
}

static struct artifact *add_driver(struct image_build *build)
{
    list_add(build->arena, &build->drivers, ARTIFACT_INIT);
    return &build->drivers.items[build->drivers.count - 1];
}

static int open_artifact(struct image_build *build, const struct defined_artifact *defined)
{
    struct artifact *driver = add_driver(build);
    const struct manifest *manifest = &driver->manifest;
    struct hash hash;

    TRY(artifact_open(build->arena, defined->path, ARTIFACT_CONTENT, driver));
    if (manifest->format != all_formats[0])
        return fail(STATUS_USAGE,
                    "%s is a %s artifact, and `artifacts` takes tarballs\nBuild with --format %s.",
                    defined->path, manifest->format->name, all_formats[0]->name);
    TRY(sha256_of_file(driver->file_fd, defined->path, &hash));
    return text_equal(hash.hex, defined->sha256)
               ? 0
               : fail(STATUS_INPUT, "%s has changed while it was read", defined->path);
}

/* The newest driver's lock becomes the image's. */
static int lock_from_artifacts(struct image_build *build)
{
    const struct context_options *sources = build->context.options;

    if (sources->request.driver || sources->request.runfile || sources->request.kernels.count > 0)
        return fail(STATUS_USAGE,
                    "%s has `artifacts`, which say what its driver and its kernel are\nLeave those "
                    "options out.",
                    build->definition->path);
    list_each (defined, &build->definition->artifacts)
        TRY(open_artifact(build, defined));
    list_sort(&build->drivers, compare_drivers);
    const struct artifact *first = &build->drivers.items[0];
    build->lock = first->manifest.lock;
    list_each (driver, &build->drivers)
        if (!build->definition->base &&
            !manifest_find_kernel(&driver->manifest, build->lock.kernels.items[0].release))
            return fail(STATUS_TARGET,
                        "%s has no modules for %s, which is the kernel of %s\nBuild them all for "
                        "one kernel.",
                        driver->name, build->lock.kernels.items[0].release, first->name);
    return sources->lock ? lock_read(build->arena, sources->lock, &build->lock) : 0;
}

static int make_lock(struct image_build *build)
{
    const struct resolver *resolver = &build->context.resolver;
    const char *base_sha256 = NULL;
    struct hash own;

    if (build->definition->base)
        TRY(open_base(build, &base_sha256));
    TRY(build->definition->artifacts.count > 0 ? lock_from_artifacts(build)
                                               : context_lock(&build->context, NULL, &build->lock));
    TRY(build->context.options->lock
            ? resolve_image_from_lock(resolver, build->definition, base_sha256, &build->lock)
            : resolve_image(resolver, build->definition, base_sha256, &build->lock));
    TRY(image_hash_definition(build->arena, build->definition, &own));
    build->identity = identity_of(build->arena, &build->lock, own.hex);
    return 0;
}

static int write_lock(const struct image_build *build, const char *path)
{
    TRY(output_write(path, lock_text(build->arena, &build->lock)));
    log_line("wrote", "%s", path);
    build->result->disks.lock = path;
    return 0;
}

/* All that can fail quickly comes before the downloads. */
static int prepare_job(struct image_build *build)
{
    struct arena *arena = build->arena;
    struct image_job *job = &build->job;
    int signs = TRY(signing_load(arena, &build->options->build.signing, NULL, &build->signer));

    job->force = build->options->force;
    job->rebuild = build->options->build.rebuild;
    job->signer = signs ? &build->signer : NULL;
    if (build->definition->secure_boot)
        TRY(image_check_signer(arena, job->signer));
    TRY(disk_check_tools(arena));
    if (!build->definition->base) {
        if (sandbox_choose(arena, "bubblewrap", &job->sandbox) < 0)
            return fail(STATUS_OTHER,
                        "an image without a `base` needs bubblewrap and user namespaces\n%s",
                        error_summary(arena));
        TRY(sandbox_prepare_for(arena, &job->sandbox, build->lock.arch));
    }
    return outputs_open(arena, build->options->build.output, &build->outputs);
}

/* It is an output too: other nodes can install the same driver. */
static int build_driver(struct image_build *build)
{
    struct build_options options = build->options->build;
    struct build_result *result = &build->result->driver;

    options.log = NULL; /* that one is for the disk */
    result->arena = build->arena;
    TRY(build_from_lock(&build->context, &options,
                        &(struct build_inputs){.lock = &build->lock, .signer = build->job.signer},
                        result));
    return verify_open(build->arena, result->artifacts.items[0].path, build->signer.certificate,
                       add_driver(build));
}

/* The key that signs the image must have signed its drivers, as a node trusts one signer. */
static int verify_artifacts(struct image_build *build)
{
    autocertificate X509 *named = NULL;

    if (!build->job.signer)
        TRY(certificate_load(build->options->build.signing.certificate, &named));
    list_each (driver, &build->drivers) {
        struct verdict verdict;
        TRY(verify_artifact(build->arena, driver, named ?: build->signer.certificate, &verdict));
        TRY(verdict_report(&verdict, driver->name));
        log_line("driver", "%s, from %s", driver->manifest.lock.driver_version, driver->name);
    }
    return 0;
}

/* The driver's build fetches what it needs by itself. */
static int fetch_system(struct image_build *build)
{
    const struct lock_image *image = &build->lock.image;
    struct lock system = build->lock;

    system.inputs = (struct lock_inputs){0};
    list_each (input, &build->lock.inputs)
        if (text_equal(input->role, INPUT_KUBERNETES) ||
            strings_contain(&image->packages, input->blob.name) ||
            strings_contain(&image->tools.inputs, input->blob.name))
            list_add(build->arena, &system.inputs, *input);
    return context_fetch(&build->context, &system, false, NULL);
}

static int start_system(struct image_build *build)
{
    struct image_job *job = &build->job;

    TRY(fetch_system(build));
    job->log_fd = TRY(
        context_open_log(&build->context, build->options->build.log, &build->work, &job->log_path));
    build->result->disks.log = job->log_path;
    return image_start(job, &build->tasks);
}

static int make_disk(struct image_build *build, const char **ret_path)
{
    *ret_path = build->base.path;
    return build->definition->base ? image_extend(&build->job, &build->base)
                                   : image_assemble(&build->job, &build->tasks, ret_path);
}

const char *image_name(struct arena *arena, const struct definition *definition,
                       const struct lock *lock, bool is_signed)
{
    return arena_printf(arena, "%s-%s", definition->name, publish_name(arena, lock, is_signed));
}

static int list_base_packages(const struct image_build *build, struct lock_inputs *ret)
{
    const struct lock *lock = &build->lock;
    const int found =
        apt_list_installed(build->arena, build->base.tree,
                           arena_printf(build->arena, "%s:%s", lock->os_id, lock->os_version), ret);

    if (found == 0)
        log_warning("the SBOM does not list the base's packages, so scan the disk itself");
    return found;
}

static int add_signature(struct image_build *build, const struct subject *subject,
                         struct output *output)
{
    autojson json_t *provenance =
        provenance_make(build->arena, subject, build->signer.certificate, build->options->builder);
    const char *bundle;

    TRY(bundle_make(
        build->arena, &build->signer,
        &(struct statement){subject->name, subject->sha256, PREDICATE_PROVENANCE, provenance},
        &bundle));
    return publish_add_text(&build->outputs, subject->name, BUNDLE_SUFFIX, bundle,
                            &output->sidecars);
}

static int write_disk(const void *context)
{
    const struct disk_output *disk = context;
    const struct output *output = disk->output;
    autoarena struct arena arena = {0};
    struct hash hash;

    TRY(disk_convert(&arena, disk->source, output->format, output->file.fd));
    /* The disk can take it while it is hashed. */
    sync_file_range(output->file.fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    TRY(sha256_of_disk(output->file.fd, output->path, &hash));
    return fd_write_all(disk->hash_fd, "a hash", &hash, sizeof(hash));
}

static int start_writing(struct image_build *build, const char *source, const char *name,
                         const char *format)
{
    list_add(build->arena, &build->disks, (struct disk_output){.source = source, .hash_fd = -1});
    struct disk_output *disk = &build->disks.items[build->disks.count - 1];

    TRY(outputs_add(&build->outputs, arena_printf(build->arena, "%s.%s", name, format), format,
                    &disk->output));
    disk->hash_fd = TRY(file_in_memory(NULL, 0));
    return task_start(&disk->writing, write_disk, disk);
}

static int publish(struct image_build *build, const char *source)
{
    struct arena *arena = build->arena;
    const struct pack_job named = {
        .arena = arena,
        .name = image_name(arena, build->definition, &build->lock, build->job.signer != NULL),
        .manifest = {.lock = build->lock, .build_id = build->identity.build_id},
    };
    struct subject subject = {
        .lock = &build->lock,
        .driver = build->drivers.items,
        .more_drivers = {build->drivers.items + 1, build->drivers.count - 1, 0},
        .identity = build->identity};

    list_each (driver, &build->drivers)
        subject.identity.signer = driver->manifest.signer_sha256;
    if (build->definition->base)
        TRY(list_base_packages(build, &subject.base_packages));
    list_each (format, &build->definition->formats)
        TRY(start_writing(build, source, named.name, *format));
    list_each (disk, &build->disks) {
        struct output *output = disk->output;
        log_progress("write", "%s", output->format);
        TRY(task_wait(&disk->writing));
        TRY(extent_read(extent_of_file(disk->hash_fd), "a hash", 0, &output->sha256,
                        sizeof(output->sha256)));
        TRY(publish_add_sbom(&build->outputs, &subject, output));
        if (build->job.signer)
            TRY(add_signature(build, &subject, output));
    }
    return publish_finish(&build->outputs, &named, build->context.options->lock,
                          &build->result->disks);
}

int image_run(struct arena *arena, const struct context_options *sources,
              const struct image_options *options, struct image_result *ret)
{
    scoped(build_release) struct image_build build = {
        .arena = arena,
        .options = options,
        .definition = options->definition,
        .result = ret,
        .context = CONTEXT_INIT,
        .work = WORK_DIRECTORY_INIT,
        .base = DISK_INIT,
        .job = {arena, options->definition, &build.lock, &build.drivers, &build.context.cache,
                &build.work, .log_fd = -1},
    };
    const char *disk;

    *ret = (struct image_result){.disks = {.arena = arena}};
    TRY(context_open(arena, sources, &build.context));
    TRY(work_directory_create(arena, &build.context.cache, &build.work));
    TRY(make_lock(&build));
    ret->lock = build.lock;
    ret->identity = build.identity;
    if (options->only_resolves)
        return 0;
    if (options->write_lock)
        return write_lock(&build, options->write_lock);
    TRY(prepare_job(&build));
    if (build.drivers.count > 0)
        TRY(verify_artifacts(&build));
    if (!build.definition->base)
        TRY(start_system(&build));
    if (build.drivers.count == 0)
        TRY(build_driver(&build));
    /* The host's depmod, ldconfig and dpkg write files of the image. */
    const mode_t mask = umask(022);
    int result = make_disk(&build, &disk);
    umask(mask);
    TRY(result);
    return publish(&build, disk);
}
