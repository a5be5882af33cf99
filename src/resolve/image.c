#include "resolve/image.h"

#include "base/log.h"
#include "distro/repos.h"
#include "resolve/image_parts.h"
#include "resolve/target.h"

/* Of all in a definition that bears on the lock. Its files and units are no downloads. */
static const char *request_sha256(struct arena *arena, const struct definition *definition)
{
    const char *version = definition->kubernetes.version;
    const char *text = arena_printf(
        arena, "%s\n%s\n%d %d\n", strings_join(arena, &definition->packages, " "),
        version ? version : "", definition->container_toolkit, definition->secure_boot);

    /* What is on this host goes by its hash, wherever it is. */
    list_each (release, &definition->releases)
        text = arena_printf(arena, "%s%s %s\n", text, release->name,
                            release->version ? release->version : "");
    list_each (image, &definition->images)
        text = arena_printf(arena, "%simage %s %s\n", text, image->path ? "" : image->name,
                            image->path ? "" : image->reference.tag);
    if (definition->local_packages.count > 0)
        text = arena_printf(arena, "%s%zu packages\n", text, definition->local_packages.count);
    return arena_strdup(arena, sha256_of(text, strlen(text)).hex);
}

/* The recipe's public addresses: this host's mirror may mean nothing to a node. */
static struct strings apt_sources(const struct resolver *resolver, const struct target *target)
{
    struct arena *arena = resolver->arena;
    const struct suite_recipes suites = target_suites(arena, target);
    struct strings lines = {0};

    list_each (suite, &suites.list)
        list_each (mirror, &resolver->recipes->mirrors)
            if (text_equal(mirror->name, (*suite)->mirror) && !(*suite)->last_resort)
                list_add(arena, &lines,
                         arena_printf(arena, "deb %s %s %s", url_redact(arena, mirror->url),
                                      target_expand(arena, target, (*suite)->name),
                                      strings_join(arena, &(*suite)->components, " ")));
    return lines;
}

static int lock_root(struct repos *repos, const struct root_recipe *recipe, struct lock *lock,
                     struct root_plan *plan)
{
    *plan = (struct root_plan){.arch = lock->arch, .skeleton = recipe->skeleton};
    return repos->distro->lock_packages(repos, recipe, true, INPUT_IMAGE, lock, &plan->inputs);
}

static int lock_local_package(struct repos *repos, const char *path, struct root_recipe *recipe,
                              struct lock *lock)
{
    struct arena *arena = repos->client->arena;
    struct lock_input input = {.role = INPUT_IMAGE, .type = FILE_DEB};

    TRY(repos->distro->offer_file(repos, path, &input.package, &input.version));
    input.blob.name = arena_printf(arena, "%s.local.deb", input.package);
    if (inputs_find(&lock->inputs, input.blob.name))
        return fail(STATUS_INPUT, "`packages` has two files of %s\nKeep one.", input.package);
    TRY(import_file(arena, repos->client->fetcher->cache, path, &input.blob));
    strings_add_once(arena, &recipe->packages, input.package);
    list_add(arena, &lock->inputs, input);
    list_add(arena, &lock->image.packages, input.blob.name);
    return 0;
}

static int lock_system(struct repos *repos, const struct definition *definition, struct lock *lock)
{
    struct arena *arena = repos->client->arena;
    const struct image_recipe *image = &repos->target.os->image;
    const struct lock_kernel *kernel = lock->kernels.items;
    /* A kernel that has left the archive is locked already, and is not there to be solved for. */
    const bool is_current =
        kernel_find(&repos->target, &repos->offers, kernel->release, NULL) != NULL;
    struct root_recipe recipe = root_recipe_with(arena, &image->essential, &image->packages);

    if (kernel->image_inputs.count == 0)
        return fail(
            STATUS_TARGET,
            "the archive has headers for %s, and no bootable kernel\nChoose another kernel.",
            kernel->release);
    recipe = root_recipe_with(arena, &recipe, &definition->packages);
    list_each (path, &definition->local_packages)
        TRY(lock_local_package(repos, *path, &recipe, lock));
    if (definition->container_toolkit)
        recipe = root_recipe_with(arena, &recipe, &image->toolkit.packages);
    list_each (name, &kernel->image_inputs) {
        list_add(arena, &lock->image.packages, *name);
        if (is_current)
            strings_add_once(arena, &recipe.packages, inputs_find(&lock->inputs, *name)->package);
    }
    return repos->distro->lock_packages(repos, &recipe, true, INPUT_IMAGE, lock,
                                        &lock->image.packages);
}

