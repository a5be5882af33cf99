/* Kernels and toolchains from apt repositories. */
#include "distro/apt/apt.h"
#include "recipe/read.h"

/* Flat apt repositories, such as that of NVIDIA's container toolkit. */

#define INDEX_NAME "Packages.xz"

/* NVIDIA's lists SHA-512 alone, so the index cannot be asked for by its hash like a suite's. */
static bool lists_hash_of(struct arena *arena, const char *release, const struct buffer *index)
{
    strings_each (line, text_split(arena, release, "\n")) {
        struct strings words = text_split(arena, line, " ");
        if (words.count == 3 && text_equal(words.items[2], INDEX_NAME) &&
            (sha512_equals(index->data, index->size, words.items[0]) ||
             text_equal(sha256_of(index->data, index->size).hex, words.items[0])))
            return true;
    }
    return false;
}

/* Checks its InRelease against its own key, and its index against that. */
static int apt_flat_load(const struct index_client *client, const struct target *target,
                         const struct flat_repository *repository, struct apt_suite *ret)
{
    struct arena *arena = client->arena;
    const char *mirror = repository->directory.mirror;
    const char *directory =
        path_join(arena, target_expand(arena, target, repository->directory.path), "");
    autoindex struct index release = {.place = {mirror, path_join(arena, directory, "InRelease")}};
    autoindex struct index index = {.place = {mirror, path_join(arena, directory, INDEX_NAME)}};
    struct openpgp_trust trust = {.fingerprints = repository->fingerprints};
    struct suite_recipe *recipe = arena_alloc(arena, sizeof(*recipe));
    autobuffer struct buffer text = {0};
    struct blob blob = {.name = index.place.path};

    TRY(trust_add_key(client, repository->key, &trust));
    TRY(index_require(client, &release));
    TRY(apt_release_verify(client, &trust, &release, &text));
    index_follow(&release, &index);
    TRY(index_require(client, &index));
    if (!lists_hash_of(arena, buffer_text(&text), &index.text))
        return fail(STATUS_INPUT,
                    "%s does not have the hash that its InRelease gives\nThe mirror may be in "
                    "mid-update; try again.",
                    index.name);
    TRY(index_keep(&release));
    TRY(index_keep(&index));
    autoclose int fd = TRY(file_in_memory(index.text.data, index.text.size));
    TRY(blob_import(arena, client->fetcher->cache, fd, blob.name, &blob));
    *recipe = (struct suite_recipe){.name = mirror, .mirror = mirror, .path = directory};
    *ret = (struct apt_suite){.recipe = recipe, .name = mirror, .root = {mirror, directory}};
    list_add(arena, &ret->indexes, blob);
    return 0;
}

/*
 * Finding a day on which an archive had a kernel. Kernels only get newer, so the days can be
 * bisected, and every step reads signed indexes: the search trusts the service no more than a
 * mirror.
 */

struct snapshot_state {
    bool found;
    bool is_past; /* the archive has moved beyond what is wanted */
};

/* By the newest kernel of the wanted series, or if there is none of it, by the newest of all. */
static struct snapshot_state look(const struct repos *repos, const char *wanted, const char *flavor)
{
    struct arena *arena = repos->client->arena;
    const struct target *target = &repos->target;
    const struct kernel_offer *newest =
        kernel_find(target, &repos->offers, kernel_series(arena, wanted), flavor);

    newest = newest ?: kernel_find(target, &repos->offers, NULL, flavor);
    return (struct snapshot_state){
        kernel_find(target, &repos->offers, wanted, flavor) != NULL,
        newest &&
            version_compare(strpbrk(wanted, "-+") ? newest->release : newest->version, wanted) > 0,
    };
}

static int look_at(const struct index_client *client, const struct target *target,
                   const char *wanted, const char *flavor, struct snapshot_state *ret)
{
    autorepos struct repos repos = {0};

    log_progress("search", "%s in the snapshot of %.8s", wanted, target->snapshot_time);
    int result = repos_open(&repos, client, target);
    /* Before a suite's first day, the service does not have it. */
    *ret = result == 0 ? look(&repos, wanted, flavor) : (struct snapshot_state){0};
    return result == -STATUS_TARGET ? 0 : result;
}

