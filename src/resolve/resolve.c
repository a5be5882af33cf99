#include "resolve/resolve.h"

#include "catalog/catalog.h"
#include "import/import.h"
#include "resolve/steps.h"

static int choose_driver(const struct resolver *resolver, const struct request *request,
                         const struct arch *arch, struct lock_input *ret)
{
    const struct driver_release *release;

    if (request->runfile) {
        TRY(driver_import(resolver, request->runfile, arch, ret));
        if (request->driver &&
            !driver_input_matches(resolver->arena, resolver->recipes, request->driver, ret))
            return fail(STATUS_USAGE, "%s is version %s, and --driver says %s", request->runfile,
                        ret->version, request->driver);
        log_line("driver", "%s, from %s", ret->version, request->runfile);
        return 0;
    }
    TRY(driver_choose(resolver->arena, resolver->recipes, request->driver, arch, &release));
    *ret = driver_input(resolver->arena, resolver->recipes, release);
    /* Its publisher gives no size. */
    if (release->edition)
        TRY(fetch_unsized(resolver->arena, resolver->client.fetcher, release->sha256, &ret->blob));
    if (release->edition || text_equal(release->version, request->driver))
        log_line("driver", "%s", release_name(resolver->arena, release));
    else if (text_equal(request->driver, "latest"))
        log_line("driver", "%s, the newest data-center release", release->version);
    else
        log_line("driver", "%s, the newest %s%s release", release->version, request->driver,
                 release->data_center && !strchr(request->driver, '.') ? " data-center" : "");
    return 0;
}

static int choose_modules(const struct recipes *recipes, const struct request *request,
                          enum flavors wanted, struct lock *lock)
{
    const bool has_open = driver_has_modules(recipes, lock->driver_version, FLAVORS_OPEN);
    const bool has_proprietary =
        driver_has_modules(recipes, lock->driver_version, FLAVORS_PROPRIETARY);

    lock->modules = wanted ?: has_open ? FLAVORS_OPEN : FLAVORS_PROPRIETARY;
    if (!has_open && lock->modules != FLAVORS_PROPRIETARY)
        return fail(STATUS_TARGET,
                    "driver %s has no open modules; they came with %s\n"
                    "Use --modules proprietary, or a newer driver.",
                    lock->driver_version, recipes->open_since);
    /* A local runfile needs no download, so what it holds decides. */
    if (!has_proprietary && !request->runfile && lock->modules != FLAVORS_OPEN)
        return fail(
            STATUS_TARGET,
            "driver %s has no proprietary modules\n"
            "Use --modules open, or an older branch; `nvbuild list drivers` shows what each has.",
            lock->driver_version);
    if (wanted || request->gpus.count > 0)
        log_line("modules", "%s", flavors_name(lock->modules));
    else if (!has_proprietary)
        log_line("modules", "open, the only kind that this driver has");
    else if (has_open)
        log_line("modules", "open; %s need --modules proprietary or both",
                 recipes->open_leaves_out);
    else
        log_line("modules", "proprietary, the only kind that this driver has");
    return 0;
}

static int compare_settings(const void *a, const void *b)
{
    return strcmp(((const struct node_setting *)a)->key, ((const struct node_setting *)b)->key);
}

int resolve_settings(struct arena *arena, const struct request *request, struct node_settings *ret)
{
    *ret = (struct node_settings){0};
    if (request->gpus.count > 0)
        node_settings_add(arena, ret, "require_gpu=yes");
    list_each (assignment, &request->settings) {
        const char *fault = node_settings_add(arena, ret, *assignment);
        if (fault)
            return fail(STATUS_USAGE, "--set: %s", fault);
    }
    struct strings modules =
        text_split(arena, "nvidia nvidia_uvm nvidia_modeset nvidia_drm nvidia_peermem", " ");
    /* A companion's modules are known only after the compile, and the node warns of those. */
    list_each (setting, ret) {
        const char *name = after_prefix(setting->key, "options.");
        if (name && request->extra_modules.count == 0 && !strings_contain(&modules, name))
            log_warning("--set %s will have no effect: the driver has no module %s%s", setting->key,
                        name, text_suggest(arena, name, &modules));
    }
    list_sort(ret, compare_settings);
    return 0;
}

