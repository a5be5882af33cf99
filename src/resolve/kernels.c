#include "resolve/steps.h"

#include "distro/packages.h"
#include "import/import.h"

/* What an OS may have to borrow from another's archive: a tree's toolchain, and the runtime. */

DEFINE_LIST(providers, struct target);

static bool provides_tools(const struct os_recipe *os)
{
    return os->runtime.count > 0 && os->distro->lock_packages;
}

/* The target itself, then each such OS's default release, then its others. */
static struct providers find_providers(const struct resolver *resolver, const struct target *target,
                                       const struct arch *arch)
{
    struct providers providers = {0};
    struct target provider = *target;

    provider.arch = arch;
    if (provides_tools(target->os))
        list_add(resolver->arena, &providers, provider);
    for (int pass = 0; pass < 2; pass++)
        list_each (os, &resolver->recipes->systems)
            list_each (release, &os->releases)
                if (provides_tools(os) && release != target->release &&
                    release->is_default == (pass == 0) &&
                    target_of(resolver->arena, NULL, os, release, arch, &provider))
                    list_add(resolver->arena, &providers, provider);
    return providers;
}

static int fail_no_provider(void)
{
    return fail(STATUS_INPUT, "no recipe has a `runtime` and a `tree_toolchain`\n"
                              "Add them to your recipe, as the built-in one for Debian has them.");
}

/* `repos` is the target's if that is open, else NULL. */
static int tools_lock_runtime(const struct resolver *resolver, const struct target *target,
                              struct repos *repos, struct lock *lock)
{
    const struct providers providers = find_providers(resolver, target, target->arch);
    autorepos struct repos borrowed = {0};

    if (providers.count == 0)
        return fail_no_provider();
    const struct target *provider = &providers.items[0];
    if (!repos || provider->release != target->release) {
        TRY(repos_open(&borrowed, &resolver->client, provider));
        repos = &borrowed;
    }
    lock->runtime.arch = target->arch;
    log_line("runtime", "%s, from %s", strings_join(resolver->arena, &provider->os->runtime, ", "),
             target_name(resolver->arena, provider));
    struct root_recipe more = {0};
    list_each (component, all_components()) {
        if (!lock_find_role(lock, component->name))
            continue;
        more = root_recipe_with(resolver->arena, &more, &provider->os->component_runtime);
        more = root_recipe_with(resolver->arena, &more, &component->runtime);
    }
    if (more.packages.count > 0)
        TRY(repos->distro->lock_packages(repos, &more, true, INPUT_RUNTIME, lock,
                                         &lock->runtime.inputs));
    return repos->distro->lock_packages(repos,
                                        &(struct root_recipe){.packages = provider->os->runtime},
                                        false, INPUT_RUNTIME, lock, &lock->runtime.inputs);
}

struct need {
    const char *compiler; /* NULL where the user brings it */
    const struct arch *compiles_for;
    const struct request *request;
};

static struct strings compilers_of(struct arena *arena, const struct target *provider,
                                   const struct need *need)
{
    const struct os_recipe *os = provider->os;
    struct target target = *provider;
    struct strings names = {0};

    if (!need->compiler)
        return names;
    const char *major = arena_printf(arena, "%ld", compiler_major_version(arena, need->compiler));
    const struct strings *templates = strstr(need->compiler, "clang") ? &os->tree_toolchain.clang
                                      : need->compiles_for != provider->arch
                                          ? &os->cross.compiler
                                          : &os->tree_toolchain.gcc;
    target.arch = need->compiles_for;
    list_each (name, templates)
        list_add(arena, &names,
                 target_expand(arena, &target, recipe_expand(arena, *name, "major", major)));
    return names;
}

static int borrow_buildroot(const struct resolver *resolver, const struct target *provider,
                            const struct need *need, struct root_plan *plan, struct lock *lock)
{
    struct arena *arena = resolver->arena;
    const struct os_recipe *os = provider->os;
    struct target compiled_for = *provider;
    compiled_for.arch = need->compiler ? need->compiles_for : provider->arch;
    const struct strings compilers = compilers_of(arena, provider, need),
                         more = companions_packages(arena, &compiled_for, provider->arch,
                                                    need->request);
    struct root_recipe recipe = target_buildroot(arena, provider, &os->tree_toolchain.packages);
    autorepos struct repos repos = {0};

    recipe = root_recipe_with(arena, &recipe, &compilers);
    recipe = root_recipe_with(arena, &recipe, &more);
    TRY(repos_open(&repos, &resolver->client, provider));
    TRY(repos.distro->lock_packages(&repos, &recipe, true, INPUT_TOOLCHAIN, lock, &plan->inputs));
    plan->skeleton = os->buildroot.skeleton;
    if (need->compiler)
        log_line("compiler", "%s from %s, for a tree built with %s",
                 strings_join(arena, &compilers, ", "), target_name(arena, provider),
                 need->compiler);
    return 0;
}

