#include "engine/context.h"

#include <pwd.h>
#include <sys/random.h>

#include "catalog/catalog.h"
#include "import/import.h"

/* The user's own directories for caches and state. */

const char *xdg_directory(struct arena *arena, const char *variable, const char *fallback)
{
    const char *base = getenv(variable), *home = env_text("HOME");

    if (base && *base == '/')
        return path_join(arena, base, "nvbuild");
    if (!home) {
        const struct passwd *account = getpwuid(geteuid());
        home = account ? account->pw_dir : NULL;
    }
    return home ? arena_printf(arena, "%s/nvbuild", path_join(arena, home, fallback)) : NULL;
}

/* The secret that seals what nvbuild makes and keeps in a cache, so that nobody else's is used. */

#define VARIABLE "NVBUILD_CACHE_SECRET"

enum {
    SHORTEST_SECRET = 16,
    FILE_LIMIT = 4096
};

/* Of two first runs, both end up with the same. */
static int load_or_keep(struct arena *arena, const char *directory, const struct hash *fresh,
                        struct buffer *ret)
{
    const char *path = path_join(arena, directory, "cache-secret");
    autopending struct pending_file file = PENDING_FILE_INIT;

    if (access(path, F_OK) < 0) {
        TRY(make_directories(directory, 0700));
        TRY(pending_fill(&file, path, 0600, fresh->hex, strlen(fresh->hex)));
        TRY(pending_commit_new(&file));
    }
    return file_read(path, FILE_LIMIT, ret);
}

/*
 * From NVBUILD_CACHE_SECRET, else from a file in the user's state directory, which this makes if it
 * is missing. With neither, it is good for this run alone.
 */
static int cache_secret(struct arena *arena, struct hash *ret)
{
    static struct hash fresh; /* a matrix opens the cache for each of its targets */
    const char *given = env_text(VARIABLE);
    autobuffer struct buffer kept = {0};
    unsigned char random[32];

    if (!*fresh.hex) {
        if (getrandom(random, sizeof(random), 0) != sizeof(random))
            return fail(STATUS_OTHER, "cannot get random bytes: %m");
        fresh = sha256_of(random, sizeof(random));
    }
    if (!given) {
        const char *directory = xdg_directory(arena, "XDG_STATE_HOME", ".local/state");
        given = directory && load_or_keep(arena, directory, &fresh, &kept) == 0 &&
                        kept.size >= SHORTEST_SECRET
                    ? kept.data
                    : fresh.hex;
    }
    given = text_trim(arena, given);
    if (strlen(given) < SHORTEST_SECRET)
        return fail(STATUS_USAGE, VARIABLE " is too short\nMake one with `openssl rand -hex 32`.");
    *ret = text_hash(given);
    return interrupt_check();
}

int open_cache(struct arena *arena, const char *path, struct cache *cache)
{
    if (!path)
        path = xdg_directory(arena, "XDG_CACHE_HOME", ".cache");
    if (!path)
        return fail(STATUS_USAGE,
                    "there is no home directory for the cache\nName one with --cache DIR.");
    TRY(cache_secret(arena, &cache->secret));
    int result = cache_open(arena, path, cache);
    if (result == -STATUS_OTHER && !interrupt_signal())
        error_set("%s\nName a writable directory with --cache DIR.", error_text());
    return result;
}

int context_open(struct arena *arena, const struct context_options *options,
                 struct context *context)
{
    context->arena = arena;
    context->options = options;
    context->request = options->request;
    list_each (keyring, &options->keyrings)
        if (access(*keyring, R_OK) < 0)
            return fail(STATUS_INPUT, "cannot read the keyring %s: %m", *keyring);
    TRY(recipes_load(arena, &options->recipes, &context->recipes));
    context->request.os = recipes_canonical_os(arena, &context->recipes, context->request.os);
    if (options->root)
        TRY(request_from_root(arena, options->root, options->root, &context->request));
    TRY(mirrors_setup(arena, &context->recipes, &options->mirrors, &context->mirrors));
    TRY(mirrors_use_tls(arena, &options->tls, &context->mirrors));
    if (!options->lock)
        TRY(mirrors_check_names(arena, &context->recipes, NULL, &context->mirrors));
    context->fetcher = (struct fetcher){
        .cache = &context->cache,
        .mirrors = &context->mirrors,
        .net = options->net,
        .offline = options->offline,
    };
    context->resolver = (struct resolver){
        .arena = arena,
        .recipes = &context->recipes,
        .client = {arena, &context->fetcher, options->keyrings, options->allow_expired, NULL},
    };
    TRY(open_cache(arena, options->cache, &context->cache));
    TRY(drivers_extend(&context->resolver.client, options->refresh, &context->recipes));
    TRY(listings_extend(&context->resolver.client, options->refresh, &context->recipes));
    return bulletins_extend(&context->resolver.client, options->refresh,
                            context->request.require_supported, &context->recipes);
}