static int choose_formats(struct arena *arena, const struct request *request,
                          const struct os_recipe *os, struct lock *lock)
{
    bool allows_verity = false;

    lock->formats = request->formats;
    if (lock->formats.count == 0)
        list_add(arena, &lock->formats, os->format);
    list_each (format, &lock->formats) {
        allows_verity |= (*format)->allows_verity;
        if ((*format)->package_file)
            lock->package_revision = request->package_revision ?: 1;
    }
    if (request->package_revision && !lock->package_revision)
        return fail(STATUS_USAGE, "--package-revision is for --format deb and rpm");
    lock->verity = request->verity;
    return lock->verity && !allows_verity ? fail(STATUS_USAGE, "--verity is for --format sysext")
                                          : 0;
}

static int choose_options(const struct resolver *resolver, const struct request *request,
                          const struct os_recipe *os, struct lock *lock)
{
    struct arena *arena = resolver->arena;
    enum flavors modules = request->modules;
    struct gpu_list gpus;

    TRY(gpus_find(arena, resolver->recipes, &request->gpus, &gpus));
    TRY(gpus_check_vgpu(&gpus, lock_edition(arena, lock) != NULL));
    TRY(gpus_check(&gpus, lock->driver_version, &modules));
    lock->gpus = gpus_ids(arena, &gpus);
    TRY(choose_modules(resolver->recipes, request, modules, lock));
    lock->profile = request->profile ?: PROFILE_COMPUTE;
    log_line("profile", "%s", profile_name(lock->profile));
    TRY(choose_formats(arena, request, os, lock));
    TRY(resolve_settings(arena, request, &lock->settings));
    lock->stock_build = request->stock_build;
    lock->btf = request->btf;
    lock->debug_symbols = request->debug_symbols;
    list_each (fix, &resolver->recipes->fixes)
        if (version_in_ranges(lock->driver_version, &fix->drivers))
            list_add(arena, &lock->fixes, *fix);
    return patches_resolve(arena, &request->patches, lock);
}

/* For a component that only its edition of the runfile has, and that this cannot do without. */
static int check_edition(const struct lock *lock, const struct component *component, bool is_asked)
{
    if (!lock_has_component(lock, component))
        return is_asked ? fail(STATUS_USAGE,
                               "--with %s: only a vGPU guest driver has the %s\n" GUEST_ADVICE,
                               component->name, component->title)
                        : 0;
    list_each (format, &lock->formats)
        if (!component_fits(component, (*format)->name))
            return fail(STATUS_TARGET,
                        "the %s format cannot run the %s\nUse --format tar, sysext, deb or rpm.",
                        (*format)->name, component->title);
    log_note(
        "nvbuild has met vGPU guest drivers only as a mock, so try the result on one node first");
    return 0;
}

static int choose_components(const struct resolver *resolver, const struct request *request,
                             struct lock *lock)
{
    struct gpu_list gpus;
    struct strings names;

    TRY(gpus_find(resolver->arena, resolver->recipes, &request->gpus, &gpus));
    TRY(gpus_components(resolver->arena, &gpus, &request->components, &names));
    list_each (component, all_components()) {
        size_t takers = 0;
        if (component->edition)
            TRY(check_edition(lock, component, strings_contain(&names, component->name)));
        if (component->edition || !strings_contain(&names, component->name))
            continue;
        list_each (format, &lock->formats) {
            takers += component_fits(component, (*format)->name);
            if (!component_fits(component, (*format)->name))
                log_note("the %s format cannot run the %s, so it is left out there",
                         (*format)->name, component->title);
        }
        if (takers == 0)
            return fail(STATUS_USAGE, "--with %s: none of these formats takes it\nDrop it.",
                        component->name);
        TRY(component_lock(resolver->arena, component, resolver->recipes, resolver->client.fetcher,
                           lock));
    }
    return 0;
}

