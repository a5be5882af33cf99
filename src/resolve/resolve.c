#include "resolve/resolve.h"

#include "base/log.h"
#include "base/version.h"
#include "resolve/driver.h"
#include "resolve/fabric.h"
#include "resolve/patches.h"
#include "resolve/tools.h"

static int choose_driver(const struct resolver *resolver, const struct request *request,
                         const struct arch *arch, struct lock_input *ret)
{
    const struct driver_release *release;

    if (request->runfile) {
        TRY(driver_import(resolver, request->runfile, arch, ret));
        if (request->driver && !version_has_prefix(ret->version, request->driver))
            return fail(STATUS_USAGE, "%s is version %s, and --driver says %s", request->runfile,
                        ret->version, request->driver);
        log_line("driver", "%s, from %s", ret->version, request->runfile);
        return 0;
    }
    TRY(driver_choose(resolver->arena, resolver->recipes, request->driver, arch, &release));
    *ret = driver_input(resolver->arena, resolver->recipes, release);
    if (text_equal(release->version, request->driver))
        log_line("driver", "%s", release->version);
    else
        log_line("driver", "%s, the newest %s%s release", release->version, request->driver,
                 release->data_center && !strchr(request->driver, '.') ? " data-center" : "");
    return 0;
}

static int choose_modules(const struct recipes *recipes, const char *wanted, struct lock *lock)
{
    bool has_open = version_compare(lock->driver_version, recipes->open_since) >= 0;

    lock->modules = wanted ? wanted : has_open ? "open" : "proprietary";
    if (!has_open && !text_equal(lock->modules, "proprietary"))
        return fail(STATUS_TARGET,
                    "driver %s has no open modules; they came with %s\n"
                    "Use --modules proprietary, or a newer driver.",
                    lock->driver_version, recipes->open_since);
    if (wanted)
        log_line("modules", "%s", wanted);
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
    list_each (assignment, &request->settings) {
        const char *fault = node_settings_add(arena, ret, *assignment);
        if (fault)
            return fail(STATUS_USAGE, "--set: %s", fault);
    }
    list_sort(&ret->list, compare_settings);
    return 0;
}