int catalog_load(struct arena *arena, const struct context_options *options, struct recipes *ret)
{
    autocontext struct context context = CONTEXT_INIT;
    struct fetcher fetcher = {.cache = &context.cache};
    const struct index_client client = {.arena = arena, .fetcher = &fetcher};

    if (options->refresh) {
        TRY(context_open(arena, options, &context));
        *ret = context.recipes;
        return 0;
    }
    TRY(recipes_load(arena, &options->recipes, ret));
    context.cache.path = options->cache ?: xdg_directory(arena, "XDG_CACHE_HOME", ".cache");
    if (!context.cache.path)
        return 0;
    warn_if_failed(drivers_extend(&client, false, ret));
    return bulletins_extend(&client, false, false, ret);
}

void context_derive(struct arena *arena, const struct context *base,
                    const struct context_options *options, struct context *ret)
{
    *ret = *base;
    ret->arena = ret->resolver.arena = ret->resolver.client.arena = arena;
    ret->options = options;
    ret->request = options->request;
    ret->request.os = recipes_canonical_os(arena, &base->recipes, options->request.os);
}

void context_close(struct context *context)
{
    cache_close(&context->cache);
}

/*
 * Nothing in two builds' inputs says which is the later, and apt and dnf must know. The cache keeps
 * the time, so that the same command gives the same lock again.
 */
static int give_serial(const struct context *context, struct lock *lock)
{
    const char *key =
        cache_key(context->arena, "serial", identity_of(context->arena, lock, NULL).build_id);
    const struct value *earlier = NULL;

    TRY(cache_recall_json(context->arena, &context->cache, key, &earlier));
    lock->package_serial = earlier ? value_number(earlier, "serial") : time(NULL);
    autojson json_t *entry = json_pack("{sI}", "serial", (json_int_t)lock->package_serial);
    return earlier ? value_status(earlier) : cache_remember_json(&context->cache, key, entry);
}

int context_lock(const struct context *context, struct early_unpack *early, struct lock *ret)
{
    const char *path = context->options->lock;
    struct resolution resolution;

    if (path) {
        TRY(resolve_from_lock(&context->resolver, &context->request, path, ret));
        TRY(mirrors_check_names(context->arena, &context->recipes, &ret->inputs,
                                &context->mirrors));
    } else {
        TRY(resolve_driver(&context->resolver, &context->request, &resolution));
        if (early)
            early_unpack_start(context->arena, early, &context->cache, &resolution.lock);
        TRY(resolve_kernels(&context->resolver, &resolution, ret));
        if (ret->package_revision)
            TRY(give_serial(context, ret));
    }
    support_note_mocks(context->arena, &context->recipes, ret);
    return 0;
}

int context_fetch(const struct context *context, const struct lock *lock, bool for_test,
                  struct fetch_totals *ret)
{
    struct blobs blobs = lock_blobs(context->arena, lock, for_test);
    struct fetch_totals totals = {0};
    double began = seconds_now();

    ret = ret ?: &totals;
    TRY(fetch_blobs(&context->fetcher, &blobs, ret));
    log_line("fetch", "%lld files, %s; %lld downloaded, %s (%.1f s)", (long long)ret->files,
             size_text(ret->bytes).text, (long long)ret->downloaded_files,
             size_text(ret->downloaded_bytes).text, seconds_now() - began);
    return 0;
}

int context_open_log(const struct context *context, const char *path,
                     const struct work_directory *work, const char **ret_path)
{
    struct arena *arena = context->arena;

    if (!path)
        path = cache_path(
            arena, &context->cache, "logs",
            arena_printf(arena, "%lld-%s.log", (long long)time(NULL), path_name(work->path)));
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0)
        return fail(STATUS_OTHER, "cannot create the log %s: %m", path);
    log_line("log", "%s", path);
    *ret_path = path;
    return fd;
}
