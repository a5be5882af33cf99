/*
 * A whole system from locked packages. The steps are builder/image/steps.sh; they run in one of two
 * roots, and share the stage directory, which holds both.
 */
#include <openssl/pem.h>

#include "buildroot/buildroot.h"
#include "builtin/builtin.h"
#include "image/image.h"
#include "pack/plan.h"

/* Secure Boot signatures, by sbsign. The key reaches it through memory, and no sandbox sees it. */

/* Returns a descriptor for the key and its certificate, as PEM. */
static int export_pair(const struct signer *signer)
{
    autobio BIO *memory = must_allocate(BIO_new(BIO_s_secmem()));
    char *data = NULL;

    if (!PEM_write_bio_PrivateKey(memory, signer->key, NULL, NULL, 0, NULL, NULL) ||
        !PEM_write_bio_X509(memory, signer->certificate))
        return fail(STATUS_USAGE,
                    "`secure_boot` needs a key in a file, and this one cannot be read out: %s",
                    openssl_reason());
    long size = BIO_get_mem_data(memory, &data);
    return file_in_memory(data, (size_t)size);
}

int image_check_signer(struct arena *arena, const struct signer *signer)
{
    if (!signer || !signer_is_rsa(signer))
        return fail(STATUS_USAGE,
                    "`secure_boot` needs an RSA key\nPass one with --key, and drop any --no-sign.");
    autoclose int fd = TRY(export_pair(signer));
    return program_require(arena, "sbsign", "sbsigntool", NULL);
}

/* Signs an EFI program for Secure Boot, in place. */
static int image_sign(const struct image_job *job, const char *path)
{
    const char *output = path_join(job->arena, job->work->path, "signed.efi");
    const char *argv[] = {program_find(job->arena, "sbsign"),
                          "--key",
                          "/proc/self/fd/3",
                          "--cert",
                          "/proc/self/fd/3",
                          "--output",
                          output,
                          path,
                          NULL};
    autoclose int fd = TRY(export_pair(job->signer));

    TRY(process_expect_of(job->arena, (struct process){.argv = argv, .extra_fd = fd}, NULL));
    return rename(output, path) < 0 ? fail(STATUS_OTHER, "cannot replace %s: %m", path) : 0;
}

#define STAGE "stage"
#define PACKAGES_STAGE "packages-stage"
#define PACKAGES_TAR "system.tar"
#define SYSTEM "system"
#define TOOLS "tools"
#define OVERLAY "overlay"

enum {
    TAIL_LINES = 12
};

struct assembly {
    const struct image_job *job;
    struct arena *arena;
    const char *stage;
    int stage_fd;

    /* Of the step that is running. */
    const char *step;
    struct buffer tail[TAIL_LINES];
    size_t lines;
    int status;
};

static void assembly_release(struct assembly *assembly)
{
    close_fd(&assembly->stage_fd);
    for (size_t i = 0; i < TAIL_LINES; i++)
        buffer_free(&assembly->tail[i]);
}

static void take_line(void *context, const char *line)
{
    struct assembly *assembly = context;
    struct buffer *kept = &assembly->tail[assembly->lines++ % TAIL_LINES];

    kept->size = 0;
    buffer_printf(kept, "%s\n", line);
    log_progress(assembly->step, "%.60s", line);
    if (assembly->status == 0)
        assembly->status =
            fd_write_all(assembly->job->log_fd, assembly->job->log_path, kept->data, kept->size);
}

static int run_step(struct assembly *assembly, const char *root, const char *step, const char *what)
{
    const struct image_job *job = assembly->job;
    const double began = seconds_now();
    autobuffer struct buffer tail = {0};

    assembly->step = step;
    assembly->lines = 0;
    int status = TRY(sandbox_run_system(&job->sandbox, path_join(job->arena, assembly->stage, root),
                                        assembly->stage, TEXTS("sh", "steps.sh", step), take_line,
                                        assembly));
    TRY(assembly->status);
    for (size_t i = assembly->lines - MIN(assembly->lines, (size_t)TAIL_LINES); i < assembly->lines;
         i++)
        buffer_printf(&tail, "%.300s", buffer_text(&assembly->tail[i % TAIL_LINES]));
    if (status != 0)
        return fail(STATUS_OTHER,
                    "the image's step `%s` failed with status %d\n%sThe whole log: %s", step,
                    status, buffer_text(&tail), job->log_path);
    log_line(step, "%s (%.1f s)", what, seconds_now() - began);
    return 0;
}

