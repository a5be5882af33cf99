#include "resolve/resolve.h"

/* What a node image takes from elsewhere than its OS's archive: programs, and container images. */

#define UNSIGNED_NOTE ", by the release's hashes, which are not signed and came over HTTPS"

int import_file(struct arena *arena, const struct cache *cache, const char *path, struct blob *blob)
{
    autoclose int fd = TRY(file_open(path));

    return blob_import(arena, cache, fd, path, blob);
}

/* A program or an archive of programs, as the definition has it. */
struct program {
    const char *file; /* the input's name */
    const char *version, *path, *pinned;
    const char *name; /* of an archive's project; NULL for a plain program */
};

DEFINE_LIST(programs, struct program);

static struct programs programs_of(struct arena *arena, const struct definition *definition)
{
    const char *directory = definition->kubernetes.directory;
    struct programs programs = {0};

    strings_each (name, text_split(arena, KUBERNETES_PROGRAMS, " "))
        list_add(arena, &programs,
                 (struct program){name, definition->kubernetes.version,
                                  directory ? path_join(arena, directory, name) : NULL,
                                  value_optional(value_sha256, definition->kubernetes.hashes, name),
                                  NULL});
    list_each (release, &definition->releases)
        list_add(arena, &programs,
                 (struct program){arena_printf(arena, "%s.tar.gz", release->name), release->version,
                                  release->path, release->sha256, release->name});
    return programs;
}

static int check_pin(const struct definition *definition, const struct program *program,
                     const struct blob *blob)
{
    if (program->pinned && !text_equal(program->pinned, blob->sha256))
        return fail(
            STATUS_INPUT,
            "%s has the SHA-256 %s, and %s pins %s\nCheck the download, or correct the pin.",
            blob->name, blob->sha256, definition->path, program->pinned);
    return 0;
}

static int read_published_hash(const struct resolver *resolver, struct place place,
                               const char **ret)
{
    autoindex struct index index = {.place = place, .https_only = true};

    TRY(index_require(&resolver->client, &index));
    if (!text_matches(buffer_text(&index.text), "^[0-9a-f]{64}"))
        return fail(STATUS_INPUT, "%s holds no SHA-256", index.name);
    *ret = arena_strndup(resolver->arena, index.text.data, 64);
    return index_keep(&index);
}

static int download(const struct resolver *resolver, const struct target *target,
                    const struct program *program, struct blob *blob)
{
    struct arena *arena = resolver->arena;
    const struct program_source kubernetes = {NULL, target->os->image.kubernetes, ".sha256"};
    const struct program_source *source = program->name ? NULL : &kubernetes;
    const char *hash = program->pinned;

    list_each (other, &target->os->image.programs)
        source = text_equal(other->name, program->name) ? other : source;
    if (!source)
        return fail(STATUS_TARGET,
                    "the recipe for %s does not say where %s is released\nGive a `path`.",
                    target->os->id, program->name);
    const char *path = recipe_expand(arena, target_expand(arena, target, source->place.path),
                                     "kubernetes", program->version, "program_version",
                                     program->version, "program", program->file);
    list_add(arena, &blob->locations,
             (struct location){.mirror = source->place.mirror, .path = path});
    if (!hash)
        TRY(read_published_hash(resolver,
                                (struct place){source->place.mirror,
                                               arena_printf(arena, "%s%s", path, source->checksum)},
                                &hash));
    return fetch_unsized(arena, resolver->client.fetcher, hash, blob);
}

static int lock_program(const struct resolver *resolver, const struct definition *definition,
                        const struct target *target, const struct program *program,
                        struct lock *lock)
{
    struct lock_input input = {{.name = program->file},
                               INPUT_KUBERNETES,
                               program->name ? FILE_TAR : FILE_PROGRAM,
                               program->name,
                               program->version ?: "local",
                               {0}};

    TRY(program->path ? import_file(resolver->arena, resolver->client.fetcher->cache, program->path,
                                    &input.blob)
                      : download(resolver, target, program, &input.blob));
    TRY(check_pin(definition, program, &input.blob));
    list_add(resolver->arena, &lock->inputs, input);
    log_line(program->name ?: program->file, "%s%s%s", program->path ? "from " : "",
             program->path ?: program->version,
             program->path || program->pinned ? "" : UNSIGNED_NOTE);
    return 0;
}

