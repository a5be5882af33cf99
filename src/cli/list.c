/* nvbuild list */
#include "catalog/catalog.h"
#include "cli/command.h"
#include "resolve/steps.h"

struct table_row {
    const char *group;
    struct strings cells;
};

/* A list for people: columns with heads, on one screen unless all of it is asked for. */
struct table {
    struct arena *arena;
    const char *heads;       /* with commas between them */
    bool shows_groups_whole; /* else only the last row of each */
    LIST(struct table_row) rows;
};

/* The group of a row that is left out unless the table shows groups whole. */
#define TABLE_HIDDEN ""

enum {
    SCREEN_ROWS = 21, /* beside the heads, a note and the prompt */
    SCREEN_COLUMNS = 80,
    COLUMN_LIMIT = 8,
    SHORTEST_LAST_CELL = 16
};

/* `cells` ends with NULL. A row with no group is always shown. Add the oldest rows first. */
static void table_add(struct table *table, const char *group, const char *const *cells)
{
    list_add(table->arena, &table->rows,
             (struct table_row){group, strings_from(table->arena, cells)});
}

/* Returns whether it had to cut the last cell. */
static bool print_row(const struct strings *cells, const size_t *widths, bool all)
{
    const char *last = cells->items[cells->count - 1];
    int used = 0;

    for (size_t i = 0; i + 1 < cells->count; i++)
        used += printf("%-*s  ", (int)widths[i], cells->items[i]);
    const int room = MAX(SCREEN_COLUMNS - used, SHORTEST_LAST_CELL);
    const bool is_cut = !all && strlen(last) > (size_t)room;
    printf("%.*s%s\n", is_cut ? room - 3 : (int)strlen(last), last, is_cut ? "..." : "");
    return is_cut;
}

static void table_print(const struct table *table, bool all)
{
    const struct strings heads = text_split(table->arena, table->heads, ",");
    LIST(const struct strings *) shown = {0}; /* the last first */
    size_t widths[COLUMN_LIMIT] = {0};
    struct strings seen = strings_of(table->arena, TABLE_HIDDEN);
    bool is_cut = false;

    if (table->rows.count == 0)
        return;
    for (size_t i = table->rows.count; i-- > 0;) {
        const struct table_row *row = &table->rows.items[i];
        if (!all && row->group &&
            (shown.count >= SCREEN_ROWS ||
             (!table->shows_groups_whole && strings_contain(&seen, row->group))))
            continue;
        if (row->group)
            strings_add_once(table->arena, &seen, row->group);
        list_add(table->arena, &shown, &row->cells);
    }
    const size_t left_out = table->rows.count - shown.count;
    list_add(table->arena, &shown, &heads);
    list_each (cells, &shown)
        for (size_t i = 0; i < (*cells)->count; i++)
            widths[i] = MAX(widths[i], strlen((*cells)->items[i]));
    for (size_t i = shown.count; i-- > 0;)
        is_cut |= print_row(shown.items[i], widths, all);
    fflush(stdout);
    if (left_out > 0)
        log_note("--all shows %zu more", left_out);
    else if (is_cut)
        log_note("--all shows each row whole");
}

static void list_systems(const struct invocation *invocation, const struct recipes *recipes,
                         struct table *table, json_t *rows)
{
    struct arena *arena = invocation->arena;

    list_each (os, &recipes->systems) {
        const bool is_own = (size_t)(os - recipes->systems.items) < recipes->own_systems;
        const char *tested = is_own ? "-" : "real";
        if (os->mock_only)
            tested = "mocks";
        struct strings flavors = strings_map(arena, flavor, &os->kernel.flavors, flavor->name);
        list_each (release, &os->releases) {
            const char *codename = release->codename ?: "";
            json_array_append_new(rows,
                                  json_pack("{ss ss ss so so sb}", "id", os->id, "version",
                                            release->version, "codename", codename, "architectures",
                                            json_texts(&os->architectures), "kernel_flavors",
                                            json_texts(&flavors), "mock_only", os->mock_only));
            table_add(table, NULL,
                      TEXTS(arena_printf(arena, "%s:%s", os->id, release->version),
                            release->codename ? codename : "-",
                            strings_join(arena, &os->architectures, ","), tested,
                            strings_join(arena, &flavors, ",")));
        }
    }
}

