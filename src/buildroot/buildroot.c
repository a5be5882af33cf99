#include "buildroot/buildroot.h"

#include "artifact/module.h"
#include "disk/disk.h"

enum {
    SHARE_COUNT = 4,
    LARGE_PACKAGE = 6 << 20
};

static bool is_needed(const char *path)
{
    static const char *const unused[] = {"usr/share/doc/",  "usr/share/info/", "usr/share/locale/",
                                         "usr/share/man/",  "usr/lib/debug/",  "var/db/",
                                         "var/lib/portage/"};

    return !list_any(start, ARRAY(unused), starts_with(path, *start));
}

/* Beside the root, since the cache has room for gigabytes where $TMPDIR may not. */
static int unpack_disk(int fd, const char *name, int root_fd, extract_filter *wanted)
{
    autoclose int scratch_fd = TRY(tree_create(root_fd, ".disk"));

    unlinkat(root_fd, ".disk", 0);
    return extract_disk(fd, name, scratch_fd, root_fd, wanted);
}

static int unpack_packages(const struct cache *cache, const struct lock_inputs *locked,
                           const struct strings *names, int root_fd, extract_filter *wanted)
{
    for (size_t i = 0; i < names->count; i++) {
        const struct lock_input *input = inputs_find(locked, names->items[i]);
        const struct blob *blob = &input->blob;
        autoclose int fd = TRY(cache_open_blob(cache, blob->sha256, blob->name));
        log_progress("unpack", "%zu/%zu %s", i + 1, names->count, blob->name);
        TRY(input->type == FILE_DISK
                ? unpack_disk(fd, blob->name, root_fd, wanted)
                : extract_package(input->type, fd, blob->name, root_fd, wanted));
    }
    return 0;
}

int root_unpack(const struct cache *cache, const struct lock_inputs *locked,
                const struct strings *inputs, int root_fd)
{
    return unpack_packages(cache, locked, inputs, root_fd, NULL);
}

struct share {
    const struct cache *cache;
    const struct lock_inputs *locked;
    struct strings names;
    int64_t size;
    int root_fd;
    struct task task;
};

struct shares {
    struct share items[SHARE_COUNT];
};

static void shares_cancel(struct shares *shares)
{
    list_each (share, ARRAY(shares->items))
        task_cancel(&share->task);
}

static int unpack_share(const void *context)
{
    const struct share *share = context;

    return unpack_packages(share->cache, share->locked, &share->names, share->root_fd, is_needed);
}

/*
 * The debs of a kernel share no path with its toolchain's, and nor do the compiler's large ones, so
 * these can go side by side. The first share has all the others, in their order.
 */
static struct share *share_for(struct shares *shares, const struct lock_input *input)
{
    struct share *lightest = &shares->items[2];

    if (input->type == FILE_DEB && text_equal(input->role, INPUT_HEADERS))
        return &shares->items[1];
    if (input->type != FILE_DEB || input->blob.size < LARGE_PACKAGE)
        return &shares->items[0];
    for (size_t i = 3; i < SHARE_COUNT; i++)
        if (shares->items[i].size < lightest->size)
            lightest = &shares->items[i];
    return lightest;
}

int buildroot_unpack(const struct cache *cache, const struct lock_inputs *locked,
                     const struct lock_kernel *kernel, int root_fd)
{
    scoped(shares_cancel) struct shares shares = {0};
    autoarena struct arena arena = {0};
    double began = seconds_now();

    list_each (share, ARRAY(shares.items))
        *share = (struct share){.cache = cache, .locked = locked, .root_fd = root_fd};
    list_each (name, &kernel->buildroot.inputs) {
        const struct lock_input *input = inputs_find(locked, *name);
        struct share *share = share_for(&shares, input);
        list_add(&arena, &share->names, *name);
        share->size += input->blob.size;
    }
    TRY(skeleton_make(&kernel->buildroot.skeleton, root_fd));
    for (size_t i = 1; i < SHARE_COUNT; i++)
        if (shares.items[i].names.count > 0)
            TRY(task_start(&shares.items[i].task, unpack_share, &shares.items[i]));
    TRY(unpack_share(&shares.items[0]));
    list_each (share, ARRAY(shares.items))
        TRY(task_wait(&share->task));
    log_line("buildroot", "%zu packages for %s (%.1f s)", kernel->buildroot.inputs.count,
             kernel->release, seconds_now() - began);
    return 0;
}

