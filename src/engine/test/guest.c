#include "engine/test/test.h"

#include "base/release.h"
#include "buildroot/buildroot.h"
#include "builtin/builtin.h"
#include "compile/compile.h"
#include "installer/sysroot.h"
#include "resolve/steps.h"

#define STAND_IN_SOURCE "builder/vm/stand-in.c"
#define INIT_SOURCE "builder/vm/init.c"

static struct blobs blobs_for(struct arena *arena, const struct lock *lock,
                              const struct lock_kernel *kernel)
{
    const struct strings *lists[] = {&lock->guest.inputs, &kernel->image_inputs,
                                     &kernel->buildroot.inputs};
    struct blobs blobs = {0};

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        list_each (name, lists[i])
            list_add(arena, &blobs, &inputs_find(&lock->inputs, *name)->blob);
    return blobs;
}

static const char *key_for(struct arena *arena, const struct lock *lock, const struct blobs *blobs)
{
    autobuffer struct buffer all = {0};

    buffer_printf(&all, NVBUILD_VERSION "\n%s\n%s\n", builtin_find(STAND_IN_SOURCE)->data,
                  builtin_find(INIT_SOURCE)->data);
    list_each (blob, blobs)
        buffer_printf(&all, "%s\n", (*blob)->sha256);
    list_each (directory, &lock->guest.skeleton.directories)
        buffer_printf(&all, "%s/\n", *directory);
    list_each (link, &lock->guest.skeleton.links)
        buffer_printf(&all, "%s -> %s\n", link->path, link->target);
    return arena_printf(arena, "guest-%s", sha256_of(all.data, all.size).hex);
}

int guest_compile(const struct context *context, const struct lock *lock,
                  const struct lock_kernel *kernel, struct buffer *ret_stand_in,
                  struct buffer *ret_init)
{
    autowork struct work_directory work = WORK_DIRECTORY_INIT;
    struct sandbox sandbox;
    struct compile_job job = {
        .arena = context->arena, .lock = lock, .kernel = kernel, .sandbox = &sandbox};
    struct kernel_record record;
    struct blobs blobs = {0};

    list_each (name, &kernel->buildroot.inputs)
        list_add(job.arena, &blobs, &inputs_find(&lock->inputs, *name)->blob);
    TRY(fetch_blobs(&context->fetcher, &blobs, NULL));
    TRY(sandbox_choose(job.arena, context->options->sandbox, &sandbox));
    TRY(sandbox_prepare_for(job.arena, &sandbox, kernel->buildroot.arch));
    TRY(work_directory_create(job.arena, &context->cache, &work));
    autoclose int root_fd = TRY(tree_make_directories(work.fd, "root"));
    TRY(buildroot_unpack(&context->cache, &lock->inputs, kernel, root_fd));
    TRY(sandbox_reset(&sandbox, path_join(job.arena, work.path, "root"), root_fd));
    TRY(compile_inspect_kernel(&job, &record));
    TRY(compile_own_module(&job, builtin_find(STAND_IN_SOURCE)->data, ret_stand_in));
    return ret_init ? compile_own_program(&job, builtin_find(INIT_SOURCE)->data, ret_init) : 0;
}

struct guest_parts {
    const struct context *context;
    const struct lock *lock;
    const struct lock_kernel *kernel;
    int root_fd;
};

static int unpack_system(const void *argument)
{
    const struct guest_parts *parts = argument;

    TRY(guest_unpack(&parts->context->cache, parts->lock, parts->kernel, parts->root_fd));
    return depmod_run(&(struct sysroot){.arena = parts->context->arena, .fd = parts->root_fd},
                      parts->kernel->release);
}