static void lock_target(struct arena *arena, const struct target *target, struct lock *lock)
{
    const struct layout *layout = &target->os->layout;

    lock->os_id = target->os->id;
    lock->os_version = target->version;
    lock->os_codename = target->release->codename;
    lock->arch = target->arch;
    lock->quirks = target->os->quirks;
    lock->stores_quirks = target->os->has_quirks;
    lock->layout = (struct layout){
        .libraries = target_expand(arena, target, layout->libraries),
        .modules = target_expand(arena, target, layout->modules),
        .firmware = target_expand(arena, target, layout->firmware),
    };
    log_line(
        "os", "%s%s on %s%s", target_name(arena, target),
        lock->os_codename ? arena_printf(arena, " (%s)", lock->os_codename) : "", lock->arch->name,
        target->inferred ? ", going by the kernel; the result fits this OS only (see --os)" : "");
}

/* A tree names its own kernel and architecture, which the flags may only repeat. */
static int open_tree(struct arena *arena, struct request *request, struct kernel_tree *tree)
{
    TRY(kernel_tree_open(arena, request->kernel_tree, tree));
    list_each (wanted, &request->kernels)
        if (!kernel_matches(*wanted, tree->release, tree->version))
            return fail(STATUS_USAGE, "%s holds the kernel %s, and --kernel says %s",
                        request->kernel_tree, tree->release, *wanted);
    if (request->arch && request->arch != tree->arch)
        return fail(STATUS_USAGE, "%s is for %s, and --arch says %s", request->kernel_tree,
                    tree->arch->name, request->arch->name);
    request->arch = tree->arch;
    request->kernels = (struct strings){0};
    list_add(arena, &request->kernels, tree->release);
    return 0;
}

/* The machines that --gpu names may settle an architecture that nothing else has. */
static int take_gpus_arch(const struct resolver *resolver, struct request *request)
{
    const struct gpu_recipe *gpu;
    struct gpu_list gpus;

    TRY(gpus_find(resolver->arena, resolver->recipes, &request->gpus, &gpus));
    TRY(gpus_find_arch(&gpus, &gpu));
    if (gpu && request->arch && request->arch != gpu->arch)
        return fail(STATUS_TARGET,
                    "--gpu %s is only in %s machines, and the target is %s\n"
                    "Build for %s, or name another GPU.",
                    gpu->name, gpu->arch->name, request->arch->name, gpu->arch->name);
    request->arch = gpu ? gpu->arch : request->arch;
    return 0;
}

static int choose_target(const struct resolver *resolver, struct request *request,
                         struct kernel_tree *tree, struct target *ret)
{
    if (request->kernel_tree)
        TRY(open_tree(resolver->arena, request, tree));
    else if (request->toolchain)
        return fail(STATUS_USAGE, "--toolchain goes with --kernel-tree");
    else
        TRY(kernel_name_arch(resolver->recipes, &request->kernels, &request->arch));
    TRY(take_gpus_arch(resolver, request));
    TRY(target_choose(resolver, request, ret));
    if (ret->os->no_headers && !request->kernel_tree)
        return fail(STATUS_TARGET, "%s", ret->os->no_headers);
    bool names_kernel = request->kernels.count > 0 || ret->os->distro->has_channels;
    const bool names_driver = request->driver || request->runfile;
    if (!names_kernel && !names_driver)
        return fail(STATUS_USAGE, "name a kernel and a driver, or a --lock\n"
                                  "For example: nvbuild --kernel 6.12 --driver lts\n"
                                  "`nvbuild help` lists the commands.");
    if (!names_kernel)
        return fail(STATUS_USAGE,
                    "the kernel is missing\nAdd --kernel with what `uname -r` prints on a node, or "
                    "--kernel latest. `nvbuild list kernels` shows the choices.");
    if (!names_driver)
        return fail(STATUS_USAGE, "the driver is missing\nAdd --driver lts, or a version. `nvbuild "
                                  "list drivers` shows the choices.");
    return 0;
}

