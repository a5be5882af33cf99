/* Kernels and toolchains from rpm-md repositories. */
#include <regex.h>
#include <solv/poolarch.h>

#include "artifact/module.h"
#include "distro/rpm/repository.h"
#include "recipe/read.h"

/*
 * The libraries of kbuild's prebuilt programs. A kernel-devel is packed with no automatic
 * dependencies, so it may not ask for them.
 */

/* The name of the first package that provides the library, or NULL. */
static const char *provider_of(struct arena *arena, Pool *pool, const char *soname)
{
    const Id wanted = pool_str2id(pool, arena_printf(arena, "%s()(64bit)", soname), 0);
    const Id provider = wanted ? *pool_whatprovides_ptr(pool, wanted) : 0;

    return provider ? package_of(arena, pool, provider).name : NULL;
}

/* Fetches the headers, and adds the packages that have what those programs are linked to. */
static int rpm_helper_packages(const struct repos *repos, Pool *pool,
                               const struct lock_input *headers, struct strings *packages)
{
    struct arena *arena = repos->client->arena;
    autobuffer struct buffer config = {0};
    struct strings programs = {0};

    TRY(headers_read(repos, headers, ".config", &config));
    /* Those that every kernel has need the C library alone. */
    for (const struct kbuild_helper *helper = kbuild_helpers; helper->path; helper++)
        if (helper->option && kernel_config_enabled(arena, buffer_text(&config), helper->option))
            strings_add_once(arena, &programs, path_name(helper->path));
    list_each (name, &programs) {
        autobuffer struct buffer program = {0};
        struct elf_facts facts;
        TRY(headers_read(repos, headers, *name, &program));
        if (!elf_read(arena, (const unsigned char *)buffer_text(&program), program.size, &facts))
            continue;
        list_each (soname, &facts.needed) {
            const char *package = provider_of(arena, pool, *soname);
            if (package)
                strings_add_once(arena, packages, package);
        }
    }
    return 0;
}

struct rpm_state {
    Pool *pool;
    struct openpgp_trust trust;
    const char *vault_version; /* the OS's, as its vaults spell it */
};

static const char *without_epoch(const char *version)
{
    return strchr(version, ':') ? strchr(version, ':') + 1 : version;
}

/* The 4 of "5.14.0-427.el9_4", by the recipe's pattern; -1 if there is none. */
static long minor_in(const struct os_recipe *os, const char *release)
{
    regmatch_t groups[2];
    regex_t pattern;

    if (!os->kernel.minor_pattern || regcomp(&pattern, os->kernel.minor_pattern, REG_EXTENDED) != 0)
        return -1;
    bool found = regexec(&pattern, release, 2, groups, 0) == 0 && groups[1].rm_so >= 0;
    regfree(&pattern);
    return found ? strtol(release + groups[1].rm_so, NULL, 10) : -1;
}

static const char *version_with(struct arena *arena, const struct target *target, long minor)
{
    return minor < 0 ? NULL : arena_printf(arena, "%s.%ld", target->release->version, minor);
}

static void add_offer(struct repos *repos, const struct package *package,
                      const struct flavor_recipe *flavor)
{
    struct arena *arena = repos->client->arena;
    const struct target *target = &repos->target;
    const struct rpm_repository *repository = package->index;
    const char *release =
        recipe_expand(arena, target_expand(arena, target, target->os->kernel.release),
                      "package_version", without_epoch(package->version), "suffix", flavor->suffix);
    const char *os_version = version_with(arena, target, minor_in(target->os, release));

    /* Red Hat keeps the kernels of all minor versions in one repository. */
    if (os_version && !text_equal(target->version, target->release->version) &&
        version_compare(os_version, target->version) > 0)
        return;
    if (list_any(offer, &repos->offers, text_equal(offer->release, release)))
        return;
    list_add(arena, &repos->offers,
             (struct kernel_offer){
                 .release = release,
                 .version = upstream_version(arena, package->version),
                 .flavor = flavor->name,
                 .origin = arena_printf(arena, "%s%s", repository->recipe->name,
                                        repository->in_vault ? " in the vault" : ""),
                 .handle = package->id,
                 .os_version = os_version,
             });
}

/* The primary index lists only some files. What needs another is a script, which never runs. */
static void provide_unlisted_files(Pool *pool)
{
    Solvable *system = pool_id2solvable(pool, SYSTEMSOLVABLE);
    Id provider = pool_ids2whatprovides(pool, (Id[]){pool_solvable2id(pool, system)}, 1);

    for (Id id = 1; id < pool->ss.nstrings; id++)
        if (*pool_id2str(pool, id) == '/' && !*pool_whatprovides_ptr(pool, id))
            pool_set_whatprovides(pool, id, provider);
}