static int choose_options(const struct resolver *resolver, const struct request *request,
                          const struct os_recipe *os, struct lock *lock)
{
    struct arena *arena = resolver->arena;

    TRY(choose_modules(resolver->recipes, request->modules, lock));
    lock->profile = request->profile ? request->profile : "compute";
    log_line("profile", "%s", lock->profile);
    list_each (format, &request->formats)
        strings_add_once(arena, &lock->formats, *format);
    if (lock->formats.count == 0)
        list_add(arena, &lock->formats, os->format ? os->format : "tar");
    lock->verity = request->verity;
    if (lock->verity && !strings_contain(&lock->formats, "sysext"))
        return fail(STATUS_USAGE, "--verity is for --format sysext");
    TRY(resolve_settings(arena, request, &lock->settings));
    lock->build_mode = "stock";
    list_each (fix, &resolver->recipes->fixes.list)
        if (version_in_ranges(lock->driver_version, &fix->drivers))
            list_add(arena, &lock->fixes.list, *fix);
    list_each (argument, &request->patches) {
        struct lock_patch patch;
        TRY(patch_read(arena, *argument, &patch));
        list_add(arena, &lock->patches, patch);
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

static int refuse_known_failure(const struct recipes *recipes, const struct lock *lock,
                                const struct kernel_offer *kernel)
{
    list_each (known, &recipes->diagnoses) {
        if (!known->refuses || !lock->driver_version ||
            !version_in_ranges(lock->driver_version, &known->drivers) ||
            !version_in_ranges(kernel->version, &known->kernels) ||
            (known->kernel_flavors.count &&
             !strings_contain(&known->kernel_flavors, kernel->flavor)))
            continue;
        if (lock->patches.count == 0)
            return fail(STATUS_TARGET,
                        "driver %s does not build for the kernel %s\n%s\n%s\n"
                        "With a --patch of your own, nvbuild tries anyway.",
                        lock->driver_version, kernel->release, known->cause, known->remedy);
        log_warning("%s Going on, as a --patch may cure that.", known->cause);
    }
    return 0;
}

static int lock_kernel(struct source *source, const struct kernel_offer *offer, struct lock *lock)
{
    struct arena *arena = source->resolver->arena;
    const struct os_recipe *os = source->target->os;
    struct lock_kernel kernel = {
        .release = offer->release,
        .version = offer->version,
        .flavor = offer->flavor,
        .build_dir = recipe_expand(arena, os->kernel.build_dir, "release", offer->release),
        .source_dir = recipe_expand(arena, os->kernel.source_dir, "release", offer->release),
        .buildroot = {.arch = source->target->arch, .skeleton = os->buildroot.skeleton},
    };

    log_line("kernel", "%s (%s, %s flavor), from %s", offer->release, offer->version, offer->flavor,
             offer->origin);
    TRY(refuse_known_failure(source->resolver->recipes, lock, offer));
    TRY(source->backend->lock_kernel(source, offer, &kernel, lock));
    list_add(arena, &lock->kernels, kernel);
    return 0;
}

/* A build does not need the guest, so a mirror without it is no reason to fail. */
static int lock_guest(struct source *source, struct lock *lock)
{
    const struct root_recipe *recipe = &source->target->os->guest;

    lock->guest = (struct root_plan){.arch = source->target->arch, .skeleton = recipe->skeleton};
    int result = recipe->packages.count > 0
                     ? source->backend->lock_packages(source, recipe, true, ROLE_GUEST, lock,
                                                      &lock->guest.inputs)
                     : 0;
    if (result != -STATUS_TARGET)
        return result;
    log_note("`nvbuild test` will not work with this lock: %.*s",
             (int)strcspn(error_message(), "\n"), error_message());
    return 0;
}

static int lock_kernels(const struct resolver *resolver, const struct request *request,
                        const struct target *target, struct lock *lock)
{
    autosource struct source source = {0};
    struct strings chosen = {0};

    TRY(kernel_check_flavor(resolver->arena, target, request->kernel_flavor));
    TRY(source_open(&source, resolver, target));
    list_each (wanted, &request->kernels) {
        const struct kernel_offer *offer;
        TRY(kernel_choose(resolver->arena, target, &source.offers, *wanted, request->kernel_flavor,
                          &offer));
        list_add(resolver->arena, &chosen, offer->release);
    }
    /* In the offers' order, so that the order of the flags does not change the lock. */
    list_each (offer, &source.offers.list)
        if (strings_contain(&chosen, offer->release))
            TRY(lock_kernel(&source, offer, lock));
    if (lock_needs_runtime(lock))
        TRY(tools_lock_runtime(resolver, target, &source, lock));
    return lock_guest(&source, lock);
}

static int lock_tree(const struct resolver *resolver, const struct request *request,
                     const struct target *target, const struct kernel_tree *tree, struct lock *lock)
{
    const struct kernel_offer offer = {
        .release = tree->release, .version = tree->version, .flavor = "local"};
    struct lock_kernel kernel = {
        .release = offer.release,
        .version = offer.version,
        .flavor = offer.flavor,
        .build_dir = TREE_BUILD_DIR,
        .source_dir = text_equal(tree->source, tree->build) ? TREE_BUILD_DIR : TREE_SOURCE_DIR,
    };
    struct lock_input input;

    log_line("kernel", "%s (%s), from %s", tree->release, tree->version, request->kernel_tree);
    TRY(refuse_known_failure(resolver->recipes, lock, &offer));
    TRY(tools_lock_toolchain(resolver, target, tree, request->toolchain, &kernel, lock));
    TRY(kernel_tree_import(resolver, tree, &input));
    list_add(resolver->arena, &lock->inputs, input);
    list_add(resolver->arena, &kernel.buildroot.inputs, input.blob.name);
    list_add(resolver->arena, &lock->kernels, kernel);
    return lock_needs_runtime(lock) ? tools_lock_runtime(resolver, target, NULL, lock) : 0;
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

static int choose_target(const struct resolver *resolver, struct request *request,
                         struct kernel_tree *tree, struct target *ret)
{
    if (request->kernel_tree)
        TRY(open_tree(resolver->arena, request, tree));
    else if (request->toolchain)
        return fail(STATUS_USAGE, "--toolchain goes with --kernel-tree");
    TRY(target_choose(resolver, request, ret));
    if (ret->os->no_headers && !request->kernel_tree)
        return fail(STATUS_TARGET, "%s", ret->os->no_headers);
    if (request->kernels.count == 0 || (!request->driver && !request->runfile))
        return fail(STATUS_USAGE, "name a kernel and a driver, or a --lock\n"
                                  "For example: nvbuild --kernel 6.12 --driver 550.163.01");
    return 0;
}

/* Through the stored form, so that a fresh lock is checked like a replayed one, and equals it. */
static int reread(struct arena *arena, const struct lock *lock, struct lock *ret)
{
    autojson json_t *json = lock_to_json(lock);
    const char *text = json_render(arena, json);
    const struct node *root;

    TRY(node_parse_json(arena, "the lock made from these recipes", text, strlen(text), &root));
    return lock_from_node(root, ret);
}

int resolve(const struct resolver *resolver, const struct request *asked, struct lock *ret)
{
    struct request completed = *asked, *request = &completed;
    struct kernel_tree tree = {0};
    struct lock_input driver;
    struct target target;
    struct lock lock = {0};

    TRY(choose_target(resolver, request, &tree, &target));
    lock_target(resolver->arena, &target, &lock);
    TRY(choose_driver(resolver, request, target.arch, &driver));
    lock.driver_version = driver.version;
    TRY(choose_options(resolver, request, target.os, &lock));
    list_add(resolver->arena, &lock.inputs, driver);
    TRY(tree.release ? lock_tree(resolver, request, &target, &tree, &lock)
                     : lock_kernels(resolver, request, &target, &lock));
    if (request->fabric_manager)
        TRY(fabric_lock(resolver, &lock));
    if (!driver.blob.sha256) {
        log_note("no hash is published for %s; downloading it over HTTPS to lock one",
                 driver.blob.name);
        TRY(fetch_unhashed(resolver->arena, resolver->fetcher, &lock.inputs.items[0].blob));
    }
    return reread(resolver->arena, &lock, ret);
}

int resolve_guest(const struct resolver *resolver, const struct lock *base, const char *os,
                  const char *kernel, struct lock *ret)
{
    struct request request = {
        .os = os ? os : arena_printf(resolver->arena, "%s:%s", base->os_id, base->os_version),
        .arch = base->arch};
    struct target target;

    list_add(resolver->arena, &request.kernels, kernel);
    TRY(target_choose(resolver, &request, &target));
    *ret = (struct lock){0};
    lock_target(resolver->arena, &target, ret);
    return lock_kernels(resolver, &request, &target, ret);
}
