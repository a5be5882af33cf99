#include "resolve/steps.h"

#include "catalog/catalog.h"

enum {
    SHOWN_CAUSES = 3
};

/* kbuild's own package is a part of the toolchain in a cross build. */
static struct lock_inputs headers_of(struct arena *arena, const struct lock *lock,
                                     const struct lock_kernel *kernel)
{
    const struct lock_input *first = NULL;
    struct lock_inputs headers = {0};

    list_each (name, &kernel->buildroot.inputs) {
        const struct lock_input *input = inputs_find(&lock->inputs, *name);
        if (!first && text_equal(input->role, INPUT_HEADERS))
            first = input;
        if (text_equal(input->role, INPUT_HEADERS) ||
            (first && first->origin.source &&
             text_equal(input->origin.source, first->origin.source)))
            list_add(arena, &headers, *input);
    }
    return headers;
}

/* The files that the diagnoses read, and whatever may be a link on the way to one. */
static struct strings names_to_unpack(struct arena *arena, const struct recipes *recipes,
                                      const struct lock_kernel *kernel)
{
    const char *paths = path_join(arena, kernel->build_dir, kernel->source_dir);

    list_each (known, &recipes->diagnoses)
        list_each (condition, &known->conditions)
            paths = path_join(arena, paths, condition->file);
    struct strings names = {0};
    strings_each (name, text_split(arena, paths, "/"))
        strings_add_once(arena, &names, name);
    return names;
}

static int unpack_and_read(const struct resolver *resolver, const struct lock_inputs *headers,
                           const struct lock_kernel *kernel, struct kernel_traits *ret)
{
    struct arena *arena = resolver->arena;
    const struct cache *cache = resolver->client.fetcher->cache;
    const struct strings names = names_to_unpack(arena, resolver->recipes, kernel);
    autowork struct work_directory root = WORK_DIRECTORY_INIT;

    TRY(work_directory_create(arena, cache, &root));
    TRY(skeleton_make(&kernel->buildroot.skeleton, root.fd));
    list_each (input, headers) {
        autoclose int fd = TRY(cache_open_blob(cache, input->blob.sha256, input->blob.name));
        TRY(extract_package_names(input->type, fd, input->blob.name, root.fd, &names));
    }
    return traits_read(arena, resolver->recipes, root.fd, kernel, ret);
}

static const char *make_key(const struct resolver *resolver, const struct lock_inputs *headers,
                            const struct lock_kernel *kernel)
{
    autobuffer struct buffer text = {0};

    buffer_printf(&text, "%s %s\n", kernel->build_dir, kernel->source_dir);
    list_each (input, headers)
        buffer_printf(&text, "%s\n", input->blob.sha256);
    list_each (known, &resolver->recipes->diagnoses)
        list_each (condition, &known->conditions)
            buffer_printf(&text, "%s %s %d %s\n", known->id, condition->file, condition->negated,
                          condition->pattern);
    return cache_key(resolver->arena, "traits", text.data);
}

/* Where the headers cannot be read now, `ret` says so, and `ret_obstacle` why. */
static int learn_traits(const struct resolver *resolver, const struct lock *lock,
                        const struct lock_kernel *kernel, struct kernel_traits *ret,
                        const char **ret_obstacle)
{
    struct arena *arena = resolver->arena;
    const struct fetcher *fetcher = resolver->client.fetcher;
    const struct lock_inputs headers = headers_of(arena, lock, kernel);
    const struct value *known = NULL;
    struct blobs blobs = {0};

    *ret = (struct kernel_traits){.kernel = kernel};
    *ret_obstacle = "they are in a disk image";
    if (headers.count == 0 || headers.items[0].type == FILE_DISK)
        return 0;
    const char *key = make_key(resolver, &headers, kernel);
    if (TRY(cache_recall_json(arena, fetcher->cache, key, &known))) {
        *ret = (struct kernel_traits){kernel, true, value_strings(known, "changes")};
        return 0;
    }
    *ret_obstacle = "the cache is read-only";
    if (fetcher->cache->is_read_only)
        return 0;
    list_each (input, &headers)
        list_add(arena, &blobs, &input->blob);
    int fetched = fetch_blobs(fetcher, &blobs, NULL);
    *ret_obstacle = "they are not in the cache, and --offline is set";
    if (fetched == -STATUS_NETWORK && fetcher->offline)
        return 0;
    TRY(fetched);
    TRY(unpack_and_read(resolver, &headers, kernel, ret));
    autojson json_t *document =
        must_allocate(json_pack("{so}", "changes", json_texts(&ret->changes)));
    return cache_remember_json(fetcher->cache, key, document);
}

