#include "distro/repos.h"

/* The kernels that a target's repositories have. */

const char *kernel_series(struct arena *arena, const char *kernel)
{
    size_t length = strspn(kernel, "0123456789");

    if (kernel[length] == '.')
        length += 1 + strspn(kernel + length + 1, "0123456789");
    return arena_strndup(arena, kernel, length);
}

bool kernel_matches(const char *wanted, const char *release, const char *version)
{
    return text_equal(wanted, KERNEL_LATEST) || version_has_prefix(release, wanted) ||
           version_has_prefix(version, wanted);
}

bool kernel_has_flavor(const struct kernel_offer *offer, const char *flavor)
{
    return text_equal(offer->flavor, flavor) || text_equal(offer->also_flavor, flavor);
}

static bool is_last_resort(const struct target *target, const struct kernel_offer *offer)
{
    autoarena struct arena arena = {0};
    const struct suite_recipes suites = target_suites(&arena, target);

    return list_any(suite, &suites,
                    (*suite)->last_resort &&
                        text_equal(target_expand(&arena, target, (*suite)->name), offer->origin));
}

const struct kernel_offer *kernel_find(const struct target *target,
                                       const struct kernel_offers *offers, const char *wanted,
                                       const char *flavor)
{
    const char *searched = flavor ?: target->os->kernel.flavors.items[0].name;
    const bool is_latest = text_equal(wanted, KERNEL_LATEST);
    const struct kernel_offer *newest = NULL, *exact = NULL;

    list_each (offer, offers) {
        /* A whole release names its own flavor. */
        if (text_equal(offer->release, wanted))
            exact = offer;
        if (!kernel_has_flavor(offer, searched) ||
            (wanted && !kernel_matches(wanted, offer->release, offer->version)))
            continue;
        if (is_latest && (is_last_resort(target, offer) ||
                          (offer->is_backport && newest && !newest->is_backport)))
            continue;
        newest = offer;
    }
    return exact ?: newest;
}

struct lock_kernel offer_to_lock(struct arena *arena, const struct target *target,
                                 const struct kernel_offer *offer)
{
    const struct os_recipe *os = target->os;

    return (struct lock_kernel){
        .release = offer->release,
        .version = offer->version,
        .flavor = offer->flavor,
        .build_dir = recipe_expand(arena, os->kernel.build_dir, "release", offer->release),
        .source_dir = recipe_expand(arena, os->kernel.source_dir, "release", offer->release),
        .buildroot = {.arch = target->arch, .skeleton = os->buildroot.skeleton},
    };
}

static int compare_offers(const void *left, const void *right)
{
    const struct kernel_offer *a = left, *b = right;
    return version_compare(a->version, b->version) ?: version_compare(a->release, b->release) ?: version_compare(a->os_version ?: "", b->os_version ?: "");
}

enum {
    KEPT_OPEN = 4 /* two releases on two architectures; Debian's take some tens of MB each */
};

struct shared_entry {
    const char *key;
    struct arena arena;
    struct index_client client;
    struct repos repos;
    struct closures closures;
    int status;
    const char *error;
};

/* A release's current archive, which nothing changes once it is open. */
static bool can_share(const struct target *target)
{
    return !target->extra && !target->snapshot_time && !target->prefer_vaults;
}

static int open_alone(struct repos *repos, const struct index_client *client,
                      const struct target *target)
{
    *repos = (struct repos){.distro = target->os->distro, .client = client, .target = *target};
    if (!repos->distro->open)
        return fail(STATUS_TARGET, "%s", target->os->no_headers);
    TRY(repos->distro->open(repos));
    list_sort(&repos->offers, compare_offers);
    return 0;
}

static struct shared_entry *open_entry(const struct shared_repos *shared, const char *key,
                                       struct target target)
{
    struct shared_entry *entry = must_allocate(calloc(1, sizeof(*entry)));

    entry->key = arena_strdup(&entry->arena, key);
    entry->client = shared->client;
    entry->client.arena = entry->closures.arena = &entry->arena;
    target.version = arena_strdup(&entry->arena, target.version);
    entry->status = open_alone(&entry->repos, &entry->client, &target);
    if (entry->status < 0) {
        entry->error = arena_strdup(&entry->arena, error_text());
        repos_close(&entry->repos);
    }
    return entry;
}

/* A failure to open is also remembered, and given again. */
static int lend(struct shared_repos *shared, const struct target *target, struct repos *ret)
{
    autoarena struct arena scratch = {0};
    const char *key = arena_printf(&scratch, "%s %s %s %s", target->os->id,
                                   target->release->version, target->version, target->arch->name);
    struct shared_entry **known =
        list_find(other, &shared->entries, text_equal((*other)->key, key));
    struct shared_entry *entry = known ? *known : open_entry(shared, key, *target);

    list_keep(other, &shared->entries, *other != entry);
    list_add(shared->client.arena, &shared->entries, entry);
    if (entry->status < 0)
        return fail((enum status)(-entry->status), "%s", entry->error);
    *ret = entry->repos;
    ret->target = *target;
    ret->closures = &entry->closures;
    return 0;
}

int repos_open(struct repos *repos, const struct index_client *client, const struct target *target)
{
    if (!client->shared || !can_share(target))
        return open_alone(repos, client, target);
    *repos = (struct repos){0};
    TRY(lend(client->shared, target, repos));
    repos->client = client;
    return 0;
}

int repos_explain(const struct index_client *client, const struct target *target, int result)
{
    if (result == -STATUS_TARGET) {
        const struct strings mirrors = target_mirrors(client->arena, target);
        mirrors_blame_off(client->arena, client->fetcher->mirrors, &mirrors);
    }
    return result;
}

void repos_close(struct repos *repos)
{
    if (repos->distro && repos->distro->close && !repos->closures)
        repos->distro->close(repos);
    repos->distro = NULL;
}

static void keep_last(struct shared_repos *shared, size_t count)
{
    while (shared->entries.count > count) {
        autofree struct shared_entry *entry = shared->entries.items[0];
        list_keep(other, &shared->entries, *other != entry);
        repos_close(&entry->repos);
        arena_free(&entry->arena);
    }
}

void shared_repos_trim(struct shared_repos *shared)
{
    keep_last(shared, KEPT_OPEN);
}

void shared_repos_close(struct shared_repos *shared)
{
    keep_last(shared, 0);
}
