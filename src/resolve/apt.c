/* The back end for apt repositories. */
#include "base/log.h"
#include "resolve/apt_pool.h"
#include "resolve/source.h"

enum {
    SECONDS_PER_DAY = 86400
};

/* "6.12.107" of "1:6.12.107-1~bpo12+1". */
static const char *upstream_version(struct arena *arena, const char *version)
{
    const char *colon = strchr(version, ':');

    version = colon ? colon + 1 : version;
    return arena_strndup(arena, version, strspn(version, "0123456789."));
}

static const char *flavor_of(const struct source *source, const char *release)
{
    struct arena *arena = source->resolver->arena;
    const struct os_recipe *os = source->target->os;

    list_each (flavor, &os->kernel.flavors) {
        const char *suffix = target_expand(arena, source->target, flavor->suffix);
        if (ends_with(release, suffix) &&
            text_matches(arena_strndup(arena, release, strlen(release) - strlen(suffix)),
                         os->kernel.abi_pattern))
            return flavor->name;
    }
    return NULL;
}

static int apt_open(struct source *source)
{
    struct arena *arena = source->resolver->arena;
    const struct os_recipe *os = source->target->os;
    const char *prefix = recipe_expand(arena, os->kernel.headers_package, "release", "");
    struct apt_suites suites;
    struct apt_pool *pool;

    TRY(apt_suites_load(source->resolver, source->target, &suites));
    TRY(apt_pool_load(source->resolver, source->target->arch, &suites, &pool));
    source->state = pool;
    struct apt_packages headers = apt_pool_search(pool, prefix);
    list_each (package, &headers.list) {
        const char *release = package->name + strlen(prefix), *flavor = flavor_of(source, release);
        if (flavor)
            list_add(arena, &source->offers.list,
                     (struct kernel_offer){release, upstream_version(arena, package->version),
                                           flavor, package->suite->name, package->id});
    }
    return 0;
}

/*
 * The snapshot service answers with its last copy before the given time. The end of the day after
 * the index's is late enough for a copy that has the index, and too early for a file to have left.
 */
static struct location snapshot_location(struct arena *arena, const struct apt_suite *suite,
                                         const char *path)
{
    const struct place *snapshot = &suite->recipe->snapshot;
    time_t day_after = suite->date + SECONDS_PER_DAY;
    char stamp[32];

    strftime(stamp, sizeof(stamp), "%Y%m%dT235959Z", gmtime(&day_after));
    return (struct location){
        .mirror = snapshot->mirror,
        .path = path_join(arena, recipe_expand(arena, snapshot->path, "time", stamp), path),
    };
}

static int lock_package(struct source *source, const struct apt_package *package, const char *role,
                        struct lock *lock, struct strings *names)
{
    struct arena *arena = source->resolver->arena;
    const struct suite_recipe *suite = package->suite->recipe;
    struct lock_input input = {
        .role = role, .type = "deb", .package = package->name, .version = package->version};
    const char *path;

    TRY(apt_pool_file(source->state, package->id, &input.blob, &path));
    list_add(arena, names, input.blob.name);
    const struct lock_input *locked = lock_find_input(lock, input.blob.name);
    if (locked && !text_equal(locked->blob.sha256, input.blob.sha256))
        return fail(STATUS_INPUT, "the indexes give two hashes for %s", input.blob.name);
    if (locked)
        return 0;
    list_add(arena, &input.blob.locations,
             (struct location){.mirror = suite->mirror, .path = path});
    if (suite->snapshot.mirror)
        list_add(arena, &input.blob.locations, snapshot_location(arena, package->suite, path));
    list_add(arena, &lock->inputs, input);
    return 0;
}

static int lock_image(struct source *source, struct lock_kernel *kernel, struct lock *lock)
{
    list_each (template, &source->target->os->kernel.image_packages) {
        const char *name =
            recipe_expand(source->resolver->arena, *template, "release", kernel->release);
        struct apt_packages found = apt_pool_search(source->state, name);
        list_each (package, &found.list)
            if (text_equal(package->name, name))
                TRY(lock_package(source, package, ROLE_KERNEL_IMAGE, lock, &kernel->image_inputs));
    }
    return 0;
}

static int apt_lock_kernel(struct source *source, const struct kernel_offer *offer,
                           struct lock_kernel *kernel, struct lock *lock)
{
    struct apt_package headers = apt_pool_package(source->state, offer->handle);
    struct apt_packages closure;

    TRY(apt_pool_closure(source->state, offer->handle, &source->target->os->buildroot, &closure));
    list_each (package, &closure.list) {
        const char *role =
            text_equal(package->source, headers.source) ? ROLE_HEADERS : ROLE_TOOLCHAIN;
        TRY(lock_package(source, package, role, lock, &kernel->buildroot.inputs));
        if (text_matches(package->name, "^(gcc|clang)-[0-9]+$"))
            log_line("compiler", "%s %s, which the headers ask for", package->name,
                     package->version);
    }
    return lock_image(source, kernel, lock);
}

static int apt_lock_packages(struct source *source, const struct root_recipe *recipe, bool closure,
                             const char *role, struct lock *lock, struct strings *names)
{
    struct apt_packages solution;

    TRY(apt_pool_closure(source->state, 0, recipe, &solution));
    list_each (package, &solution.list)
        if (closure || strings_contain(&recipe->packages, package->name))
            TRY(lock_package(source, package, role, lock, names));
    return 0;
}

static void apt_close(struct source *source)
{
    if (source->state)
        apt_pool_free(source->state);
}

const struct backend apt_backend = {"apt", apt_open, apt_lock_kernel, apt_lock_packages, apt_close};