static int compare_drivers(const void *a, const void *b)
{
    return version_compare(((const struct driver_release *)a)->version,
                           ((const struct driver_release *)b)->version);
}

static void list_driver(const struct invocation *invocation, const struct recipes *recipes,
                        const struct driver_release *driver, struct table *table, json_t *rows)
{
    struct arena *arena = invocation->arena;
    const struct support support = support_of(arena, recipes, driver->version);
    const char *type = support.branch ? support.branch->type : NULL;
    const char *end = support.branch ? support.branch->end_of_life : NULL;
    const bool mock_only = support.branch && support.branch->mock_only;
    const bool has_open = driver_has_modules(recipes, driver->version, FLAVORS_OPEN);
    const bool has_proprietary = driver_has_modules(recipes, driver->version, FLAVORS_PROPRIETARY);

    json_array_append_new(
        rows,
        json_pack("{ss ss sb sb sb ss? ss? ss? sb so sb}", "version", driver->version, "arch",
                  driver->arch->name, "data_center", driver->data_center, "open_modules", has_open,
                  "proprietary_modules", has_proprietary, "sha256", driver->sha256, "branch_type",
                  type, "end_of_life", end, "ended", support.ended, "advisories",
                  json_map(exposure, &support.exposures, exposure_to_json(arena, exposure)),
                  "mock_only", mock_only));
    json_set_text(json_array_get(rows, json_array_size(rows) - 1), "edition", driver->edition);
    const char *life = support_lifetime(arena, &support);
    if (support.exposures.count > 0)
        life = arena_printf(arena, "%s, advisories: %zu", life, support.exposures.count);
    if (mock_only)
        life = arena_printf(arena, "%s, mocks only", life);
    /* A row's group is its branch, of which only the newest data-center release is shown. */
    table_add(table, driver->data_center ? text_before(arena, driver->version, ".") : TABLE_HIDDEN,
              TEXTS(release_name(arena, driver), driver->data_center ? "data-center" : "other",
                    !has_open         ? "proprietary"
                    : has_proprietary ? "both"
                                      : "open",
                    type ?: "unknown",
                    driver->sha256 ? life : arena_printf(arena, "%s (no published hash)", life)));
}

static int list_drivers(const struct invocation *invocation, struct table *table, json_t *rows)
{
    autocontext struct context context = CONTEXT_INIT;
    struct context_options options;
    struct recipes *recipes = &context.recipes;

    TRY(read_context_options(invocation->arena, invocation->settings, &options));
    int opened = context_open(invocation->arena, &options, &context);
    const struct arch *arch = context.request.arch ?: arch_host();
    const char *wanted = context.request.driver;

    /* The built-in catalog needs no cache. */
    if (opened < 0 && (context.cache.lock_fd >= 0 || !context.resolver.recipes || options.refresh))
        return opened;
    if (wanted && driver_is_alias(wanted)) {
        const struct driver_release *release;
        TRY(driver_choose(invocation->arena, recipes, wanted, arch, &release));
        wanted = release->version;
    }
    const char *number = wanted ? text_before(invocation->arena, wanted, "-") : NULL;
    struct driver_releases *releases =
        edition_in(invocation->arena, wanted) ? &recipes->guests : &recipes->drivers;
    table->shows_groups_whole = wanted != NULL;
    list_sort(releases, compare_drivers);
    list_each (driver, releases)
        if (driver->arch == arch && (!wanted || version_has_prefix(driver->version, number)))
            list_driver(invocation, recipes, driver, table, rows);
    if (wanted && json_array_size(rows) == 0)
        log_note("the catalog has no driver %s for %s; --refresh learns of new ones", wanted,
                 arch->name);
    return 0;
}

