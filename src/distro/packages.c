#include "distro/packages.h"

#include <fnmatch.h>
#include <solv/evr.h>
#include <solv/problems.h>
#include <solv/selection.h>
#include <solv/solver.h>
#include <solv/transaction.h>

DEFINE_SCOPED(Solver, solver_free)
DEFINE_SCOPED(Transaction, transaction_free)

struct package package_of(struct arena *arena, Pool *pool, int id)
{
    Solvable *solvable = pool_id2solvable(pool, id);
    const char *name = arena_strdup(arena, pool_id2str(pool, solvable->name));
    const char *source = solvable_lookup_str(solvable, SOLVABLE_SOURCENAME);
    const char *source_version = solvable_lookup_str(solvable, SOLVABLE_SOURCEEVR);

    return (struct package){
        .id = id,
        .name = name,
        .version = arena_strdup(arena, pool_id2str(pool, solvable->evr)),
        .arch = arena_strdup(arena, pool_id2str(pool, solvable->arch)),
        .source = source ? arena_strdup(arena, source) : name,
        .source_version = source_version ? arena_strdup(arena, source_version) : NULL,
        .index = solvable->repo->appdata,
    };
}

struct lock_input package_input(struct arena *arena, const char *os, const struct package *package,
                                enum file_type type, const char *role)
{
    struct package_origin origin = {os, package->arch, package->source, package->source_version};
    const char *rest = after_prefix(package->source, "linux-signed");

    /* linux-signed-6.12-amd64 only adds signatures to linux-6.12, which has the advisories. */
    if (rest) {
        origin.source =
            arena_printf(arena, "linux%s",
                         text_replace(arena, rest, arena_printf(arena, "-%s", package->arch), ""));
        origin.source_version = NULL;
    }
    return (struct lock_input){.role = role,
                               .type = type,
                               .package = package->name,
                               .version = package->version,
                               .origin = origin};
}

struct packages packages_search(struct arena *arena, Pool *pool, const char *prefix)
{
    /* For each name, its place in the list, from 1. */
    autofree size_t *places = must_allocate(calloc((size_t)pool->ss.nstrings, sizeof(size_t)));
    struct packages packages = {0};

    for (Id id = SYSTEMSOLVABLE + 1; id < pool->nsolvables; id++) {
        const Solvable *solvable = pool_id2solvable(pool, id);
        if (!solvable->repo || !starts_with(pool_id2str(pool, solvable->name), prefix))
            continue;
        const struct package package = package_of(arena, pool, id);
        if (places[solvable->name] == 0) {
            list_add(arena, &packages, package);
            places[solvable->name] = packages.count;
        }
        struct package *kept = &packages.items[places[solvable->name] - 1];
        if (pool_evrcmp_str(pool, package.version, kept->version, EVRCMP_COMPARE) > 0)
            *kept = package;
    }
    return packages;
}

static bool is_omitted(const struct strings *omit, const Solvable *solvable)
{
    return list_any(glob, omit,
                    solvable->repo &&
                        fnmatch(*glob, pool_id2str(solvable->repo->pool, solvable->name), 0) == 0);
}

static int compare_packages(const void *a, const void *b)
{
    return strcmp(((const struct package *)a)->name, ((const struct package *)b)->name);
}

static void ask_for(Pool *pool, const char *name, Queue *job)
{
    scoped(queue_free) Queue found = {0};

    if (*name == '/' && selection_make(pool, &found, name, SELECTION_FILELIST) && found.count >= 2)
        queue_push2(job, SOLVER_INSTALL | found.elements[0], found.elements[1]);
    else
        queue_push2(job, SOLVER_INSTALL | SOLVER_SOLVABLE_NAME, pool_str2id(pool, name, 1));
}

static int solve(struct arena *arena, Pool *pool, int id, const struct root_recipe *recipe,
                 struct packages *ret)
{
    scoped(queue_free) Queue job = {0};

    if (id)
        queue_push2(&job, SOLVER_INSTALL | SOLVER_SOLVABLE, id);
    list_each (name, &recipe->packages)
        ask_for(pool, *name, &job);
    scoped(solver_free_scoped) Solver *solver = solver_create(pool);
    solver_set_flag(solver, SOLVER_FLAG_IGNORE_RECOMMENDED, 1);
    if (solver_solve(solver, &job) != 0)
        return fail(STATUS_TARGET,
                    "cannot resolve the dependencies of %s: %s\n"
                    "A mirror may be incomplete, or in the middle of an update. Check --mirror.",
                    id ? "the buildroot" : "the packages", solver_problem2str(solver, 1));
    scoped(transaction_free_scoped) Transaction *transaction = solver_create_transaction(solver);
    *ret = (struct packages){0};
    for (int i = 0; i < transaction->steps.count; i++) {
        Id step = transaction->steps.elements[i];
        if (!is_omitted(&recipe->omit, pool_id2solvable(pool, step)))
            list_add(arena, ret, package_of(arena, pool, step));
    }
    list_sort(ret, compare_packages);
    return 0;
}

static int solve_without_omitted(const struct repos *repos, Pool *pool, int id,
                                 const struct root_recipe *recipe, struct packages *ret)
{
    autoarena struct arena scratch = {0};
    LIST(Solvable) originals = {0};
    LIST(Solvable *) changed = {0};

    /* For this one question, an omitted package satisfies those that need it, and needs nothing. */
    for (Id other = SYSTEMSOLVABLE + 1; other < pool->nsolvables; other++) {
        Solvable *solvable = pool_id2solvable(pool, other);
        if (!is_omitted(&recipe->omit, solvable))
            continue;
        list_add(&scratch, &originals, *solvable);
        list_add(&scratch, &changed, solvable);
        solvable->requires = solvable->conflicts = 0;
    }
    int result = solve(repos->client->arena, pool, id, recipe, ret);
    for (size_t i = 0; i < changed.count; i++)
        *changed.items[i] = originals.items[i];
    return repos_explain(repos->client, &repos->target, result);
}