static int borrow_from_any(const struct resolver *resolver, const struct target *target,
                           const struct need *need, struct root_plan *plan, struct lock *lock)
{
    const struct providers providers = find_providers(resolver, target, plan->arch);
    struct strings tried = {0};

    if (providers.count == 0)
        return fail_no_provider();
    list_each (provider, &providers) {
        int result = borrow_buildroot(resolver, provider, need, plan, lock);
        if (result != -STATUS_TARGET || !need->compiler)
            return result;
        list_add(resolver->arena, &tried, target_name(resolver->arena, provider));
    }
    return fail(
        STATUS_TARGET,
        "the tree was built with %s, and none of %s has that\n"
        "Give it with --toolchain DIR: its prefix, or the root of the image that built the kernel.",
        need->compiler, strings_join(resolver->arena, &tried, ", "));
}

/* Gives the kernel a buildroot with the tree's compiler: the request's, or a borrowed one. */
static int tools_lock_toolchain(const struct resolver *resolver, const struct target *target,
                                const struct kernel_tree *tree, const struct request *request,
                                struct lock_kernel *kernel, struct lock *lock)
{
    const char *directory = request->toolchain;
    const struct need need = {directory ? NULL : tree->compiler, tree->arch, request};
    struct lock_input input;

    kernel->buildroot.arch = tree->helpers_arch;
    if (!directory)
        return borrow_from_any(resolver, target, &need, &kernel->buildroot, lock);
    int is_root =
        TRY(toolchain_import(resolver->arena, resolver->client.fetcher->cache, directory, &input));
    log_line("compiler", "from %s (%s), %s", directory, size_text(input.blob.size).text,
             is_root ? "which is the whole buildroot" : "over a borrowed buildroot");
    if (!is_root) {
        kernel->toolchain_dir = TOOLCHAIN_DIR;
        TRY(borrow_from_any(resolver, target, &need, &kernel->buildroot, lock));
    }
    list_add(resolver->arena, &lock->inputs, input);
    list_add(resolver->arena, &kernel->buildroot.inputs, input.blob.name);
    return 0;
}

static void note_emulation(const struct lock_kernel *kernel)
{
    if (kernel->buildroot.arch != arch_host())
        log_note("there is no cross compiler with kbuild's programs for this kernel, so its own %s "
                 "compiler runs under qemu-user, many times slower",
                 kernel->buildroot.arch->name);
}

static int take_os_version(const struct kernel_offer *offer, struct lock *lock)
{
    if (!offer->os_version || text_equal(offer->os_version, lock->os_version))
        return 0;
    if (lock->kernels.count > 0)
        return fail(STATUS_USAGE,
                    "these kernels belong to both %s:%s and %s:%s, and an artifact is for one\nRun "
                    "one build for each.",
                    lock->os_id, lock->os_version, lock->os_id, offer->os_version);
    lock->os_version = offer->os_version;
    log_line("os", "%s:%s, which has that kernel", lock->os_id, lock->os_version);
    return 0;
}

static int lock_kernel(struct repos *repos, const struct request *request,
                       const struct kernel_offer *offer, struct lock *lock)
{
    struct arena *arena = repos->client->arena;
    const struct strings more = companions_packages(arena, &repos->target, arch_host(), request);
    struct lock_kernel kernel = offer_to_lock(arena, &repos->target, offer);

    if (list_any(locked, &lock->kernels, text_equal(locked->release, offer->release)))
        return 0;
    log_line("kernel", "%s (%s, %s flavor), from %s", offer->release, offer->version, offer->flavor,
             offer->origin);
    TRY(take_os_version(offer, lock));
    TRY(repos->distro->lock_kernel(repos, offer, &more, &kernel, lock));
    note_emulation(&kernel);
    list_add(arena, &lock->kernels, kernel);
    return 0;
}

static int lock_retired(const struct repos *current, const struct request *request,
                        const char *wanted, struct lock *lock)
{
    struct arena *arena = current->client->arena;
    autorepos struct repos past = {0};
    const struct kernel_offer *offer;
    struct target target = current->target;
    /* Each flavor counts its releases in its own way, so the search must follow the right one. */
    const char *flavor = request->kernel_flavor ?: kernel_name_flavor(arena, &target, wanted);

    if (!current->distro->find_retired ||
        !TRY(current->distro->find_retired(current, wanted, flavor, &target)))
        return repos_explain(
            current->client, &target,
            kernel_choose(arena, &current->target, &current->offers, wanted, flavor, &offer));
    TRY(repos_open(&past, current->client, &target));
    TRY(kernel_choose(arena, &target, &past.offers, wanted, request->kernel_flavor, &offer));
    TRY(lock_kernel(&past, request, offer, lock));
    log_note("that kernel has left the archive, and gets no security updates");
    return 0;
}