/* 1 if nothing speaks against the lock's driver on this kernel. */
static int offer_builds(const struct resolver *resolver, struct repos *repos,
                        const struct lock *lock, const struct kernel_offer *offer)
{
    struct lock_kernel kernel = offer_to_lock(resolver->arena, &repos->target, offer);
    struct kernel_traits traits = {.kernel = &kernel};
    struct lock headers = {0};
    const char *obstacle;

    if (repos->distro->lock_headers && diagnoses_need_headers(resolver->recipes, lock)) {
        TRY(repos->distro->lock_headers(repos, offer, &kernel, &headers));
        TRY(learn_traits(resolver, &headers, &kernel, &traits, &obstacle));
    }
    return diagnoses_against(resolver->arena, resolver->recipes, lock, lock->driver_version,
                             &traits)
               .count == 0;
}

/* Tries the newest kernel of each earlier series, in the same flavor. NULL if none will do. */
static const char *advise_kernel(const struct resolver *resolver, struct repos *repos,
                                 const struct lock *lock, const struct lock_kernel *refused)
{
    struct arena *arena = resolver->arena;
    const struct kernel_offer *same =
        kernel_find(&repos->target, &repos->offers, refused->release, NULL);
    const char *flavor = same && same->also_flavor ? same->also_flavor : refused->flavor;
    const char *tried = kernel_series(arena, refused->version);

    for (size_t i = repos->offers.count; i-- > 0;) {
        const struct kernel_offer *offer = &repos->offers.items[i];
        const char *series = kernel_series(arena, offer->version);
        if (!kernel_has_flavor(offer, flavor) || version_compare(series, tried) >= 0)
            continue;
        tried = series;
        int builds = offer_builds(resolver, repos, lock, offer);
        /* The refusal matters more than why there is no advice. */
        if (builds < 0)
            return NULL;
        if (builds)
            return arena_printf(arena,
                                "To keep driver %s, use --kernel %s, the newest kernel of %s that "
                                "nothing known speaks against.",
                                lock->driver_version, offer->release,
                                target_name(arena, &repos->target));
    }
    return NULL;
}

static const char *describe_causes(struct arena *arena, const struct diagnoses *causes)
{
    struct strings lines = {0};

    for (size_t i = 0; i < causes->count && i < SHOWN_CAUSES; i++)
        list_add(arena, &lines, causes->items[i]->cause);
    if (causes->count > SHOWN_CAUSES)
        strings_printf(arena, &lines, "Further causes: %zu.", causes->count - SHOWN_CAUSES);
    return strings_join(arena, &lines, "\n");
}

static int refuse(const struct resolver *resolver, struct repos *repos, const struct lock *lock,
                  const struct kernels_traits *kernels, const struct lock_kernel *kernel,
                  const struct diagnoses *causes)
{
    struct arena *arena = resolver->arena;
    const char *driver = diagnoses_advise_driver(arena, resolver->recipes, lock, kernels, false);
    const char *older = repos ? advise_kernel(resolver, repos, lock, kernel) : NULL;

    TRY(interrupt_check());
    struct strings lines = strings_of(arena, describe_causes(arena, causes));
    /* A remedy cures its own cause, which is no help while another stands. */
    if (causes->count == 1)
        strings_add(arena, &lines, causes->items[0]->remedy);
    strings_add(arena, &lines, driver);
    strings_add(arena, &lines, older);
    if (lines.count == 1)
        list_add(
            arena, &lines,
            "No supported driver in the catalog fits this request, so it needs another kernel. "
            "--refresh learns of new drivers.");
    return fail(STATUS_TARGET,
                "driver %s does not build for the kernel %s\n%s\n"
                "With a --patch of your own, nvbuild tries anyway.",
                lock->driver_version, kernel->release, strings_join(arena, &lines, "\n"));
}

int forecast_check(const struct resolver *resolver, struct repos *repos, const struct lock *lock)
{
    struct arena *arena = resolver->arena;
    struct kernels_traits kernels = {0};

    if (!lock->driver_version)
        return 0;
    list_each (kernel, &lock->kernels) {
        struct kernel_traits traits = {.kernel = kernel};
        const char *obstacle = NULL;
        if (diagnoses_need_headers(resolver->recipes, lock))
            TRY(learn_traits(resolver, lock, kernel, &traits, &obstacle));
        if (obstacle && !traits.is_read)
            log_note("the headers of %s were not checked for what breaks this driver, as %s; going "
                     "by its version",
                     kernel->release, obstacle);
        list_add(arena, &kernels, traits);
    }
    list_each (traits, &kernels) {
        const struct diagnoses causes =
            diagnoses_against(arena, resolver->recipes, lock, lock->driver_version, traits);
        if (causes.count == 0)
            continue;
        if (lock->patches.count == 0)
            return refuse(resolver, repos, lock, &kernels, traits->kernel, &causes);
        log_warning("%s\nGoing on, as a --patch may cure that.", describe_causes(arena, &causes));
    }
    return 0;
}