static bool is_asked_for(const struct request *request, const struct repos *repos,
                         const struct kernel_offer *offer)
{
    if (request->kernel_flavor && !kernel_has_flavor(offer, request->kernel_flavor))
        return false;
    list_each (wanted, &request->kernels)
        if (text_equal(*wanted, KERNEL_LATEST)
                ? offer ==
                      kernel_find(&repos->target, &repos->offers, *wanted, request->kernel_flavor)
                : kernel_matches(*wanted, offer->release, offer->version))
            return true;
    return request->kernels.count == 0;
}

static int list_kernels_of(const struct invocation *invocation, const struct context *context,
                           const struct target *target, struct table *table, json_t *rows)
{
    autorepos struct repos repos = {0};

    TRY(kernel_check_flavor(invocation->arena, target, context->request.kernel_flavor));
    TRY(repos_open(&repos, &context->resolver.client, target));
    list_each (offer, &repos.offers) {
        if (!is_asked_for(&context->request, &repos, offer))
            continue;
        const char *os = arena_printf(invocation->arena, "%s:%s", target->os->id,
                                      offer->os_version ?: target->version);
        json_array_append_new(rows,
                              json_pack("{ss ss ss ss ss ss}", "os", os, "arch", target->arch->name,
                                        "release", offer->release, "version", offer->version,
                                        "flavor", offer->flavor, "origin", offer->origin));
        table_add(table,
                  arena_printf(invocation->arena, "%s %s %s", target->version,
                               kernel_series(invocation->arena, offer->version), offer->flavor),
                  TEXTS(os, offer->release, offer->version, offer->flavor, offer->origin));
    }
    return 0;
}

static int list_kernels(const struct invocation *invocation, struct table *table, json_t *rows)
{
    autocontext struct context context = CONTEXT_INIT;
    struct context_options options;
    struct target target;

    TRY(read_context_options(invocation->arena, invocation->settings, &options));
    TRY(context_open(invocation->arena, &options, &context));
    struct request request = {.os = context.request.os, .arch = context.request.arch};
    table->shows_groups_whole = context.request.kernels.count > 0;
    /* Several kernels may be of several releases, which target_choose() would refuse. */
    if (context.request.kernels.count == 1)
        request.kernels = context.request.kernels;
    TRY(kernel_name_arch(&context.recipes, &request.kernels, &request.arch));
    TRY(target_choose(&context.resolver, &request, &target));
    /* Every release of that OS that --os allows. */
    list_each (release, &target.os->releases) {
        struct target each;
        if (target_of(invocation->arena, context.request.os, target.os, release, target.arch,
                      &each))
            TRY(list_kernels_of(invocation, &context, &each, table, rows));
    }
    return 0;
}

static void list_gpus(struct arena *arena, const struct recipes *recipes, struct table *table,
                      json_t *rows)
{
    list_each (gpu, &recipes->gpus) {
        const char *arch = gpu->arch ? gpu->arch->name : NULL;
        if (!gpu->id)
            continue;
        json_array_append_new(rows, json_pack("{ss ss ss? ss? ss? ss? so}", "name", gpu->name, "id",
                                              gpu->id, "modules", flavors_name(gpu->modules),
                                              "since", gpu->since, "last", gpu->last, "arch", arch,
                                              "needs", json_texts(&gpu->needs)));
        const char *drivers = gpu->since ? arena_printf(arena, "from %s", gpu->since) : "any";
        if (gpu->last)
            drivers = arena_printf(arena, "up to %s", gpu->last);
        table_add(table, NULL,
                  TEXTS(gpu->name, arena_printf(arena, "10de:%s", gpu->id), drivers,
                        flavors_name(gpu->modules) ?: "both", arch ?: "any",
                        gpu->needs.count > 0 ? strings_join(arena, &gpu->needs, ",") : "-"));
    }
}

static void list_artifact(struct arena *arena, const struct stocked_build *build,
                          struct table *table, json_t *rows)
{
    const struct lock *lock = build->manifest ? &build->manifest->lock : NULL;
    const char *own = lock ? artifact_build_tag(arena, build->manifest) : NULL;
    struct strings kernels = {0};