/*
 * depmod reads every module at each test, so those for hardware that no VM has are left out. So are
 * the hashes that use SSE: an emulator runs the plain ones faster, and the kernel may hash the GSP
 * firmware each time that a GPU is opened.
 */
static bool is_needed_in_guest(const char *path)
{
    static const char *const unused[] = {
        "arch/x86/crypto/",
        "sound/",
        "net/",
        "drivers/net/",
        "drivers/scsi/",
        "drivers/ata/",
        "drivers/staging/",
        "drivers/iio/",
        "drivers/media/usb/",
        "drivers/media/pci/",
        "drivers/media/dvb",
        "drivers/media/tuners/",
        "drivers/gpu/drm/amd/",
        "drivers/gpu/drm/i915/",
        "drivers/gpu/drm/xe/",
        "drivers/gpu/drm/radeon/",
        "drivers/usb/",
        "drivers/input/",
        "drivers/hid/",
        "drivers/hwmon/",
        "drivers/comedi/",
        "drivers/infiniband/hw/",
    };
    const char *module = strstr(path, "/kernel/");

    return is_needed(path) &&
           !(module &&
             list_any(start, ARRAY(unused), starts_with(module + strlen("/kernel/"), *start)));
}

/* The guest has no fstab, no login and no container units, which is what these would look for. */
static bool is_needed_in_system(const char *path)
{
    return !strstr(path, "/systemd/system-generators/") && is_needed(path);
}

int guest_unpack(const struct cache *cache, const struct lock *lock,
                 const struct lock_kernel *kernel, int root_fd)
{
    double began = seconds_now();

    TRY(skeleton_make(&lock->guest.skeleton, root_fd));
    TRY(unpack_packages(cache, &lock->inputs, &lock->guest.inputs, root_fd, is_needed_in_system));
    TRY(unpack_packages(cache, &lock->inputs, &kernel->image_inputs, root_fd, is_needed_in_guest));
    log_line("guest", "%zu packages and the kernel %s (%.1f s)", lock->guest.inputs.count,
             kernel->release, seconds_now() - began);
    return 0;
}

/* The C library and shell for formats that run where there is none. */

#define DIRECTORY "runtime"

/* What NVIDIA's libraries link against. Any other goes in only if an image's program needs it. */
static const char libraries[] =
    "libc.so.6 libdl.so.2 libm.so.6 libpthread.so.0 libresolv.so.2 librt.so.1 libutil.so.1";

/* Both are static. The container toolkit runs the driver root's ldconfig. */
static const char tools[] = "busybox ldconfig";

struct runtime_walk {
    struct arena *arena;
    const struct lock *lock;
    struct payload *payload;
    const char *loader;
    struct strings names;
    LIST(struct payload_entry) spares; /* the other libraries, named by their sonames */
};

/* What is no ELF file has no soname, and needs nothing. */
static int read_elf(const struct runtime_walk *walk, const char *source, struct elf_facts *ret)
{
    automapping struct mapping content = {0};

    TRY(tree_map(walk->payload->root_fd, source, &content));
    if (!elf_read(walk->arena, content.data, content.size, ret))
        *ret = (struct elf_facts){0};
    return 0;
}

static void take(struct runtime_walk *walk, struct payload_entry entry)
{
    list_add(walk->arena, &walk->names, entry.name);
    list_add(walk->arena, &walk->payload->entries, entry);
}

