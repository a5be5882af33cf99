#include "distro/apt/metapackages.h"

#include <ctype.h>
#include <solv/repo.h>

#include "base/version.h"

/* The kernel of this flavor that the package depends on, by a name with this prefix; or NULL. */
static const char *release_behind(const struct repos *repos, const Solvable *solvable,
                                  const char *prefix, const char *flavor)
{
    const Id *needs = solvable->requires ? solvable->repo->idarraydata + solvable->requires : NULL;

    for (; needs && *needs; needs++) {
        const char *release = after_prefix(pool_id2str(solvable->repo->pool, *needs), prefix);
        list_each (offer, &repos->offers.list)
            if (text_equal(offer->release, release) && text_equal(offer->flavor, flavor))
                return offer->release;
    }
    return NULL;
}

/* Ubuntu's older metapackages spell 5.15.0-91.101 as 5.15.0.91.88, with a last number of their own.
 */
static const char *version_like(struct arena *arena, const char *version, const char *sample)
{
    const char *dash = strchr(version, '-');

    if (!dash || strchr(sample, '-'))
        return version;
    return arena_printf(arena, "%.*s.%.*s.99999", (int)(dash - version), version,
                        (int)strspn(dash + 1, "0123456789"), dash + 1);
}

static void add_metapackage(struct arena *arena, struct lock_kernel *kernel,
                            struct metapackage package, bool is_exact)
{
    list_each (known, &kernel->metapackages) {
        if (!text_equal(known->name, package.name))
            continue;
        if (is_exact && version_compare(package.version, known->version) > 0)
            *known = package;
        return;
    }
    list_add(arena, &kernel->metapackages, package);
}

static void find_with_prefix(const struct repos *repos, Pool *pool, const char *template,
                             const struct package *headers, struct lock_kernel *kernel)
{
    struct arena *arena = repos->client->arena;
    const char *prefix = arena_strndup(arena, template, strcspn(template, "{"));

    for (Id id = SYSTEMSOLVABLE + 1; id < pool->nsolvables; id++) {
        const Solvable *solvable = pool_id2solvable(pool, id);
        const char *rest =
            solvable->repo ? after_prefix(pool_id2str(pool, solvable->name), prefix) : NULL;
        const char *release = rest && !isdigit((unsigned char)*rest)
                                  ? release_behind(repos, solvable, prefix, kernel->flavor)
                                  : NULL;
        if (!release)
            continue;
        const struct package package = package_of(arena, pool, id);
        const bool is_exact = text_equal(release, kernel->release);
        add_metapackage(
            arena, kernel,
            (struct metapackage){package.name,
                                 is_exact ? package.version
                                          : version_like(arena, headers->version, package.version)},
            is_exact);
    }
}

void metapackages_find(const struct repos *repos, Pool *pool, const struct package *headers,
                       struct lock_kernel *kernel)
{
    const struct os_recipe *os = repos->target.os;

    if (os->kernel.image_packages.count > 0)
        find_with_prefix(repos, pool, os->kernel.image_packages.items[0], headers, kernel);
    find_with_prefix(repos, pool, os->kernel.headers_package, headers, kernel);
}
