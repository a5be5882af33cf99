#include "cli/guest.h"

#include "base/log.h"
#include "base/release.h"
#include "base/tree.h"
#include "buildroot/buildroot.h"
#include "builtin/builtin.h"
#include "compile/compile.h"

#define STAND_IN_SOURCE "builder/vm/stand-in.c"

static struct blobs blobs_for(struct arena *arena, const struct lock *lock,
                              const struct lock_kernel *kernel)
{
    const struct strings *lists[] = {&lock->guest.inputs, &kernel->image_inputs,
                                     &kernel->buildroot.inputs};
    struct blobs blobs = {0};

    for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
        list_each (name, lists[i])
            list_add(arena, &blobs.list, &lock_find_input(lock, *name)->blob);
    return blobs;
}

static const char *key_for(struct arena *arena, const struct lock *lock, const struct blobs *blobs)
{
    autobuffer struct buffer all = {0};

    buffer_printf(&all, NVBUILD_VERSION " with module index\n%s\n",
                  builtin_find(STAND_IN_SOURCE)->data);
    list_each (blob, &blobs->list)
        buffer_printf(&all, "%s\n", (*blob)->sha256);
    list_each (directory, &lock->guest.skeleton.directories)
        buffer_printf(&all, "%s/\n", *directory);
    list_each (link, &lock->guest.skeleton.links)
        buffer_printf(&all, "%s -> %s\n", link->path, link->target);
    return arena_printf(arena, "guest-%s", sha256_of(all.data, all.size).hex);
}

int guest_compile_stand_in(const struct invocation *invocation, const struct context *context,
                           const struct lock *lock, const struct lock_kernel *kernel,
                           struct buffer *ret)
{
    const char *kind = setting_text(invocation->settings, OPT_SANDBOX);
    autowork struct work_folder work = WORK_FOLDER_INIT;
    struct sandbox sandbox;
    struct compile_job job = {
        .arena = invocation->arena, .lock = lock, .kernel = kernel, .sandbox = &sandbox};
    struct kernel_record record;
    struct fetch_totals totals;
    struct blobs blobs = {0};

    list_each (name, &kernel->buildroot.inputs)
        list_add(job.arena, &blobs.list, &lock_find_input(lock, *name)->blob);
    TRY(fetch_blobs(&context->fetcher, &blobs, &totals));
    TRY(sandbox_choose(job.arena, kind ? kind : "auto", &sandbox));
    TRY(sandbox_prepare_for(job.arena, &sandbox, kernel->buildroot.arch));
    TRY(work_folder_create(job.arena, &context->cache, &work));
    autoclose int root_fd = tree_make_directories(work.fd, "root");
    TRY(root_fd);
    TRY(buildroot_unpack(&context->cache, lock, kernel, root_fd));
    TRY(sandbox_reset(&sandbox, path_join(job.arena, work.path, "root"), root_fd));
    TRY(compile_inspect_kernel(&job, &record));
    return compile_helper(&job, builtin_find(STAND_IN_SOURCE)->data, ret);
}

static int make_guest(const struct invocation *invocation, const struct context *context,
                      const struct lock *lock, const struct lock_kernel *kernel, const char *root)
{
    autobuffer struct buffer stand_in = {0};
    const char *depmod;

    TRY(guest_compile_stand_in(invocation, context, lock, kernel, &stand_in));
    if (mkdir(root, 0700) < 0 || chmod(root, 0755) < 0)
        return fail(STATUS_OTHER, "cannot create %s: %m", root);
    autoclose int root_fd = tree_open_root(root);
    TRY(root_fd);
    TRY(guest_unpack(&context->cache, lock, kernel, root_fd));
    TRY(tree_write(root_fd, STAND_IN_PATH, stand_in.data, stand_in.size));
    TRY(program_require(invocation->arena, "depmod", "kmod", &depmod));
    return process_expect(invocation->arena,
                          (const char *[]){depmod, "--basedir", root, "--", kernel->release, NULL},
                          NULL);
}

int guest_provide(const struct invocation *invocation, const struct context *context,
                  const struct vm_tools *tools, const struct lock *lock,
                  const struct lock_kernel *kernel, const char *root)
{
    struct arena *arena = invocation->arena;
    struct blobs blobs = blobs_for(arena, lock, kernel);
    const char *key = key_for(arena, lock, &blobs), *image;
    struct fetch_totals totals;

    if (lock->guest.inputs.count == 0 || kernel->image_inputs.count == 0)
        return fail(STATUS_TARGET,
                    "the lock has no guest or no bootable kernel for %s\n"
                    "Of the built-in recipes only Debian's has them, and a --kernel-tree has none.",
                    kernel->release);
    int cached = cache_recall(arena, &context->cache, key, &image);
    TRY(cached);
    if (cached) {
        log_line("guest", "for %s, from the cache", kernel->release);
        return vm_unpack_root(arena, tools, image, root);
    }
    TRY(fetch_blobs(&context->fetcher, &blobs, &totals));
    TRY(make_guest(invocation, context, lock, kernel, root));
    image = arena_printf(arena, "%s.pristine", root);
    TRY(vm_pack_root(arena, tools, root, image, true));
    autoclose int fd = file_open(image);
    TRY(fd);
    return cache_remember(&context->cache, key, fd);
}