static int put_lines(const struct assembly *assembly, const char *path, const struct strings *lines)
{
    return tree_write_text(
        assembly->stage_fd, path,
        arena_printf(assembly->arena, "%s\n", strings_join(assembly->arena, lines, "\n")));
}

/* A copy, not a link: package scripts can write to the stage, and the cache is everyone's. */
static int put_input(const struct assembly *assembly, const struct lock_input *input,
                     const char *path, mode_t mode)
{
    autoclose int from_fd =
        TRY(cache_open_blob(assembly->job->cache, input->blob.sha256, input->blob.name));

    return tree_write_file(assembly->stage_fd, path, from_fd, mode);
}

static int stage_packages(const struct assembly *assembly, const struct strings *names,
                          const char *directory)
{
    list_each (name, names)
        TRY(put_input(assembly, inputs_find(&assembly->job->lock->inputs, *name),
                      path_join(assembly->arena, directory, *name), 0644));
    return 0;
}

static int stage_kubernetes(const struct assembly *assembly)
{
    list_each (input, &assembly->job->lock->inputs) {
        const char *name = input->blob.name, *directory = OVERLAY "/usr/bin";
        if (input->type == FILE_TAR)
            directory = ends_with(name, PRELOADED_SUFFIX) ? OVERLAY "/usr/share/nvbuild/images"
                                                          : "programs";
        if (text_equal(input->role, INPUT_KUBERNETES))
            TRY(put_input(assembly, input, path_join(assembly->arena, directory, name),
                          input->type == FILE_TAR ? 0644 : 0755));
    }
    return 0;
}

static int stage_builtins(const struct assembly *assembly, const char *prefix, const char *to)
{
    for (const struct builtin_file *file = builtin_files; file->name; file++) {
        const char *name = after_prefix(file->name, prefix);
        if (name)
            TRY(tree_write(assembly->stage_fd, arena_printf(assembly->arena, "%s%s", to, name),
                           file->data, file->size));
    }
    return 0;
}

/* Each in a file of its own, so that no value passes through a shell's parser. */
static int stage_facts(const struct assembly *assembly)
{
    const struct image_job *job = assembly->job;
    const struct definition *definition = job->definition;
    const char *hex = arena_strdup(job->arena, lock_sha256(job->lock).hex);
    const char *uuid = arena_printf(job->arena, "%.8s-%.4s-4%.3s-8%.3s-%.12s", hex, hex + 8,
                                    hex + 12, hex + 15, hex + 18);
    const bool is_x86 = text_equal(job->lock->arch->name, "x86_64");
    const char *const facts[][2] = {
        {"facts/kernel", job->lock->kernels.items[0].release},
        {"facts/uuid", uuid},
        {"facts/efi", is_x86 ? "x64" : "aa64"},
        {"facts/size",
         definition->size ? arena_printf(job->arena, "%lld", (long long)definition->size) : "auto"},
        {"facts/cmdline",
         arena_printf(job->arena, "root=UUID=%s rw console=tty0 console=%s,115200 %s", uuid,
                      is_x86 ? "ttyS0" : "ttyAMA0",
                      strings_join(job->arena, &definition->kernel_arguments, " "))},
    };

    for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
        TRY(tree_write_text(assembly->stage_fd, facts[i][0], facts[i][1]));
    return put_lines(assembly, "facts/units", &definition->enabled_units);
}

static int assembly_open(const struct image_job *job, const char *name, struct assembly *assembly)
{
    *assembly = (struct assembly){.job = job,
                                  .arena = job->arena,
                                  .stage = path_join(job->arena, job->work->path, name),
                                  .stage_fd = -1};
    assembly->stage_fd = TRY(tree_make_directories(job->work->fd, name));
    return 0;
}

/* Makes the stage's two roots. The system's has enough to run dpkg and tar. */
static int stage_roots(struct assembly *assembly)
{
    const struct image_job *job = assembly->job;
    const struct lock_image *image = &job->lock->image;
    autoclose int tools_fd = TRY(tree_make_directories(assembly->stage_fd, TOOLS));
    autoclose int system_fd = TRY(tree_make_directories(assembly->stage_fd, SYSTEM));

    TRY(skeleton_make(&image->tools.skeleton, tools_fd));
    TRY(root_unpack(job->cache, &job->lock->inputs, &image->tools.inputs, tools_fd));
    TRY(skeleton_make(&image->essential.skeleton, system_fd));
    TRY(stage_packages(assembly, &image->essential.inputs, "essential"));
    TRY(stage_facts(assembly));
    TRY(stage_builtins(assembly, "builder/image/steps.sh", "steps.sh"));
    return run_step(assembly, TOOLS, "unpack", "enough for dpkg");
}