/* A registry that a recipe has as a mirror can be replaced like any other. */
static int locate(const struct resolver *resolver, const struct defined_image *image,
                  struct registry *registry)
{
    struct arena *arena = resolver->arena;
    const char *own = arena_printf(arena, "https://%s", image->reference.registry);
    const char *url = path_join(arena, own, image->reference.repository);
    const char *obstacle = resolver->client.fetcher->offline ? "--offline is set" : NULL;

    if (text_has_form(image->reference.registry, "(localhost|127\\.0\\.0\\.1)(:[0-9]+)?"))
        url = text_replace(arena, url, "https://", "http://");
    list_each (mirror, &resolver->recipes->mirrors)
        if (!obstacle && text_equal(mirror->url, own))
            obstacle = fetcher_locate(
                arena, resolver->client.fetcher,
                &(struct location){.mirror = mirror->name, .path = image->reference.repository},
                &url);
    if (obstacle || !starts_with(url, "http"))
        return fail(STATUS_TARGET, "cannot pull %s: %s\nSave it with skopeo, and name that .tar.",
                    image->name, obstacle ?: "its mirror is no registry");
    const char *host = strstr(url, "://") + strlen("://"), *slash = strchr(host, '/');
    *registry = (struct registry){
        .arena = arena,
        .net = resolver->client.fetcher->net,
        .reference = {arena_strndup(arena, host, (size_t)(slash - host)), slash + 1, NULL},
        .plain_http = starts_with(url, "http:"),
        .only_pulls = true,
    };
    return 0;
}

/* Sets the input's hash, size and version. `tag` may be a digest. */
static int get_image(const struct resolver *resolver, const struct defined_image *image,
                     const char *tag, const struct arch *arch, struct lock_input *input)
{
    const struct cache *cache = resolver->client.fetcher->cache;
    struct registry registry;

    input->version = "local";
    if (image->path)
        return import_file(resolver->arena, cache, image->path, &input->blob);
    autoclose int fd = TRY(file_temporary());
    TRY(locate(resolver, image, &registry));
    TRY(oci_pull(&registry, &(struct pull){tag, arch, image->name}, fd, &input->version));
    return blob_import(resolver->arena, cache, fd, image->name, &input->blob);
}

static const char *image_file(struct arena *arena, const struct definition *definition,
                              const struct defined_image *image)
{
    return arena_printf(arena, "%td-%.100s" PRELOADED_SUFFIX, image - definition->images.items + 1,
                        image->path ? "local" : oci_tag_from(arena, image->name));
}

/* Or a node would find out, at its first boot. */
static int check_archive(const char *path)
{
    autoclose int fd = TRY(file_open(path));
    autobuffer struct buffer text = {0};

    if (extract_read(FILE_TAR, fd, path, "index.json", &text) > 0 ||
        extract_read(FILE_TAR, fd, path, "manifest.json", &text) > 0)
        return 0;
    return fail(STATUS_INPUT,
                "%s is no archive of a container image\n"
                "Make one with `docker save`, or with `skopeo copy` to docker-archive:.",
                path);
}

static int image_parts_lock(const struct resolver *resolver, const struct definition *definition,
                            const struct target *target, struct lock *lock)
{
    struct arena *arena = resolver->arena;
    const struct programs programs = programs_of(arena, definition);

    list_each (program, &programs)
        TRY(lock_program(resolver, definition, target, program, lock));
    list_each (image, &definition->images) {
        struct lock_input input = {.blob = {.name = image_file(arena, definition, image)},
                                   .role = INPUT_KUBERNETES,
                                   .type = FILE_TAR};
        if (image->path)
            TRY(check_archive(image->path));
        TRY(get_image(resolver, image, image->reference.tag, lock->arch, &input));
        list_add(arena, &lock->inputs, input);
        log_line("preload", "%s, %s", image->path ?: image->name,
                 image->path ? size_text(input.blob.size).text : input.version);
    }
    return 0;
}