static int bisect(const struct repos *repos, const char *wanted, const char *flavor,
                  struct target *ret)
{
    struct arena *arena = repos->client->arena;
    const bool is_series = text_equal(wanted, kernel_series(arena, wanted));
    struct target target = repos->target;
    struct tm since = {0};
    bool found = false;

    strptime(target.release->since, "%Y%m%d", &since);
    for (time_t first = timegm(&since) / SECONDS_PER_DAY, last = time(NULL) / SECONDS_PER_DAY;
         first <= last;) {
        time_t middle = first + (last - first) / 2;
        struct snapshot_state state;
        target.snapshot_time = time_text(arena, "%Y%m%dT000000Z", middle * SECONDS_PER_DAY);
        TRY(look_at(repos->client, &target, wanted, flavor, &state));
        if (state.found || !found)
            *ret = target;
        found |= state.found;
        /* Of a series, a later day may have a newer kernel. */
        if (state.found && !is_series)
            break;
        if (state.found || !state.is_past)
            first = middle + 1;
        else
            last = middle - 1;
    }
    return found;
}

/* As find_retired() in struct distro. */
static int snapshot_search(const struct repos *repos, const char *wanted, const char *flavor,
                           struct target *ret)
{
    const struct os_release *release = repos->target.release;
    struct snapshot_state state;

    *ret = repos->target;
    list_each (hint, &release->hints) {
        if (!text_matches(wanted, hint->kernels))
            continue;
        ret->snapshot_time = hint->time;
        TRY(look_at(repos->client, ret, wanted, flavor, &state));
        if (state.found)
            return 1;
    }
    if (!release->since || !look(repos, wanted, flavor).is_past)
        return 0;
    int found = bisect(repos, wanted, flavor, ret);
    /* Nothing says that this kernel ever existed, so trying again is not the advice to give. */
    if (found != -STATUS_NETWORK)
        return found;
    log_note("the snapshots could not be searched for %s: %s", wanted,
             error_summary(repos->client->arena));
    return 0;
}

static const struct apt_suite *suite_of(const struct package *package)
{
    return ((const struct apt_index *)package->index)->suite;
}

static Pool *pool_of(const struct repos *repos)
{
    return ((struct apt_pool *)repos->state)->solv;
}

/* A flavor with a `package` is a part of the plain one that has the same suffix. */
static void set_flavor(const struct repos *repos, const struct package *package,
                       struct kernel_offer *offer)
{
    struct arena *arena = repos->client->arena;
    const struct os_recipe *os = repos->target.os;

    list_each (flavor, &os->kernel.flavors) {
        const char *suffix = target_expand(arena, &repos->target, flavor->suffix);
        if (!ends_with(offer->release, suffix) ||
            !text_matches(without_suffix(arena, offer->release, suffix), os->kernel.abi_pattern) ||
            (flavor->package ? !text_matches(package->source, flavor->package)
                             : offer->flavor != NULL))
            continue;
        offer->also_flavor = offer->flavor;
        offer->flavor = flavor->name;
    }
}

static int apt_open(struct repos *repos)
{
    struct arena *arena = repos->client->arena;
    const char *prefix =
        recipe_expand(arena, repos->target.os->kernel.headers_package, "release", "");
    const char *time = repos->target.snapshot_time, *backports = repos->target.os->kernel.backports;
    struct apt_suites suites;
    struct apt_pool *pool;

    TRY(apt_suites_load(repos->client, &repos->target, &suites));
    if (repos->target.extra) {
        struct apt_suite extra;
        TRY(apt_flat_load(repos->client, &repos->target, repos->target.extra, &extra));
        list_add(arena, &suites, extra);
    }
    TRY(apt_pool_load(repos->client, repos->target.arch, &suites, &pool));
    repos->state = pool;
    struct packages headers = packages_search(arena, pool->solv, prefix);
    list_each (package, &headers) {
        const char *suite = suite_of(package)->name;
        struct kernel_offer offer = {
            .release = package->name + strlen(prefix),
            .version = upstream_version(arena, package->version),
            .origin = time ? arena_printf(arena, "%s in the snapshot of %.8s", suite, time) : suite,
            .handle = package->id,
            .is_backport = backports && text_matches(package->source, backports),
        };
        set_flavor(repos, package, &offer);
        if (offer.flavor)
            list_add(arena, &repos->offers, offer);
    }
    return 0;
}