int kernels_lock(const struct resolver *resolver, const struct request *request,
                 const struct target *target, struct lock *lock)
{
    struct arena *arena = resolver->arena;
    autorepos struct repos repos = {0};
    LIST(const struct kernel_offer *) chosen = {0};
    struct strings retired = {0};

    TRY(kernel_check_flavor(arena, target, request->kernel_flavor));
    TRY(repos_open(&repos, &resolver->client, target));
    for (size_t i = 0; i == 0 || i < request->kernels.count; i++) {
        const char *wanted = request->kernels.count > 0 ? request->kernels.items[i] : NULL;
        const struct kernel_offer *offer;
        if (wanted && !kernel_find(target, &repos.offers, wanted, request->kernel_flavor)) {
            list_add(arena, &retired, wanted);
            continue;
        }
        TRY(kernel_choose(arena, target, &repos.offers, wanted, request->kernel_flavor, &offer));
        list_add(arena, &chosen, offer);
    }
    /* Oldest first, so that the order of the flags does not change the lock. */
    versions_sort(&retired);
    list_each (wanted, &retired)
        TRY(lock_retired(&repos, request, *wanted, lock));
    list_each (offer, &repos.offers)
        if (list_any(wanted, &chosen, *wanted == offer))
            TRY(lock_kernel(&repos, request, offer, lock));
    TRY(forecast_check(resolver, &repos, lock));
    if (lock_needs_runtime(lock))
        TRY(tools_lock_runtime(resolver, target, &repos, lock));
    return guest_lock(&repos, lock);
}

int kernels_lock_tree(const struct resolver *resolver, const struct request *request,
                      const struct target *target, const struct kernel_tree *tree,
                      struct lock *lock)
{
    struct lock_kernel kernel = {
        .release = tree->release,
        .version = tree->version,
        .flavor = "local",
        .build_dir = TREE_BUILD_DIR,
        .source_dir = text_equal(tree->source, tree->build) ? TREE_BUILD_DIR : TREE_SOURCE_DIR,
    };
    struct lock_input input;

    log_line("kernel", "%s (%s), from %s", tree->release, tree->version, request->kernel_tree);
    TRY(tools_lock_toolchain(resolver, target, tree, request, &kernel, lock));
    note_emulation(&kernel);
    TRY(kernel_tree_import(resolver->arena, resolver->client.fetcher->cache, tree, &input));
    list_add(resolver->arena, &lock->inputs, input);
    list_add(resolver->arena, &kernel.buildroot.inputs, input.blob.name);
    list_add(resolver->arena, &lock->kernels, kernel);
    TRY(forecast_check(resolver, NULL, lock));
    return lock_needs_runtime(lock) ? tools_lock_runtime(resolver, target, NULL, lock) : 0;
}

static bool is_in_set(const struct kernel_set *set, const struct kernel_offer *offer)
{
    list_each (excluded, &set->excluded)
        if (kernel_matches(*excluded, offer->release, offer->version))
            return false;
    return !set->only || text_equal(set->only, offer->release);
}

static int add_series(const struct repos *repos, const struct kernel_set *set,
                      const struct kernel_choice *choice, const char *flavor, struct strings *ret)
{
    struct arena *arena = repos->client->arena;
    const struct kernel_offer *newest;
    struct strings releases = {0};

    TRY(repos_explain(
        repos->client, &repos->target,
        kernel_choose(arena, &repos->target, &repos->offers, choice->name, flavor, &newest)));
    list_each (offer, &repos->offers)
        if (kernel_has_flavor(offer, flavor ?: newest->flavor) &&
            kernel_matches(choice->name, offer->release, offer->version) && is_in_set(set, offer))
            strings_add_once(arena, &releases, offer->release);
    if (releases.count == 0)
        return set->only
                   ? fail(STATUS_TARGET,
                          "--shard names the kernel %s, which this entry does not have\n"
                          "Plan again.",
                          set->only)
                   : fail(STATUS_TARGET,
                          "`exclude` leaves no kernel of %s\nTake that entry out of `kernels`.",
                          choice->name);
    for (size_t i = 0; i < releases.count; i++)
        if ((int64_t)(releases.count - i) <= choice->last)
            strings_add_once(arena, ret, releases.items[i]);
    return 0;
}

int kernels_of_set(const struct resolver *resolver, const struct target *target,
                   const struct kernel_set *set, struct request *request)
{
    autorepos struct repos repos = {0};
    struct strings kernels = {0};

    TRY(kernel_check_flavor(resolver->arena, target, request->kernel_flavor));
    TRY(repos_open(&repos, &resolver->client, target));
    for (size_t i = 0; i < set->choices.count; i++) {
        const struct kernel_choice choice = {request->kernels.items[i], set->choices.items[i].last};
        if (choice.last)
            TRY(add_series(&repos, set, &choice, request->kernel_flavor, &kernels));
        else
            list_add(resolver->arena, &kernels, choice.name);
    }
    request->kernels = kernels;
    return 0;
}
