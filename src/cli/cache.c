/* The commands fetch and cache. */
#include "cli/command.h"

static json_t *usage_json(const struct cache_usage *usage)
{
    return json_pack("{sI sI}", "files", (json_int_t)usage->files, "bytes",
                     (json_int_t)usage->bytes);
}

static void print_usage(const struct invocation *invocation, const char *label,
                        const struct cache_usage *usage)
{
    if (!invocation->json)
        printf("%-8s %6lld files %10s\n", label, (long long)usage->files,
               size_text(usage->bytes).text);
}

static int show_info(const struct invocation *invocation, const struct cache *cache)
{
    autojson json_t *by_area = json_object();
    struct cache_usage total = {0}, usage;

    if (!invocation->json)
        puts(cache->path);
    strings_each (area, text_split(invocation->arena, CACHE_AREAS, " ")) {
        TRY(cache_measure(cache, area, &usage));
        print_usage(invocation, area, &usage);
        json_object_set_new(by_area, area, usage_json(&usage));
        total.files += usage.files;
        total.bytes += usage.bytes;
    }
    print_usage(invocation, "total", &total);
    json_object_update_new(invocation->result, usage_json(&total));
    json_object_set(invocation->result, "areas", by_area);
    return 0;
}

static int run_cache(const struct invocation *invocation)
{
    scoped(cache_close) struct cache cache = CACHE_INIT;
    int64_t days = setting_number(invocation->settings, OPT_OLDER_THAN, 0);
    struct cache_usage removed;

    TRY(open_cache(invocation->arena, setting_text(invocation->settings, OPT_CACHE), &cache));
    json_set_text(invocation->result, "cache", cache.path);
    if (text_equal(invocation->operand, "info"))
        return show_info(invocation, &cache);
    TRY(cache_prune(&cache, days * SECONDS_PER_DAY, &removed));
    print_usage(invocation, "removed", &removed);
    json_object_set_new(invocation->result, "removed", usage_json(&removed));
    return 0;
}

const struct command cache_command = {
    .name = "cache",
    .operand = "info|prune",
    .summary = "Show the cache's size, or empty it",
    .options = "cache older-than",
    .example = "cache prune --older-than 30",
    .run = run_cache,
};

static int run_fetch(const struct invocation *invocation)
{
    autocontext struct context context = CONTEXT_INIT;
    struct context_options options;
    struct fetch_totals totals;
    struct lock lock;

    TRY(read_context_options(invocation->arena, invocation->settings, &options));
    TRY(context_open(invocation->arena, &options, &context));
    TRY(context_lock(&context, NULL, &lock));
    TRY(context_fetch(&context, &lock, true, &totals));
    json_object_update_new(invocation->result,
                           json_pack("{so sI sI sI sI}", "cache", json_text(context.cache.path),
                                     "files", (json_int_t)totals.files, "bytes",
                                     (json_int_t)totals.bytes, "downloaded_files",
                                     (json_int_t)totals.downloaded_files, "downloaded_bytes",
                                     (json_int_t)totals.downloaded_bytes));
    return 0;
}

const struct command fetch_command = {
    .name = "fetch",
    .summary = "Fill the cache with a lock's inputs, for --offline",
    .options = REQUEST_OPTIONS " " SOURCE_OPTIONS " lock",
    .example = "fetch --lock gpu.lock.json --cache carry",
    .run = run_fetch,
};
