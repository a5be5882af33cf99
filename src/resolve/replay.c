/* Building from a given lock. A setting may repeat what the lock says, and may not change it. */
#include "catalog/catalog.h"
#include "import/import.h"
#include "resolve/resolve.h"
#include "resolve/steps.h"

static int contradiction(const char *flag, const char *given, const char *locked)
{
    return fail(STATUS_USAGE,
                "--%s %s contradicts the lock, which has %s\n"
                "Drop the setting, or resolve a new lock.",
                flag, given, locked);
}

static int expect_same(const char *flag, const char *given, const char *locked)
{
    return !given || text_equal(given, locked) ? 0 : contradiction(flag, given, locked);
}

static int check_kernels(struct arena *arena, const struct request *request,
                         const struct lock *lock)
{
    struct strings releases = {0}, used = {0}, matched = {0}, wanted_once = {0};

    list_each (kernel, &lock->kernels) {
        list_add(arena, &releases, kernel->release);
        TRY(expect_same("kernel-flavor", request->kernel_flavor, kernel->flavor));
        list_each (wanted, &request->kernels) {
            strings_add_once(arena, &wanted_once, *wanted);
            if (kernel_matches(*wanted, kernel->release, kernel->version)) {
                strings_add_once(arena, &used, *wanted);
                strings_add_once(arena, &matched, kernel->release);
            }
        }
    }
    if (wanted_once.count > 0 && (used.count < wanted_once.count || matched.count < releases.count))
        return contradiction("kernel", strings_join(arena, &wanted_once, ","),
                             strings_join(arena, &releases, ", "));
    return 0;
}

static int check_patches(struct arena *arena, const struct request *request,
                         const struct lock *lock)
{
    const char *differing;

    TRY(patches_compare(arena, &request->patches, lock, &differing));
    if (!differing)
        return 0;
    return contradiction("patch", differing,
                         lock->patches.count > 0 ? "other patches" : "no patch");
}

static int check_settings(struct arena *arena, const struct request *request,
                          const struct lock *lock)
{
    struct node_settings given;

    TRY(resolve_settings(arena, request, &given));
    list_each (setting, &given) {
        const char *locked = node_setting(&lock->settings, setting->key);
        if (!text_equal(setting->value, locked))
            return contradiction("set", setting->key, locked ?: "no such setting");
    }
    if (request->stock_build && !lock->stock_build)
        return contradiction("stock-build", "true", "the accelerated build");
    if (request->btf && !lock->btf)
        return contradiction("btf", "true", "none");
    if (request->debug_symbols && !lock->debug_symbols)
        return contradiction("debug-symbols", "true", "none");
    if (request->verity && !lock->verity)
        return contradiction("verity", "true", "none");
    if (request->package_revision && request->package_revision != lock->package_revision)
        return contradiction("package-revision",
                             arena_printf(arena, "%d", request->package_revision),
                             arena_printf(arena, "%lld", (long long)lock->package_revision));
    return 0;
}

static int check_components(const struct resolver *resolver, const struct request *request,
                            const struct lock *lock)
{
    struct strings asked = request->components, names;
    struct gpu_list gpus;

    TRY(gpus_find(resolver->arena, resolver->recipes, &request->gpus, &gpus));
    if (strings_contain(&asked, COMPONENTS_AUTO) && gpus.count > 0)
        TRY(gpus_components(resolver->arena, &gpus, &asked, &names));
    else
        names = asked;
    list_each (name, &names)
        if (component_find(*name) && !lock_has_component(lock, component_find(*name)))
            return contradiction("with", *name, "none");
    return 0;
}

static bool names_channel(const struct resolver *resolver, const char *wanted, const char *os_id)
{
    list_each (os, &resolver->recipes->systems)
        if (os->distro->has_channels && text_equal(os->id, os_id))
            list_each (suite, &os->suites)
                if (text_equal(wanted, arena_printf(resolver->arena, "%s:%s", os_id, suite->name)))
                    return true;
    return false;
}