static int rpm_open(struct repos *repos)
{
    struct arena *arena = repos->client->arena;
    const struct target *target = &repos->target;
    const struct suite_recipes suites = target_suites(arena, target);
    struct rpm_state *state = repos->state = arena_alloc(arena, sizeof(*state));
    Pool *pool = state->pool = pool_create();

    pool_setdisttype(pool, DISTTYPE_RPM);
    pool_set_flag(pool, POOL_FLAG_IMPLICITOBSOLETEUSESCOLORS, 1);
    pool_setarchpolicy(pool, target->arch->name);
    state->vault_version = target->version;
    TRY(trust_load(repos->client, target, NULL, &state->trust));
    list_each (suite, &suites)
        TRY(rpm_repository_load(repos, &state->trust, *suite, pool));
    repos->checks_each_package = rpm_has_unsigned_index(pool);
    pool_addfileprovides(pool);
    pool_createwhatprovides(pool);
    provide_unlisted_files(pool);
    for (Id id = SYSTEMSOLVABLE + 1; id < pool->nsolvables; id++) {
        const Solvable *solvable = pool_id2solvable(pool, id);
        if (!solvable->repo || !strstr(pool_id2str(pool, solvable->name), "kernel") ||
            !text_equal(pool_id2str(pool, solvable->arch), target->arch->name))
            continue;
        const struct package package = package_of(arena, pool, id);
        list_each (flavor, &target->os->kernel.flavors)
            if (text_matches(package.name, flavor->package))
                add_offer(repos, &package, flavor);
    }
    return 0;
}

static void add_location(struct arena *arena, const char *mirror, const char *path,
                         struct blob *blob)
{
    if (path && !list_any(known, &blob->locations,
                          text_equal(known->mirror, mirror) && text_equal(known->path, path)))
        list_add(arena, &blob->locations, (struct location){.mirror = mirror, .path = path});
}

static const char *vault_path(const struct repos *repos, const struct package *package,
                              const char *template, const char *location)
{
    struct arena *arena = repos->client->arena;
    const char *version = without_epoch(package->version), *dash = strchrnul(version, '-');
    struct target target = repos->target;

    target.version = ((const struct rpm_state *)repos->state)->vault_version;
    const char *path =
        recipe_expand(arena, target_expand(arena, &target, template), "source", package->source,
                      "package_upstream", arena_strndup(arena, version, (size_t)(dash - version)),
                      "package_release", dash + (*dash == '-'), "package_arch", package->arch,
                      "file", path_name(location));
    return strstr(template, "{file}") ? path : path_follow(arena, path, location);
}

static int make_input(const struct repos *repos, const struct package *package, const char *role,
                      struct lock_input *ret)
{
    struct arena *arena = repos->client->arena;
    const struct rpm_repository *repository = package->index;
    Solvable *solvable = pool_id2solvable(((struct rpm_state *)repos->state)->pool, package->id);
    const char *found = solvable_lookup_location(solvable, NULL);
    const char *location = arena_strdup(arena, found ?: "");
    const char *path = path_follow(arena, repository->root.path, location);
    Id type = 0;
    const char *hash = solvable_lookup_checksum(solvable, SOLVABLE_CHECKSUM, &type);

    if (!found || !path || !path_is_plain(path) || !hash || type != REPOKEY_TYPE_SHA256)
        return fail(STATUS_INPUT, "the repository %s gives no usable location and SHA-256 for %s",
                    repository->recipe->name, package->name);
    *ret = package_input(arena, target_id(arena, &repos->target), package, FILE_RPM, role);
    ret->blob = (struct blob){path_name(path),
                              arena_strdup(arena, hash),
                              (int64_t)solvable_lookup_num(solvable, SOLVABLE_DOWNLOADSIZE, 0),
                              {0}};
    add_location(arena, repository->root.mirror, path, &ret->blob);
    list_each (vault, &repository->recipe->vaults)
        add_location(arena, vault->mirror, vault_path(repos, package, vault->path, location),
                     &ret->blob);
    return 0;
}

/* Adds the packages to the lock and to `names`. The one with the id `headers` gets that role. */
static int lock_all(struct repos *repos, const struct packages *packages, int headers,
                    const char *role, struct lock *lock, struct strings *names)
{
    const struct rpm_state *state = repos->state;
    struct lock_input input;

    list_each (package, packages) {
        TRY(make_input(repos, package, package->id == headers ? INPUT_HEADERS : role, &input));
        TRY(input_add(repos->client->arena, &input, &lock->inputs, names));
    }
    return repos->checks_each_package
               ? rpm_check_signatures(repos->client, &state->trust, &lock->inputs, names)
               : 0;
}

static int rpm_lock_packages(struct repos *repos, const struct root_recipe *recipe, bool closure,
                             const char *role, struct lock *lock, struct strings *names)
{
    struct packages solution;

    TRY(packages_closure(repos, ((struct rpm_state *)repos->state)->pool, 0, recipe, &solution));
    list_keep(package, &solution, closure || strings_contain(&recipe->packages, package->name));
    return lock_all(repos, &solution, 0, role, lock, names);
}