int packages_closure(const struct repos *repos, Pool *pool, int id,
                     const struct root_recipe *recipe, struct packages *ret)
{
    struct arena *arena = repos->client->arena;
    struct closures *known = repos->closures;

    if (!known)
        return solve_without_omitted(repos, pool, id, recipe, ret);
    const char *question =
        arena_printf(arena, "%d\n%s\n%s", id, strings_join(arena, &recipe->packages, "\t"),
                     strings_join(arena, &recipe->omit, "\t"));
    list_each (closure, &known->solved) {
        if (!text_equal(closure->question, question))
            continue;
        *ret = (struct packages){0};
        list_each (member, &closure->ids)
            list_add(arena, ret, package_of(arena, pool, *member));
        return 0;
    }
    TRY(solve_without_omitted(repos, pool, id, recipe, ret));
    struct closure closure = {.question = arena_strdup(known->arena, question)};
    list_each (package, ret)
        list_add(known->arena, &closure.ids, package->id);
    list_add(known->arena, &known->solved, closure);
    return 0;
}

const char *upstream_version(struct arena *arena, const char *version)
{
    const char *colon = strchr(version, ':');

    version = colon ? colon + 1 : version;
    return arena_strndup(arena, version, strspn(version, "0123456789."));
}

int input_add(struct arena *arena, const struct lock_input *input, struct lock_inputs *inputs,
              struct strings *names)
{
    const struct lock_input *locked = inputs_find(inputs, input->blob.name);

    if (locked && !text_equal(locked->blob.sha256, input->blob.sha256))
        return fail(STATUS_INPUT, "the indexes give two hashes for %s", input->blob.name);
    strings_add_once(arena, names, input->blob.name);
    if (!locked)
        list_add(arena, inputs, *input);
    return 0;
}

int headers_read(const struct repos *repos, const struct lock_input *headers, const char *name,
                 struct buffer *ret)
{
    autoclose int fd = TRY(fetch_open(repos->client->fetcher, &headers->blob));

    return extract_read(headers->type, fd, headers->blob.name, name, ret);
}

int compiler_packages(const struct repos *repos, const struct lock_input *headers,
                      const struct strings *templates, struct strings *packages)
{
    struct arena *arena = repos->client->arena;
    autobuffer struct buffer config = {0};

    TRY(headers_read(repos, headers, ".config", &config));
    const char *compiler = kernel_config_value(arena, buffer_text(&config), "CC_VERSION_TEXT");
    if (!compiler || compiler_major_version(arena, compiler) < 0)
        return fail(STATUS_TARGET, "%s has no .config that names its compiler", headers->blob.name);
    list_each (template, templates) {
        const char *name =
            recipe_expand(arena, *template, "major",
                          arena_printf(arena, "%ld", compiler_major_version(arena, compiler)),
                          "called", path_name(text_before(arena, compiler, " ")));
        name = target_expand(arena, &repos->target, name);
        log_line("compiler", "%s, as the kernel was built with %s", name, compiler);
        strings_add_once(arena, packages, name);
    }
    return 0;
}

/* Where the name does not hold the release, the version must be the headers'. 0 for none. */
static Id find_kernel_package(struct arena *arena, Pool *pool, const char *template,
                              const struct package *headers, const char *release)
{
    const Solvable *of_headers = pool_id2solvable(pool, headers->id);
    const Id name = pool_str2id(pool,
                                recipe_expand(arena, template, "release", release, "kernel",
                                              text_replace(arena, headers->name, "-devel", ""),
                                              "series", kernel_series(arena, release)),
                                0);
    Id found = 0;

    for (Id id = SYSTEMSOLVABLE + 1; name && id < pool->nsolvables; id++) {
        const Solvable *solvable = pool_id2solvable(pool, id);
        if (!solvable->repo || solvable->name != name || solvable->arch != of_headers->arch)
            continue;
        if (solvable->evr == of_headers->evr)
            return id;
        if (strstr(template, "{release}") &&
            (!found || pool_evrcmp(pool, solvable->evr, pool_id2solvable(pool, found)->evr,
                                   EVRCMP_COMPARE) > 0))
            found = id;
    }
    return found;
}

struct packages kernel_image_packages(const struct repos *repos, Pool *pool,
                                      const struct package *headers, const char *release)
{
    struct arena *arena = repos->client->arena;
    struct packages packages = {0};

    list_each (template, &repos->target.os->kernel.image_packages) {
        Id id = 0;
        strings_each (choice, text_split(arena, *template, "|"))
            id = id ?: find_kernel_package(arena, pool, choice, headers, release);
        if (id)
            list_add(arena, &packages, package_of(arena, pool, id));
    }
    return packages;
}

struct module_packages kernel_module_packages(const struct repos *repos, Pool *pool,
                                              const struct package *headers, const char *release)
{
    struct arena *arena = repos->client->arena;
    struct module_packages packages = {0};

    list_each (listed, &repos->target.os->kernel.module_packages) {
        const Id id = find_kernel_package(arena, pool, listed->package, headers, release);
        if (id)
            list_add(arena, &packages,
                     (struct module_package){listed->modules, package_of(arena, pool, id).name});
    }
    return packages;
}