static int stage_overlay(const struct assembly *assembly)
{
    const struct image_job *job = assembly->job;
    const struct lock_image *image = &job->lock->image;
    autoclose int overlay_fd = TRY(tree_make_directories(assembly->stage_fd, OVERLAY));

    TRY(stage_kubernetes(assembly));
    TRY(stage_builtins(assembly, "builder/image/system/", OVERLAY "/"));
    TRY(put_lines(assembly, OVERLAY "/etc/apt/sources.list", &image->apt_sources));
    if (job->definition->container_toolkit ||
        lock_component_running(job->lock, "nvidia-container-runtime")) {
        TRY(tree_write_text(
            assembly->stage_fd, OVERLAY "/etc/containerd/config.toml",
            arena_printf(job->arena, "%s%s",
                         builtin_find("builder/image/system/etc/containerd/config.toml")->data,
                         builtin_find("builder/image/nvidia-runtime.toml")->data)));
        TRY(stage_builtins(assembly, "builder/image/runtime-class.yaml",
                           OVERLAY "/usr/share/nvbuild/runtime-class.yaml"));
    }
    return image_write_files(job, overlay_fd);
}

/* Before the packages come, as fakeroot's record of owners does not survive changes from outside.
 */
static int install_driver(const struct assembly *assembly)
{
    const struct image_job *job = assembly->job;
    struct install_report report;

    /* This tells `install` of the kernel that is to come, whose own file replaces it. */
    TRY(tree_write_text(assembly->stage_fd,
                        arena_printf(job->arena, SYSTEM "/usr/lib/modules/%s/modules.order",
                                     job->lock->kernels.items[0].release),
                        ""));
    /* And this of apt. */
    TRY(tree_ensure_directory(assembly->stage_fd, SYSTEM "/etc/apt"));
    return image_install_drivers(job, path_join(job->arena, assembly->stage, SYSTEM), &report);
}

/* Only a driver's files are unpacked, so anything that shows is one. */
static int holds_driver(const struct image_job *job, const struct lock_input *input)
{
    autoclose int fd = TRY(cache_open_blob(job->cache, input->blob.sha256, input->blob.name));
    autoclose int found_fd = TRY(tree_make_directories(
        job->work->fd, path_join(job->arena, "other-driver", input->package)));
    struct strings names = {0};

    TRY(extract_package(input->type, fd, input->blob.name, found_fd, path_is_of_other_driver));
    TRY(directory_list(job->arena, found_fd, input->package, &names));
    return names.count > 0;
}

static int refuse_other_drivers(const struct image_job *job)
{
    struct strings others = {0};

    list_each (name, &job->lock->image.packages) {
        const struct lock_input *input = inputs_find(&job->lock->inputs, *name);
        if (text_matches(input->package, DRIVER_PACKAGE_NAMES) && TRY(holds_driver(job, input)))
            list_add(job->arena, &others, input->package);
    }
    if (others.count > 0)
        return fail(
            STATUS_TARGET,
            "`packages` brings the distribution's NVIDIA driver: %s\nLeave out what depends on it.",
            strings_join(job->arena, &others, ", "));
    return 0;
}

/* The steps leave this file if kubeadm wants a pause image that is not among the preloaded ones. */
static void check_pause(const struct assembly *assembly)
{
    const char *name = tree_text(assembly->arena, assembly->stage_fd, "pause-missing");

    if (*name)
        log_warning("every pod needs %.256s, which nodes will have to pull; add it to `images`",
                    text_trim(assembly->arena, name));
}

/* The steps could have left a link there, to a file of this host. */
static int find_product(const struct assembly *assembly, const char *name, const char **ret_path)
{
    autoclose int fd = tree_open_file(assembly->stage_fd, name, O_RDONLY);

    *ret_path = path_join(assembly->arena, assembly->stage, name);
    return fd < 0 ? fd : 0;
}