static int rpm_lock_headers(struct repos *repos, const struct kernel_offer *offer,
                            struct lock_kernel *kernel, struct lock *lock)
{
    struct rpm_state *state = repos->state;
    struct package headers = package_of(repos->client->arena, state->pool, offer->handle);

    state->vault_version = offer->os_version ?: repos->target.version;
    return lock_all(repos, &(struct packages){&headers, 1, 1}, headers.id, NULL, lock,
                    &kernel->buildroot.inputs);
}

static int rpm_lock_kernel(struct repos *repos, const struct kernel_offer *offer,
                           const struct strings *more, struct lock_kernel *kernel,
                           struct lock *lock)
{
    struct arena *arena = repos->client->arena;
    const struct os_recipe *os = repos->target.os;
    struct rpm_state *state = repos->state;
    const struct package headers = package_of(arena, state->pool, offer->handle);
    struct root_recipe recipe = target_buildroot(arena, &repos->target, more);
    struct lock alone = {0};
    struct packages packages;

    kernel->module_packages = kernel_module_packages(repos, state->pool, &headers, kernel->release);
    /* They are read to find the rest, and take their place in the lock with it. */
    TRY(rpm_lock_headers(repos, offer, &(struct lock_kernel){0}, &alone));
    if (os->kernel.compiler.count > 0)
        TRY(compiler_packages(repos, alone.inputs.items, &os->kernel.compiler, &recipe.packages));
    TRY(rpm_helper_packages(repos, state->pool, alone.inputs.items, &recipe.packages));
    TRY(packages_closure(repos, state->pool, headers.id, &recipe, &packages));
    TRY(lock_all(repos, &packages, headers.id, INPUT_TOOLCHAIN, lock, &kernel->buildroot.inputs));
    if (!guest_is_wanted(repos, lock) && !lock->package_revision)
        return 0;
    packages = kernel_image_packages(repos, state->pool, &headers, kernel->release);
    return lock_all(repos, &packages, 0, INPUT_KERNEL_IMAGE, lock, &kernel->image_inputs);
}

static int has_kernel(const struct repos *repos, const struct target *target, const char *wanted,
                      const char *flavor)
{
    autorepos struct repos vault = {0};

    log_progress("search", "%s in the vault of %s", wanted,
                 target_name(repos->client->arena, target));
    int result = repos_open(&vault, repos->client, target);
    if (result < 0)
        return result == -STATUS_TARGET ? 0 : result;
    return kernel_find(target, &vault.offers, wanted, flavor) != NULL;
}

/* Where each minor version has a vault: the one that the kernel names, else each earlier one. */
static int rpm_find_retired(const struct repos *repos, const char *wanted, const char *flavor,
                            struct target *ret)
{
    const struct target *target = &repos->target;
    const struct kernel_offer *newest = kernel_find(target, &repos->offers, NULL, flavor);
    const long named = minor_in(target->os, wanted);
    bool has_vault = false;

    *ret = *target;
    list_each (suite, &target->os->suites)
        list_each (vault, &suite->vaults)
            has_vault |= !strstr(vault->path, "{file}");
    if (!has_vault || !newest || version_compare(wanted, newest->release) > 0)
        return 0;
    ret->prefer_vaults = true;
    if (!target->os->kernel.minor_pattern || !text_equal(target->version, target->release->version))
        return has_kernel(repos, ret, wanted, flavor);
    for (long minor = named >= 0 ? named : minor_in(target->os, newest->release) - 1; minor >= 0;
         minor--) {
        ret->version = version_with(repos->client->arena, target, minor);
        int found = has_kernel(repos, ret, wanted, flavor);
        if (found != 0 || named >= 0)
            return found;
    }
    return 0;
}

static void rpm_close(struct repos *repos)
{
    if (repos->state)
        pool_free(((struct rpm_state *)repos->state)->pool);
}

static void rpm_read_suite(const struct value *value, struct suite_recipe *suite)
{
    suite->path = value_path(value, "path");
    suite->mirror_list = value_flag(value, "mirror_list");
    suite->vaults = read_places(value, "vaults");
}

static void rpm_read_kernel(const struct value *value, struct os_recipe *os)
{
    os->kernel.release = value_text(value, "release");
}

const struct distro rpm_distro = {
    .name = "rpm-md",
    .suite_keys = "path mirror_list vaults",
    .kernel_keys = "release minor",
    .read_suite = rpm_read_suite,
    .read_kernel = rpm_read_kernel,
    .flavors_name_packages = true,
    .open = rpm_open,
    .lock_kernel = rpm_lock_kernel,
    .lock_headers = rpm_lock_headers,
    .lock_packages = rpm_lock_packages,
    .find_retired = rpm_find_retired,
    .close = rpm_close,
};
