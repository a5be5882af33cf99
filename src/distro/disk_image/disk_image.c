/* Flatcar: each release has one signed disk image, with the headers and the compiler. */
#include "distro/packages.h"
#include "distro/trust.h"
#include "recipe/read.h"

static bool is_channel(const struct target *target, const char *name)
{
    return list_any(suite, &target->os->suites, text_equal(suite->name, name));
}

static const struct os_exclusion *exclusion_of(const struct target *target, const char *version)
{
    return list_find(exclusion, &target->os->exclusions,
                     (exclusion->architectures.count == 0 ||
                      strings_contain(&exclusion->architectures, target->arch->name)) &&
                         version_in_ranges(version, &exclusion->versions));
}

/* Sets *excluded to the reason, if the recipe leaves the release out. */
static void add_release(struct repos *repos, const struct suite_recipe *channel,
                        const struct value *release, const char **excluded)
{
    struct arena *arena = repos->client->arena;
    const struct target *target = &repos->target;
    struct strings kernels = value_strings(value_map(release, "major_software"), "kernel");
    struct strings architectures = value_strings(release, "architectures");

    /* The feed also has entries such as "current". */
    if (!version_is_numeric(release->key) || kernels.count == 0 ||
        !version_is_numeric(kernels.items[0]) ||
        !strings_contain(&architectures, target->arch->alias) ||
        (version_is_numeric(target->version) && !version_has_prefix(release->key, target->version)))
        return;
    const struct os_exclusion *exclusion = exclusion_of(target, release->key);
    if (exclusion) {
        *excluded = exclusion->reason;
        return;
    }
    list_add(arena, &repos->offers,
             (struct kernel_offer){
                 .release = recipe_expand(arena, target->os->kernel.release, "package_version",
                                          kernels.items[0]),
                 .version = arena_strdup(arena, kernels.items[0]),
                 .flavor = target->os->kernel.flavors.items[0].name,
                 .origin = arena_printf(arena, "%s %s", channel->name, release->key),
                 .handle = (int)(channel - target->os->suites.items),
                 .os_version = arena_strdup(arena, release->key),
             });
}

static int read_feed(struct repos *repos, const struct suite_recipe *channel, const char **excluded)
{
    autoindex struct index feed = {.place = channel->feed, .https_only = true};
    autoarena struct arena scratch = {0};
    const struct value *root;

    TRY(index_require(repos->client, &feed));
    TRY(value_parse_json(&scratch, feed.name, buffer_text(&feed.text), feed.text.size, &root));
    value_each (release, root)
        add_release(repos, channel, release, excluded);
    TRY(value_status(root));
    return index_keep(&feed);
}

static int disk_image_open(struct repos *repos)
{
    const struct target *target = &repos->target;
    const struct suite_recipes channels = target_suites(repos->client->arena, target);
    const char *excluded = NULL;

    list_each (channel, &channels)
        if (is_channel(target, target->version)
                ? text_equal((*channel)->name, target->version)
                : !(*channel)->last_resort ||
                      (version_is_numeric(target->version) && repos->offers.count == 0))
            TRY(read_feed(repos, *channel, &excluded));
    if (excluded && repos->offers.count == 0)
        return fail(STATUS_TARGET, "nothing can be built for %s on %s\n%s",
                    target_name(repos->client->arena, target), target->arch->name, excluded);
    if (excluded)
        log_note("some releases are left out. %s", excluded);
    return 0;
}

static int load_signature(const struct index_client *client, const struct blob *image,
                          struct index *signature)
{
    list_each (location, &image->locations) {
        signature->place =
            (struct place){location->mirror, arena_printf(client->arena, "%s.sig", location->path)};
        signature->optional = location + 1 < image->locations.items + image->locations.count;
        int found =
            signature->optional ? index_load(client, signature) : index_require(client, signature);
        if (found != 0)
            return found;
    }
    return 0;
}

/* No hash is signed, only the image itself. The cache remembers which image a signature was for. */
static int fetch_signed(const struct repos *repos, struct blob *image)
{
    const struct index_client *client = repos->client;
    const struct cache *cache = client->fetcher->cache;
    autoindex struct index signature = {0};
    struct openpgp_trust trust;
    const char *path;

    TRY(trust_load(client, &repos->target, NULL, &trust));
    /* Its signing subkeys last a year or two, and old releases keep their signatures. */
    trust.allow_expired_keys = true;
    TRY(load_signature(client, image, &signature));
    const char *key = arena_printf(client->arena, "signed-%s",
                                   sha256_of(signature.text.data, signature.text.size).hex);
    int known = TRY(cache_recall_unsealed(client->arena, cache, key, &path));
    if (known) {
        image->sha256 = path_name(path);
    } else {
        log_note("downloading %s, to check its signature and lock its hash", image->name);
        TRY(fetch_unhashed(client->arena, client->fetcher, image));
    }
    autoclose int fd = TRY(cache_open_blob(cache, image->sha256, image->name));
    image->size = extent_of_file(fd).size;
    TRY(openpgp_verify_detached(&trust, image->name, fd, &signature.text));
    if (!known)
        TRY(cache_remember(cache, key, fd));
    return index_keep(&signature);
}

static int disk_image_lock_kernel(struct repos *repos, const struct kernel_offer *offer,
                                  const struct strings *more, struct lock_kernel *kernel,
                                  struct lock *lock)
{
    struct arena *arena = repos->client->arena;
    const struct suite_recipe *channel = &repos->target.os->suites.items[offer->handle];
    struct lock_input input = {
        .role = INPUT_HEADERS, .type = FILE_DISK, .version = offer->os_version};
    struct target target = repos->target;

    (void)more;
    target.version = offer->os_version;
    const char *path = target_expand(arena, &target, channel->path);
    input.blob.name = path_name(path);
    list_add(arena, &input.blob.locations,
             (struct location){.mirror = channel->mirror, .path = path});
    list_each (vault, &channel->vaults)
        list_add(arena, &input.blob.locations,
                 (struct location){.mirror = vault->mirror,
                                   .path = target_expand(arena, &target, vault->path)});
    TRY(fetch_signed(repos, &input.blob));
    return input_add(arena, &input, &lock->inputs, &kernel->buildroot.inputs);
}

static void disk_image_read_suite(const struct value *value, struct suite_recipe *suite)
{
    suite->path = value_path(value, "path");
    suite->vaults = read_places(value, "vaults");
    suite->feed = read_optional_place(value, "feed");
    if (!suite->feed.mirror)
        value_fail(value, "a suite needs `feed`");
}

static void disk_image_read_kernel(const struct value *value, struct os_recipe *os)
{
    os->kernel.release = value_text(value, "release");
}

const struct distro disk_image_distro = {
    .name = "disk-image",
    .suite_keys = "path feed vaults",
    .kernel_keys = "release minor",
    .read_suite = disk_image_read_suite,
    .read_kernel = disk_image_read_kernel,
    .has_channels = true,
    .open = disk_image_open,
    .lock_kernel = disk_image_lock_kernel,
};
