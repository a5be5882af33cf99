/* nvbuild list */
#include "base/version.h"
#include "cli/context.h"
#include "resolve/source.h"

static int list_systems(const struct invocation *invocation, const struct recipes *recipes,
                        json_t *rows)
{
    struct arena *arena = invocation->arena;

    list_each (os, &recipes->systems) {
        struct strings flavors = {0};
        list_each (flavor, &os->kernel.flavors)
            list_add(arena, &flavors, flavor->name);
        list_each (release, &os->releases) {
            const char *codename = release->codename ? release->codename : "";
            json_array_append_new(rows, json_pack("{ss ss ss so so}", "id", os->id, "version",
                                                  release->version, "codename", codename,
                                                  "architectures", json_texts(&os->architectures),
                                                  "kernel_flavors", json_texts(&flavors)));
            if (!invocation->json)
                printf("%-16s %-10s %-16s %s\n",
                       arena_printf(arena, "%s:%s", os->id, release->version), codename,
                       strings_join(arena, &os->architectures, ","),
                       strings_join(arena, &flavors, ","));
        }
    }
    return 0;
}

static int compare_drivers(const void *a, const void *b)
{
    return version_compare(((const struct driver_release *)a)->version,
                           ((const struct driver_release *)b)->version);
}

static int list_drivers(const struct invocation *invocation, json_t *rows)
{
    autocontext struct context context = CONTEXT_INIT;
    struct recipes *recipes = &context.recipes;
    int opened = context_open(invocation, &context);
    const struct request request = context.request;

    /* The built-in catalog needs no cache. */
    if (opened < 0 && (context.cache.lock_fd >= 0 || !context.resolver.recipes ||
                       setting_flag(invocation->settings, OPT_REFRESH)))
        return opened;
    list_sort(&recipes->drivers, compare_drivers);
    list_each (driver, &recipes->drivers) {
        if (driver->arch != (request.arch ? request.arch : arch_host()) ||
            (request.driver && !version_has_prefix(driver->version, request.driver)))
            continue;
        bool has_open = version_compare(driver->version, recipes->open_since) >= 0;
        json_array_append_new(rows,
                              json_pack("{ss ss sb sb ss?}", "version", driver->version, "arch",
                                        driver->arch->name, "data_center", driver->data_center,
                                        "open_modules", has_open, "sha256", driver->sha256));
        if (!invocation->json)
            printf("%-12s %-8s %-12s %s%s\n", driver->version, driver->arch->name,
                   driver->data_center ? "data-center" : "other",
                   has_open ? "open,proprietary" : "proprietary",
                   driver->sha256 ? "" : " (no published hash)");
    }
    return 0;
}

static bool is_asked_for(const struct request *request, const struct kernel_offer *offer)
{
    if (request->kernel_flavor && !kernel_has_flavor(offer, request->kernel_flavor))
        return false;
    list_each (wanted, &request->kernels)
        if (kernel_matches(*wanted, offer->release, offer->version))
            return true;
    return request->kernels.count == 0;
}

static int list_kernels_of(const struct invocation *invocation, const struct context *context,
                           const struct target *target, json_t *rows)
{
    autosource struct source source = {0};

    TRY(kernel_check_flavor(invocation->arena, target, context->request.kernel_flavor));
    TRY(source_open(&source, &context->resolver, target));
    list_each (offer, &source.offers.list) {
        if (!is_asked_for(&context->request, offer))
            continue;
        const char *os = arena_printf(invocation->arena, "%s:%s", target->os->id,
                                      offer->os_version ? offer->os_version : target->version);
        json_array_append_new(rows,
                              json_pack("{ss ss ss ss ss ss}", "os", os, "arch", target->arch->name,
                                        "release", offer->release, "version", offer->version,
                                        "flavor", offer->flavor, "origin", offer->origin));
        if (!invocation->json)
            printf("%-12s %-32s %-10s %-8s %s\n", os, offer->release, offer->version, offer->flavor,
                   offer->origin);
    }
    return 0;
}

static int list_kernels(const struct invocation *invocation, json_t *rows)
{
    autocontext struct context context = CONTEXT_INIT;
    struct target target;

    TRY(context_open(invocation, &context));
    TRY(target_choose(&context.resolver,
                      &(struct request){.os = context.request.os, .arch = context.request.arch},
                      &target));
    /* Every release of that OS that --os allows. */
    list_each (release, &target.os->releases) {
        struct target each;
        if (target_of(invocation->arena, context.request.os, target.os, release, target.arch,
                      &each))
            TRY(list_kernels_of(invocation, &context, &each, rows));
    }
    return 0;
}

static int run_list(const struct invocation *invocation)
{
    autojson json_t *rows = json_array();
    struct recipes recipes;

    if (text_equal(invocation->operand, "os")) {
        TRY(recipes_load(invocation->arena, &invocation->settings->values[OPT_RECIPES], &recipes));
        TRY(list_systems(invocation, &recipes, rows));
    } else {
        TRY(text_equal(invocation->operand, "kernels") ? list_kernels(invocation, rows)
                                                       : list_drivers(invocation, rows));
    }
    json_object_set(invocation->result, invocation->operand, rows);
    return 0;
}

const struct command list_command = {
    .name = "list",
    .operand = "os|kernels|drivers",
    .summary = "Show what can be built",
    .options = "os arch kernel kernel-flavor driver refresh " SOURCE_OPTIONS,
    .run = run_list,
};