    if (lock)
        kernels = strings_map(arena, kernel, &lock->kernels, kernel->release);
    json_array_append_new(
        rows, json_pack("{ss so ss ss ss ss so ss? ss? so so sI}", "digest", build->digest, "tags",
                        json_texts(&build->tags), "format", build->format, "driver", build->driver,
                        "os", build->os, "arch", build->arch->name, "kernels",
                        lock ? json_texts(&kernels) : json_null(), "modules",
                        lock ? flavors_name(lock->modules) : NULL, "profile",
                        lock ? profile_name(lock->profile) : NULL, "build_id",
                        json_text(build->identity.build_id), "signer",
                        json_text(build->identity.signer), "size", (json_int_t)build->size));
    /* The tag with its id is the shortest, and stays. */
    table_add(table, NULL,
              TEXTS(strings_contain(&build->tags, own) ? own : build->tags.items[0], build->os,
                    build->arch->name, arena_strdup(arena, size_text(build->size).text),
                    lock ? strings_join(arena, &kernels, ",") : "-"));
}

static int list_artifacts(const struct invocation *invocation, struct table *table, json_t *rows)
{
    struct pull_options options;
    struct stocked_builds builds;

    TRY(read_pull_options(invocation->arena, invocation->settings,
                          invocation->further_operands.items[0], &options));
    TRY(catalog_list(invocation->arena, &options.registry, &options.request, &builds));
    list_each (build, &builds)
        list_artifact(invocation->arena, build, table, rows);
    if (builds.count == 0)
        log_note("%s has no such artifact of nvbuild", options.registry.reference);
    return 0;
}

static int run_list(const struct invocation *invocation)
{
    autojson json_t *rows = json_array();
    struct table table = {.arena = invocation->arena};
    struct recipes recipes;
    const bool is_registry = text_equal(invocation->operand, "artifacts");
    const struct strings *further = &invocation->further_operands;

    if (further->count > is_registry)
        return fail(STATUS_USAGE, "unexpected argument \"%s\"", further->items[is_registry]);
    if (further->count < is_registry)
        return fail(STATUS_USAGE, "`nvbuild list artifacts` needs an argument: REPOSITORY\nFor "
                                  "example: nvbuild list artifacts registry.example.org/driver");
    if (is_registry) {
        table.heads = "TAG,OS,ARCH,SIZE,KERNELS";
        TRY(list_artifacts(invocation, &table, rows));
    } else if (text_equal(invocation->operand, "gpus")) {
        table.heads = "GPU,PCI ID,DRIVERS,MODULES,ARCH,NEEDS";
        TRY(recipes_load(invocation->arena, &invocation->settings->values[OPT_RECIPES], &recipes));
        list_gpus(invocation->arena, &recipes, &table, rows);
    } else if (text_equal(invocation->operand, "os")) {
        table.heads = "OS,CODENAME,ARCHITECTURES,TESTED ON,KERNEL FLAVORS";
        TRY(recipes_load(invocation->arena, &invocation->settings->values[OPT_RECIPES], &recipes));
        list_systems(invocation, &recipes, &table, rows);
    } else if (text_equal(invocation->operand, "kernels")) {
        table.heads = "OS,KERNEL,VERSION,FLAVOR,FROM";
        TRY(list_kernels(invocation, &table, rows));
    } else {
        table.heads = "DRIVER,FOR,MODULES,BRANCH,SUPPORT";
        TRY(list_drivers(invocation, &table, rows));
    }
    if (!invocation->json)
        table_print(&table, setting_flag(invocation->settings, OPT_ALL));
    json_object_set(invocation->result, invocation->operand, rows);
    return 0;
}

const struct command list_command = {
    .name = "list",
    .operand = "os|kernels|drivers|gpus|artifacts [REPOSITORY]",
    .summary = "Show what can be built, or what a registry has",
    .options = "os arch kernel kernel-flavor driver refresh all plain-http " SOURCE_OPTIONS,
    .example = "list kernels --os debian:13",
    .run = run_list,
};