static int choose_target(const struct resolver *resolver, const struct definition *definition,
                         const struct lock *lock, struct target *ret)
{
    const struct request request = {
        .os = arena_printf(resolver->arena, "%s:%s", lock->os_id, lock->os_version),
        .arch = lock->arch};

    TRY(target_choose(resolver, &request, ret));
    const struct image_recipe *image = &ret->os->image;
    if (!strings_contain(&image->releases, lock->os_version))
        return fail(
            STATUS_TARGET,
            "there is no recipe for a node image of %s\n"
            "Use debian:13 or ubuntu:24.04, or start from that system's own image with `base`.",
            request.os);
    if (lock->kernels.count != 1)
        return fail(STATUS_USAGE, "an image has one kernel, and this asks for %zu",
                    lock->kernels.count);
    if (definition->container_toolkit && lock_component_running(lock, "nvidia-ctk"))
        return fail(STATUS_USAGE,
                    "`container_toolkit` and `with` both bring NVIDIA's toolkit\nKeep one.");
    if (definition->container_toolkit &&
        !(image->toolkit.directory.mirror && image->toolkit.key.mirror))
        return fail(STATUS_TARGET, "the recipe for %s has no container_toolkit", request.os);
    ret->extra = definition->container_toolkit ? &image->toolkit : NULL;
    return 0;
}

int resolve_image(const struct resolver *resolver, const struct definition *definition,
                  const char *base_sha256, struct lock *lock)
{
    autorepos struct repos repos = {0};
    struct lock_image *image = &lock->image;
    struct target target;

    *image = (struct lock_image){.request_sha256 = request_sha256(resolver->arena, definition),
                                 .base_name = definition->base ? path_name(definition->base) : NULL,
                                 .base_sha256 = base_sha256,
                                 .secure_boot = definition->secure_boot};
    if (definition->base)
        return 0;
    TRY(choose_target(resolver, definition, lock, &target));
    TRY(repos_open(&repos, &resolver->client, &target));
    TRY(lock_root(&repos, &target.os->image.essential, lock, &image->essential));
    TRY(lock_root(&repos, &target.os->image.tools, lock, &image->tools));
    TRY(lock_system(&repos, definition, lock));
    /* The whole system's choice among alternatives need not be the same. */
    list_each (name, &image->essential.inputs)
        strings_add_once(resolver->arena, &image->packages, *name);
    image->apt_sources = apt_sources(resolver, &target);
    log_line("system", "%zu packages", image->packages.count);
    return image_parts_lock(resolver, definition, &target, lock);
}

int resolve_image_from_lock(const struct resolver *resolver, const struct definition *definition,
                            const char *base_sha256, const struct lock *lock)
{
    bool fits =
        text_equal(lock->image.request_sha256, request_sha256(resolver->arena, definition)) &&
        text_equal(lock->image.base_sha256, base_sha256);

    if (fits && !definition->base) {
        const int matches = image_parts_match(resolver, definition, lock);
        TRY(matches);
        fits = matches > 0;
    }
    if (!fits)
        return fail(
            STATUS_USAGE,
            "%s contradicts the lock: its base, packages, programs, images or switches are not "
            "the lock's\n"
            "Drop --lock, and a new one is written.",
            definition->path);
    return 0;
}