static int gather(struct runtime_walk *walk, const char *path)
{
    struct arena *arena = walk->arena;
    struct payload_entry entry = {
        .name = path_name(path), .mode = 0755, .source = path_join(arena, DIRECTORY, path)};
    struct elf_facts elf;

    if (word_in(entry.name, libraries) || text_equal(entry.name, walk->loader)) {
        entry.role = ROLE_RUNTIME_LIBRARY;
    } else if (word_in(entry.name, tools) && strstr(path, "bin/")) {
        entry.role = ROLE_RUNTIME_TOOL;
    } else if (starts_with(path, "usr/share/doc/") && text_equal(entry.name, "copyright")) {
        entry.role = ROLE_RUNTIME_LICENSE;
        entry.name = path + strlen("usr/share/doc/");
        entry.mode = 0644;
    } else if (text_matches(entry.name, "^lib.*\\.so\\.[0-9.]+$")) {
        TRY(read_elf(walk, entry.source, &elf));
        entry.role = ROLE_RUNTIME_LIBRARY;
        entry.name = elf.soname;
        if (entry.name && text_is_word(entry.name))
            list_add(arena, &walk->spares, entry);
        return 0;
    }
    if (entry.role && !strings_contain(&walk->names, entry.name))
        take(walk, entry);
    return 0;
}

static bool has_library(const struct payload *payload, const char *name)
{
    return list_any(entry, &payload->entries,
                    (entry->role == ROLE_LIBRARY || entry->role == ROLE_RUNTIME_LIBRARY) &&
                        text_equal(entry->name, name));
}

static int supply(struct runtime_walk *walk, const char *user, const char *needed)
{
    if (has_library(walk->payload, needed))
        return 0;
    list_each (spare, &walk->spares) {
        if (text_equal(spare->name, needed)) {
            take(walk, *spare);
            return 0;
        }
    }
    return fail(STATUS_INPUT,
                "%s needs %s, which the lock's runtime does not have\n"
                "Resolve again. If that does not help, add its package to the recipe's `%s`.",
                user, needed,
                lock_component_running(walk->lock, user) ? "fabric_runtime" : "runtime");
}

/* The list grows on the way, so a library that is added gets what it needs in its turn. */
static int supply_all(struct runtime_walk *walk)
{
    for (size_t i = 0; i < walk->payload->entries.count; i++) {
        const struct payload_entry entry = walk->payload->entries.items[i];
        struct elf_facts elf;
        if (!entry.source || !(entry.role == ROLE_RUNTIME_LIBRARY ||
                               ((entry.role == ROLE_TOOL || entry.role == ROLE_LIBRARY) &&
                                lock_runs_in_image(walk->lock, entry.name))))
            continue;
        TRY(read_elf(walk, entry.source, &elf));
        list_each (needed, &elf.needed)
            TRY(supply(walk, entry.name, *needed));
    }
    return 0;
}

int runtime_unpack(struct arena *arena, const struct cache *cache, const struct lock *lock,
                   struct payload *payload)
{
    struct runtime_walk walk = {
        .arena = arena, .lock = lock, .payload = payload, .loader = path_name(lock->arch->loader)};
    const char *const essentials[] = {walk.loader, "libc.so.6", "busybox", "ldconfig"};
    autoclose int directory_fd = TRY(tree_make_directories(payload->root_fd, DIRECTORY));
    struct tree_entries entries;

    TRY(root_unpack(cache, &lock->inputs, &lock->runtime.inputs, directory_fd));
    TRY(tree_scan(arena, directory_fd, &entries));
    list_each (entry, &entries)
        if (S_ISREG(entry->info.st_mode))
            TRY(gather(&walk, entry->path));
    for (size_t i = 0; i < ARRAY_SIZE(essentials); i++)
        if (!strings_contain(&walk.names, essentials[i]))
            return fail(STATUS_INPUT,
                        "the lock's runtime has no %s\nAdd its package to the recipe's `runtime`.",
                        essentials[i]);
    return supply_all(&walk);
}