/*
 * The snapshot service answers with its last copy before the given time. The end of the day after
 * the index's is late enough for a copy that has the index, and too early for a file to have left.
 */
static struct location snapshot_location(const struct repos *repos, const struct apt_suite *suite,
                                         const char *path)
{
    struct arena *arena = repos->client->arena;
    const struct place *snapshot = &suite->recipe->snapshot;
    const char *time = repos->target.snapshot_time;
    const char *stamp = time_text(arena, "%Y%m%dT235959Z", suite->date + SECONDS_PER_DAY);

    return (struct location){
        .mirror = snapshot->mirror,
        .path = path_join(arena, recipe_expand(arena, snapshot->path, "time", time ?: stamp), path),
    };
}

static int make_input(const struct repos *repos, const struct package *package, const char *role,
                      struct lock_input *ret)
{
    struct arena *arena = repos->client->arena;
    const struct apt_suite *suite = suite_of(package);
    const char *path;

    *ret = package_input(arena, target_id(arena, &repos->target), package, FILE_DEB, role);
    TRY(apt_pool_file(arena, repos->state, package->id, &ret->blob, &path));
    if (suite->recipe->path)
        path = path_join(arena, suite->recipe->path, path);
    list_add(arena, &ret->blob.locations,
             (struct location){.mirror = suite->recipe->mirror, .path = path});
    if (suite->recipe->snapshot.mirror)
        list_add(arena, &ret->blob.locations, snapshot_location(repos, suite, path));
    return 0;
}

static int lock_package(struct repos *repos, const struct package *package, const char *role,
                        struct lock *lock, struct strings *names)
{
    struct lock_input input;

    TRY(make_input(repos, package, role, &input));
    return input_add(repos->client->arena, &input, &lock->inputs, names);
}

static int apt_lock_packages(struct repos *repos, const struct root_recipe *recipe, bool closure,
                             const char *role, struct lock *lock, struct strings *names)
{
    struct packages solution;

    TRY(packages_closure(repos, pool_of(repos), 0, recipe, &solution));
    list_each (package, &solution)
        if (package->index && (closure || strings_contain(&recipe->packages, package->name)))
            TRY(lock_package(repos, package, role, lock, names));
    return 0;
}

static int apt_offer_file(struct repos *repos, const char *path, const char **ret_name,
                          const char **ret_version)
{
    int id;

    TRY(apt_pool_add_file(repos->state, path, &id));
    const struct package package = package_of(repos->client->arena, pool_of(repos), id);
    if (!text_equal(package.arch, "all") && !text_equal(package.arch, repos->target.arch->alias))
        return fail(STATUS_TARGET, "%s is for %s, and the image is for %s", path, package.arch,
                    repos->target.arch->alias);
    *ret_name = package.name;
    *ret_version = package.version;
    return 0;
}

static int lock_native(struct repos *repos, const struct package *headers,
                       const struct root_recipe *recipe, struct root_plan *plan, struct lock *lock)
{
    struct packages closure;

    TRY(packages_closure(repos, pool_of(repos), headers->id, recipe, &closure));
    list_each (package, &closure) {
        const char *role =
            text_equal(package->source, headers->source) ? INPUT_HEADERS : INPUT_TOOLCHAIN;
        TRY(lock_package(repos, package, role, lock, &plan->inputs));
        if (repos->target.os->kernel.compiler.count == 0 &&
            text_matches(package->name, "^(gcc|clang)-[0-9]+$"))
            log_line("compiler", "%s %s, which the kernel's headers depend on", package->name,
                     package->version);
    }
    return 0;
}

/* The target's headers, with the host's build of every program. */
static int lock_cross(struct repos *repos, const struct package *headers, struct root_recipe recipe,
                      struct root_plan *plan, struct lock *lock)
{
    struct arena *arena = repos->client->arena;
    autorepos struct repos host_repos = {0};
    struct target host = repos->target;
    struct packages closure;