/* Through the stored form, so that a fresh lock is checked like a replayed one, and equals it. */
static int reread(struct arena *arena, const struct lock *lock, struct lock *ret)
{
    autojson json_t *json = lock_to_json(lock);
    const char *text = json_render(arena, json);
    const struct value *root;

    TRY(value_parse_json(arena, "the lock made from these recipes", text, strlen(text), &root));
    return lock_from_value(root, ret);
}

int resolve_driver(const struct resolver *resolver, const struct request *asked,
                   struct resolution *ret)
{
    struct target *target = arena_alloc(resolver->arena, sizeof(*target));
    struct request *request = &ret->request;
    struct lock *lock = &ret->lock;
    struct lock_input driver;

    *ret = (struct resolution){.request = *asked,
                               .target = target,
                               .tree = arena_alloc(resolver->arena, sizeof(*ret->tree))};
    TRY(choose_target(resolver, request, ret->tree, target));
    lock_target(resolver->arena, target, lock);
    list_each (kernel, &asked->kernels) {
        if (!request->os)
            target_note_others(resolver, target, *kernel);
        if (target->inferred)
            kernel_name_warn_shared(resolver, request, target, *kernel);
    }
    if (target->os->notice)
        log_note("%s", target->os->notice);
    TRY(choose_driver(resolver, request, target->arch, &driver));
    lock->driver_version = driver.version;
    TRY(support_check(resolver->arena, resolver->recipes, driver.version,
                      request->require_supported));
    list_add(resolver->arena, &lock->inputs, driver);
    TRY(choose_options(resolver, request, target->os, lock));
    return choose_components(resolver, request, lock);
}

int resolve_kernels(const struct resolver *resolver, struct resolution *resolution,
                    struct lock *ret)
{
    const struct request *request = &resolution->request;
    struct lock *lock = &resolution->lock;
    struct lock_inputs companions;

    TRY(companions_import(resolver->arena, resolver->client.fetcher->cache, request, NULL,
                          &companions));
    list_append(resolver->arena, &lock->inputs, &companions);
    TRY(request->kernel_tree
            ? kernels_lock_tree(resolver, request, resolution->target, resolution->tree, lock)
            : kernels_lock(resolver, request, resolution->target, lock));
    struct blob *driver = &lock->inputs.items[0].blob;
    if (!driver->sha256)
        TRY(driver_learn_hash(resolver, driver));
    return reread(resolver->arena, lock, ret);
}

int resolve_kernel_set(const struct resolver *resolver, const struct kernel_set *set,
                       struct request *request)
{
    struct kernel_tree unused;
    struct target target;

    TRY(choose_target(resolver, request, &unused, &target));
    if (!request->os)
        request->os = target_id(resolver->arena, &target);
    return kernels_of_set(resolver, &target, set, request);
}

int resolve_guest(const struct resolver *resolver, const struct lock *base, const char *os,
                  const char *kernel, struct lock *ret)
{
    struct request request = {
        .os = os ?: arena_printf(resolver->arena, "%s:%s", base->os_id, base->os_version),
        .arch = base->arch};
    struct target target;

    list_add(resolver->arena, &request.kernels, kernel);
    TRY(kernel_name_arch(resolver->recipes, &request.kernels, &request.arch));
    TRY(target_choose(resolver, &request, &target));
    *ret = (struct lock){0};
    lock_target(resolver->arena, &target, ret);
    return kernels_lock(resolver, &request, &target, ret);
}