static int make_guest(const struct context *context, const struct lock *lock,
                      const struct lock_kernel *kernel, const char *root)
{
    autobuffer struct buffer stand_in = {0};
    autobuffer struct buffer init = {0};

    if (mkdir(root, 0700) < 0 || chmod(root, 0755) < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", root);
    autoclose int root_fd = TRY(tree_open_root(root));
    const struct guest_parts parts = {context, lock, kernel, root_fd};
    autotask struct task task = {0};

    TRY(task_start(&task, unpack_system, &parts));
    TRY(guest_compile(context, lock, kernel, &stand_in, &init));
    TRY(task_wait(&task));
    TRY(tree_write(root_fd, STAND_IN_PATH, stand_in.data, stand_in.size));
    return tree_write(root_fd, INIT_PATH, init.data, init.size);
}

static int unpack_guest(const struct context *context, const struct vm_tools *tools,
                        const struct lock *lock, const struct lock_kernel *kernel, const char *root)
{
    struct arena *arena = context->arena;
    struct blobs blobs = blobs_for(arena, lock, kernel);
    const char *key = key_for(arena, lock, &blobs), *image = NULL;

    if (TRY(cache_recall(arena, &context->cache, key, &image))) {
        log_line("guest", "for %s, from the cache", kernel->release);
        return vm_unpack_root(arena, tools, image, root);
    }
    TRY(fetch_blobs(&context->fetcher, &blobs, NULL));
    TRY(make_guest(context, lock, kernel, root));
    image = arena_printf(arena, "%s.pristine", root);
    TRY(vm_pack_root(arena, tools, root, image, true));
    autoclose int fd = TRY(file_open(image));
    return cache_remember(&context->cache, key, fd);
}

/* The artifact goes by its kernel's minor version, and the packages may be of a later one. */
static int set_minor_version(struct arena *arena, const struct lock *lock, const char *root)
{
    static const char path[] = "usr/lib/os-release";
    autoclose int root_fd = TRY(tree_open_root(root));
    const char *text = tree_text(arena, root_fd, path);
    const char *version = os_release_value(arena, text, "VERSION_ID");

    if (!version || text_equal(version, lock->os_version))
        return 0;
    const char *changed =
        text_replace(arena, text, arena_printf(arena, "VERSION_ID=\"%s\"", version),
                     arena_printf(arena, "VERSION_ID=\"%s\"", lock->os_version));
    return tree_write_text(root_fd, path, changed);
}

bool guest_is_locked(const struct lock *lock, const struct lock_kernel *kernel)
{
    return lock->guest.inputs.count > 0 && kernel->image_inputs.count > 0;
}

int guest_provide(const struct context *context, const struct vm_tools *tools,
                  const struct lock *lock, const struct lock_kernel *kernel, const char *root)
{
    TRY(unpack_guest(context, tools, lock, kernel, root));
    return set_minor_version(context->arena, lock, root);
}

/* Which board `nvbuild test` simulates for a driver. */

enum {
    DEFAULT_GPUS = 2,
    GPU_LIMIT = 8 /* which is also what a board with NVSwitches has */
};

static int find_board(struct arena *arena, const struct gpu_recipe *gpu,
                      const struct simulated_board **ret)
{
    struct strings models = {0};

    for (*ret = simulated_boards; (*ret)->model; ++*ret) {
        if (text_equal(gpu->id, arena_printf(arena, "%04x", (*ret)->device_id)))
            return 0;
        list_add(arena, &models, (*ret)->model);
    }
    return fail(STATUS_USAGE, "--gpu: %s cannot be simulated\nChoose %s.", gpu->name,
                strings_join_words(arena, &models, "or"));
}

int board_choose(const struct recipes *recipes, const char *model, const struct lock *lock,
                 struct vm_boot *boot)
{
    struct gpu_list found;
    int64_t wanted = 0;

    if (boot->gpus > GPU_LIMIT)
        return fail(STATUS_USAGE, "--gpus must be %d or fewer", GPU_LIMIT);
    text_to_number(node_setting(&lock->settings, "gpus"), 10, &wanted);
    boot->heeds_gpus = wanted <= GPU_LIMIT;
    if (boot->gpus < 0)
        boot->gpus = wanted == 0 ? DEFAULT_GPUS : boot->heeds_gpus ? (int)wanted : GPU_LIMIT;
    boot->board = simulated_boards;
    if (!model)
        return 0;
    TRY(gpus_find(boot->arena, recipes, &(struct strings){&model, 1, 1}, &found));
    TRY(find_board(boot->arena, found.items, &boot->board));
    boot->has_switches = boot->gpus == GPU_LIMIT && boot->board->fabric != FABRIC_RACK &&
                         found.items->needs.count > 0;
    return gpus_check_driver(&found, lock->driver_version);
}