    TRY(packages_closure(repos, pool_of(repos), headers->id,
                         &(struct root_recipe){.omit = recipe.omit}, &closure));
    list_each (package, &closure) {
        if (text_matches(package->name, host.os->cross.host_tools))
            strings_add_once(arena, &recipe.packages, package->name);
        else if (text_equal(package->source, headers->source))
            TRY(lock_package(repos, package, INPUT_HEADERS, lock, &plan->inputs));
    }
    plan->arch = host.arch = arch_host();
    TRY(repos_open(&host_repos, repos->client, &host));
    return apt_lock_packages(&host_repos, &recipe, true, INPUT_TOOLCHAIN, lock, &plan->inputs);
}

static int apt_lock_headers(struct repos *repos, const struct kernel_offer *offer,
                            struct lock_kernel *kernel, struct lock *lock)
{
    const struct package headers = package_of(repos->client->arena, pool_of(repos), offer->handle);
    const struct root_recipe alone = {.omit = repos->target.os->buildroot.omit};
    struct packages closure;

    TRY(packages_closure(repos, pool_of(repos), headers.id, &alone, &closure));
    list_each (package, &closure)
        if (text_equal(package->source, headers.source))
            TRY(lock_package(repos, package, INPUT_HEADERS, lock, &kernel->buildroot.inputs));
    return 0;
}

static int apt_lock_kernel(struct repos *repos, const struct kernel_offer *offer,
                           const struct strings *more, struct lock_kernel *kernel,
                           struct lock *lock)
{
    struct arena *arena = repos->client->arena;
    const struct os_recipe *os = repos->target.os;
    const struct package headers = package_of(arena, pool_of(repos), offer->handle);
    const bool cross = repos->target.arch != arch_host() && os->cross.compiler.count > 0;
    const struct strings *compiler = cross ? &os->cross.compiler : &os->kernel.compiler;
    struct root_recipe recipe = target_buildroot(arena, &repos->target, more);
    struct lock_input input;

    kernel->module_packages =
        kernel_module_packages(repos, pool_of(repos), &headers, kernel->release);
    if (compiler->count > 0) {
        TRY(make_input(repos, &headers, INPUT_HEADERS, &input));
        TRY(compiler_packages(repos, &input, compiler, &recipe.packages));
    }
    TRY(cross ? lock_cross(repos, &headers, recipe, &kernel->buildroot, lock)
              : lock_native(repos, &headers, &recipe, &kernel->buildroot, lock));
    const struct packages image =
        kernel_image_packages(repos, pool_of(repos), &headers, kernel->release);
    list_each (package, &image)
        TRY(lock_package(repos, package, INPUT_KERNEL_IMAGE, lock, &kernel->image_inputs));
    return 0;
}

static void apt_close(struct repos *repos)
{
    if (repos->state)
        apt_pool_free(repos->state);
}

static void apt_read_suite(const struct value *value, struct suite_recipe *suite)
{
    suite->components = value_strings(value, "components");
    suite->snapshot = read_optional_place(value, "snapshot");
    if (suite->components.count == 0)
        value_fail(value, "a suite needs `components`");
}

static void apt_read_kernel(const struct value *value, struct os_recipe *os)
{
    os->kernel.headers_package = value_text(value, "headers_package");
    os->kernel.abi_pattern = value_pattern(value, "abi");
    os->kernel.backports = value_optional(value_pattern, value, "backports");
    if (!ends_with(os->kernel.headers_package, "{release}"))
        value_fail(value, "headers_package must end with {release}");
}

const struct distro apt_distro = {
    .name = "apt",
    .suite_keys = "components snapshot",
    .kernel_keys = "headers_package abi backports",
    .read_suite = apt_read_suite,
    .read_kernel = apt_read_kernel,
    .makes_images = true,
    .open = apt_open,
    .lock_kernel = apt_lock_kernel,
    .lock_headers = apt_lock_headers,
    .lock_packages = apt_lock_packages,
    .offer_file = apt_offer_file,
    .find_retired = snapshot_search,
    .close = apt_close,
};