static int check_request(const struct resolver *resolver, const struct request *request,
                         const struct lock *lock)
{
    struct arena *arena = resolver->arena;

    /* A channel moves on, so only its OS is compared. */
    if (!names_channel(resolver, request->os, lock->os_id) &&
        !os_matches(arena, request->os, lock->os_id, lock->os_version, lock->os_codename))
        return contradiction("os", request->os,
                             arena_printf(arena, "%s:%s", lock->os_id, lock->os_version));
    if (request->driver &&
        !driver_input_matches(arena, resolver->recipes, request->driver, lock_driver(lock)))
        return contradiction("driver", request->driver, lock->driver_version);
    TRY(expect_same("arch", request->arch ? request->arch->name : NULL, lock->arch->name));
    TRY(expect_same("modules", flavors_name(request->modules), flavors_name(lock->modules)));
    TRY(check_components(resolver, request, lock));
    TRY(expect_same("profile", profile_name(request->profile), profile_name(lock->profile)));
    const struct strings formats = formats_names(arena, &lock->formats);
    list_each (format, &request->formats)
        if (!strings_contain(&formats, (*format)->name))
            return contradiction("format", (*format)->name, strings_join(arena, &formats, ","));
    TRY(check_kernels(arena, request, lock));
    TRY(check_settings(arena, request, lock));
    return check_patches(arena, request, lock);
}

static int expect_content(struct arena *arena, const char *flag, const char *path,
                          const struct lock_input *given, const struct lock_input *locked)
{
    if (locked && text_equal(given->blob.sha256, locked->blob.sha256))
        return 0;
    return contradiction(
        flag, path, locked ? arena_printf(arena, "the SHA-256 %s", locked->blob.sha256) : "none");
}

static int import_local_inputs(const struct resolver *resolver, const struct request *request,
                               const struct lock *lock)
{
    struct arena *arena = resolver->arena;
    struct kernel_tree tree;
    struct lock_inputs companions;
    struct lock_input given;

    TRY(companions_import(resolver->arena, resolver->client.fetcher->cache, request, lock,
                          &companions));
    list_each (input, &companions)
        TRY(expect_content(arena, input->role, path_name(input->blob.name), input,
                           inputs_find(&lock->inputs, input->blob.name)));
    if (request->runfile) {
        TRY(driver_import(resolver, request->runfile, lock->arch, &given));
        TRY(expect_content(arena, "runfile", request->runfile, &given, lock_driver(lock)));
    }
    if (request->kernel_tree) {
        TRY(kernel_tree_open(arena, request->kernel_tree, &tree));
        TRY(kernel_tree_import(resolver->arena, resolver->client.fetcher->cache, &tree, &given));
        TRY(expect_content(arena, "kernel-tree", request->kernel_tree, &given,
                           inputs_find(&lock->inputs, given.blob.name)));
    }
    if (request->toolchain) {
        TRY(toolchain_import(resolver->arena, resolver->client.fetcher->cache, request->toolchain,
                             &given));
        TRY(expect_content(arena, "toolchain", request->toolchain, &given,
                           inputs_find(&lock->inputs, given.blob.name)));
    }
    return 0;
}

static int check_gpus(const struct resolver *resolver, const struct request *request,
                      const struct lock *lock)
{
    struct gpu_list gpus;

    TRY(gpus_find(resolver->arena, resolver->recipes, &request->gpus, &gpus));
    list_each (gpu, &gpus) {
        if (gpu->arch && gpu->arch != lock->arch)
            return contradiction("gpu", gpu->name, lock->arch->name);
        if (!strings_contain(&lock->gpus, gpu->id))
            return contradiction("gpu", gpu->name, lock->gpus.count > 0 ? "other GPUs" : "none");
    }
    return 0;
}

int resolve_from_lock(const struct resolver *resolver, const struct request *request,
                      const char *path, struct lock *ret)
{
    struct lock lock;

    TRY(lock_read(resolver->arena, path, &lock));
    TRY(check_gpus(resolver, request, &lock));
    TRY(check_request(resolver, request, &lock));
    TRY(import_local_inputs(resolver, request, &lock));
    log_line("lock", "%s, from %s", lock_build_name(resolver->arena, &lock), path);
    *ret = lock;
    return support_check(resolver->arena, resolver->recipes, lock.driver_version,
                         request->require_supported);
}
