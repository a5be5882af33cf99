#include "lock/lock.h"

/* More releases than this would overrun the 255 bytes of a file name. */
enum {
    KERNELS_IN_NAME = 3
};

const struct lock_input *lock_find_input(const struct lock *lock, const char *name)
{
    list_each (input, &lock->inputs)
        if (text_equal(input->blob.name, name))
            return input;
    return NULL;
}

const struct lock_input *lock_driver(const struct lock *lock)
{
    list_each (input, &lock->inputs)
        if (text_equal(input->role, ROLE_DRIVER))
            return input;
    return NULL;
}

struct strings lock_flavors(struct arena *arena, const struct lock *lock)
{
    return text_split(arena, text_equal(lock->modules, "both") ? "open proprietary" : lock->modules,
                      " ");
}

struct blobs lock_blobs(struct arena *arena, const struct lock *lock, bool images)
{
    struct blobs blobs = {0};

    list_each (input, &lock->inputs)
        if (images || !text_equal(input->role, ROLE_KERNEL_IMAGE))
            list_add(arena, &blobs.list, &input->blob);
    return blobs;
}

static const char *kernels_part(struct arena *arena, const struct lock *lock)
{
    struct strings releases = {0};

    list_each (kernel, &lock->kernels)
        list_add(arena, &releases, kernel->release);
    const char *all = strings_join(arena, &releases, "_");
    if (releases.count <= KERNELS_IN_NAME)
        return all;
    return arena_printf(arena, "%s_and%zu.%.8s", releases.items[0], releases.count - 1,
                        sha256_of(all, strlen(all)).hex);
}

static const char *patches_part(struct arena *arena, const struct lock *lock)
{
    autobuffer struct buffer all = {0};

    if (lock->patches.count == 0)
        return "";
    list_each (patch, &lock->patches)
        buffer_printf(&all, "%s\n%s\n", patch->flavor ? patch->flavor : "", patch->text);
    return arena_printf(arena, "-patched.%.8s", sha256_of(all.data, all.size).hex);
}

const char *lock_build_name(struct arena *arena, const struct lock *lock)
{
    return arena_printf(arena, "nvidia-%s-%s-%s-%s%s-%s-%s%s", lock->driver_version, lock->modules,
                        lock->profile, lock->os_id, lock->os_version, kernels_part(arena, lock),
                        lock->arch->name, patches_part(arena, lock));
}