static bool is_locked(const struct lock *lock, const struct blob *blob)
{
    return list_any(input, &lock->inputs,
                    text_equal(input->blob.sha256, blob->sha256) &&
                        (!blob->name || text_equal(input->blob.name, blob->name)));
}

static int match_image(const struct resolver *resolver, const struct defined_image *image,
                       const struct lock_input *locked, const struct arch *arch)
{
    struct lock_input input = {0};

    if (!locked)
        return 0;
    const int cached = image->path ? 0
                                   : cache_has(resolver->client.fetcher->cache, locked->blob.sha256,
                                               locked->blob.name);
    if (cached != 0)
        return cached;
    if (!image->path && !text_has_form(locked->version, "sha256:[0-9a-f]{64}"))
        return 0;
    TRY(get_image(resolver, image, locked->version, arch, &input));
    return text_equal(input.blob.sha256, locked->blob.sha256);
}

/* Puts those that no mirror has into the cache. Returns whether they are the lock's. */
static int image_parts_match(const struct resolver *resolver, const struct definition *definition,
                             const struct lock *lock)
{
    struct arena *arena = resolver->arena;
    const struct cache *cache = resolver->client.fetcher->cache;
    const struct programs programs = programs_of(arena, definition);
    bool matches = true;

    list_each (program, &programs) {
        const struct lock_input *locked = inputs_find(&lock->inputs, program->file);
        struct blob local = {.name = program->file};
        if (!locked)
            return 0;
        TRY(check_pin(definition, program, &locked->blob));
        if (program->path)
            TRY(import_file(arena, cache, program->path, &local));
        matches &= !program->path || is_locked(lock, &local);
    }
    list_each (path, &definition->local_packages) {
        struct blob local = {0};
        TRY(import_file(arena, cache, *path, &local));
        matches &= is_locked(lock, &local);
    }
    list_each (image, &definition->images) {
        const int result = TRY(match_image(
            resolver, image, inputs_find(&lock->inputs, image_file(arena, definition, image)),
            lock->arch));
        matches &= result > 0;
    }
    return matches;
}

/* Of all in a definition that bears on the lock. Its files and units are no downloads. */
static const char *request_sha256(struct arena *arena, const struct definition *definition)
{
    const char *version = definition->kubernetes.version;
    const char *text =
        arena_printf(arena, "%s\n%s\n%d %d\n", strings_join(arena, &definition->packages, " "),
                     version ?: "", definition->container_toolkit, definition->secure_boot);

    /* What is on this host goes by its hash, wherever it is. */
    list_each (release, &definition->releases)
        text = arena_printf(arena, "%s%s %s\n", text, release->name, release->version ?: "");
    list_each (image, &definition->images)
        text = arena_printf(arena, "%simage %s %s\n", text, image->path ? "" : image->name,
                            image->path ? "" : image->reference.tag);
    list_each (artifact, &definition->artifacts)
        text = arena_printf(arena, "%sartifact %s\n", text, artifact->sha256);
    if (definition->local_packages.count > 0)
        text = arena_printf(arena, "%s%zu packages\n", text, definition->local_packages.count);
    return text_id(arena, text);
}

/* The recipe's public addresses: this host's mirror may mean nothing to a node. */
static struct strings apt_sources(const struct resolver *resolver, const struct target *target)
{
    struct arena *arena = resolver->arena;
    const struct suite_recipes suites = target_suites(arena, target);
    struct strings lines = {0};

    list_each (suite, &suites)
        list_each (mirror, &resolver->recipes->mirrors)
            if (text_equal(mirror->name, (*suite)->mirror) && !(*suite)->last_resort)
                strings_printf(arena, &lines, "deb %s %s %s", url_redact(arena, mirror->url),
                               target_expand(arena, target, (*suite)->name),
                               strings_join(arena, &(*suite)->components, " "));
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
    strings_merge(resolver->arena, &image->packages, &image->essential.inputs);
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

    if (fits && !definition->base)
        fits = TRY(image_parts_match(resolver, definition, lock));
    if (!fits)
        return fail(
            STATUS_USAGE,
            "%s contradicts the lock: its base, packages, programs, images or switches are not "
            "the lock's\n"
            "Drop --lock, and a new one is written.",
            definition->path);
    return 0;
}