/* Likewise for a root, which bubblewrap would bind wherever a link leads. */
static int check_tools_root(const struct assembly *assembly)
{
    struct stat info;

    if (fstatat(assembly->stage_fd, TOOLS, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(info.st_mode))
        return fail(STATUS_INPUT, "a package's script has tampered with the build; see %s",
                    assembly->job->log_path);
    return 0;
}

/* A package's script may have made a secret, which another definition's images must not share. */
static const char *packages_key(const struct image_job *job, struct hash definition)
{
    const struct lock_image *image = &job->lock->image;
    const struct strings *const lists[] = {&image->tools.inputs, &image->essential.inputs,
                                           &image->packages};
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "%s %s\n", job->definition->name, definition.hex);
    list_each (names, ARRAY(lists)) {
        list_each (name, *names)
            buffer_printf(&text, "%s ", inputs_find(&job->lock->inputs, *name)->blob.sha256);
        buffer_printf(&text, "\n");
    }
    return cache_key(job->arena, "system", buffer_text(&text));
}

static int install_packages(const struct image_job *job, const char *key)
{
    const struct lock_image *image = &job->lock->image;
    scoped(assembly_release) struct assembly assembly = {.stage_fd = -1};
    struct strings others =
        strings_select(job->arena, name, &image->packages,
                       !strings_contain(&image->essential.inputs, *name), *name);
    struct hash hash;

    TRY(refuse_other_drivers(job));
    TRY(assembly_open(job, PACKAGES_STAGE, &assembly));
    TRY(stage_roots(&assembly));
    TRY(stage_packages(&assembly, &others, "packages"));
    TRY(run_step(&assembly, SYSTEM, "install",
                 arena_printf(job->arena, "%zu packages", image->packages.count)));
    TRY(cache_adopt(job->cache, assembly.stage_fd, PACKAGES_TAR, &hash));
    TRY(cache_remember_blob(job->cache, key, hash.hex));
    return cache_lend(job->cache, hash.hex, job->work->fd, PACKAGES_TAR);
}

static int provide_packages(const void *context)
{
    const struct image_job *job = context;
    const char *path = NULL;
    struct hash definition;

    umask(022);
    TRY(image_hash_definition(job->arena, job->definition, &definition));
    const char *key = packages_key(job, definition);
    if (job->rebuild || !TRY(cache_recall(job->arena, job->cache, key, &path)))
        return install_packages(job, key);
    log_line("install", "%zu packages, from the cache", job->lock->image.packages.count);
    return cache_lend(job->cache, path_name(path), job->work->fd, PACKAGES_TAR);
}

static int prepare_stage(const void *context)
{
    scoped(assembly_release) struct assembly assembly = {.stage_fd = -1};

    umask(022);
    TRY(assembly_open(context, STAGE, &assembly));
    TRY(stage_roots(&assembly));
    return stage_overlay(&assembly);
}

int image_start(const struct image_job *job, struct image_tasks *tasks)
{
    TRY(task_start(&tasks->providing, provide_packages, job));
    return task_start(&tasks->staging, prepare_stage, job);
}

void image_tasks_cancel(struct image_tasks *tasks)
{
    task_cancel(&tasks->providing);
    task_cancel(&tasks->staging);
    task_cancel(&tasks->tidying);
}

int image_assemble(const struct image_job *job, struct image_tasks *tasks, const char **ret_path)
{
    scoped(assembly_release) struct assembly assembly = {.stage_fd = -1};
    const char *kernel;

    TRY(task_wait(&tasks->staging));
    TRY(assembly_open(job, STAGE, &assembly));
    TRY(install_driver(&assembly));
    TRY(task_wait(&tasks->providing));
    if (renameat(job->work->fd, PACKAGES_TAR, assembly.stage_fd, PACKAGES_TAR) < 0)
        return fail(STATUS_OTHER, "cannot move the packages into %s: %m", assembly.stage);
    TRY(task_start(&tasks->tidying, remove_tree,
                   path_join(job->arena, job->work->path, PACKAGES_STAGE)));
    TRY(run_step(&assembly, SYSTEM, "finish", "the driver, the settings and an ext4 root"));
    check_pause(&assembly);
    TRY(check_tools_root(&assembly));
    TRY(run_step(&assembly, TOOLS, "boot", "a unified kernel image"));
    TRY(find_product(&assembly, "kernel.efi", &kernel));
    if (job->lock->image.secure_boot)
        TRY(image_sign(job, kernel));
    TRY(task_wait(&tasks->tidying));
    TRY(task_start(&tasks->tidying, remove_tree, path_join(job->arena, assembly.stage, SYSTEM)));
    TRY(check_tools_root(&assembly));
    TRY(run_step(&assembly, TOOLS, "disk", "an EFI system partition and a GPT"));
    return find_product(&assembly, "disk.raw", ret_path);
}
