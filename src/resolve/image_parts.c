#include "resolve/image_parts.h"

#include "base/log.h"
#include "base/pattern.h"
#include "distro/index.h"
#include "oci/pull.h"
#include "resolve/target.h"

#define UNSIGNED_NOTE ", by the release's hashes, which are not signed and came over HTTPS"

static int import_open_file(struct arena *arena, const struct cache *cache, int fd,
                            const char *name, struct blob *blob)
{
    struct hash hash;

    TRY(cache_import(cache, fd, name, &hash, &blob->size));
    blob->sha256 = arena_strdup(arena, hash.hex);
    return 0;
}

int import_file(struct arena *arena, const struct cache *cache, const char *path, struct blob *blob)
{
    autoclose int fd = file_open(path);

    TRY(fd);
    return import_open_file(arena, cache, fd, path, blob);
}

/* A program or an archive of programs, as the definition has it. */
struct program {
    const char *file; /* the input's name */
    const char *version, *path, *pinned;
    const char *name; /* of an archive's project; NULL for a plain program */
};

struct programs {
    LIST(struct program) list;
};

static struct programs programs_of(struct arena *arena, const struct definition *definition)
{
    const struct strings names = text_split(arena, KUBERNETES_PROGRAMS, " ");
    const char *directory = definition->kubernetes.directory;
    struct programs programs = {0};

    list_each (name, &names)
        list_add(arena, &programs.list,
                 (struct program){
                     *name, definition->kubernetes.version,
                     directory ? path_join(arena, directory, *name) : NULL,
                     value_optional(value_sha256, definition->kubernetes.hashes, *name), NULL});
    list_each (release, &definition->releases)
        list_add(arena, &programs.list,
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
                               program->version ? program->version : "local",
                               {0}};

    TRY(program->path ? import_file(resolver->arena, resolver->client.fetcher->cache, program->path,
                                    &input.blob)
                      : download(resolver, target, program, &input.blob));
    TRY(check_pin(definition, program, &input.blob));
    list_add(resolver->arena, &lock->inputs, input);
    log_line(program->name ? program->name : program->file, "%s%s%s", program->path ? "from " : "",
             program->path ? program->path : program->version,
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
                    image->name, obstacle ? obstacle : "its mirror is no registry");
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
    autoclose int fd = file_temporary();
    TRY(fd);
    TRY(locate(resolver, image, &registry));
    TRY(oci_pull(&registry, &(struct pull){tag, arch, image->name}, fd, &input->version));
    return import_open_file(resolver->arena, cache, fd, image->name, &input->blob);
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
    autoclose int fd = file_open(path);
    autobuffer struct buffer text = {0};

    TRY(fd);
    if (extract_read(FILE_TAR, fd, path, "index.json", &text) > 0 ||
        (lseek(fd, 0, SEEK_SET) == 0 &&
         extract_read(FILE_TAR, fd, path, "manifest.json", &text) > 0))
        return 0;
    return fail(STATUS_INPUT,
                "%s is no archive of a container image\n"
                "Make one with `docker save`, or with `skopeo copy` to docker-archive:.",
                path);
}

int image_parts_lock(const struct resolver *resolver, const struct definition *definition,
                     const struct target *target, struct lock *lock)
{
    struct arena *arena = resolver->arena;
    const struct programs programs = programs_of(arena, definition);

    list_each (program, &programs.list)
        TRY(lock_program(resolver, definition, target, program, lock));
    list_each (image, &definition->images) {
        struct lock_input input = {.blob = {.name = image_file(arena, definition, image)},
                                   .role = INPUT_KUBERNETES,
                                   .type = FILE_TAR};
        if (image->path)
            TRY(check_archive(image->path));
        TRY(get_image(resolver, image, image->reference.tag, lock->arch, &input));
        list_add(arena, &lock->inputs, input);
        log_line("preload", "%s, %s", image->path ? image->path : image->name,
                 image->path ? size_text(input.blob.size).text : input.version);
    }
    return 0;
}

static bool is_locked(const struct lock *lock, const struct blob *blob)
{
    list_each (input, &lock->inputs)
        if (text_equal(input->blob.sha256, blob->sha256) &&
            (!blob->name || text_equal(input->blob.name, blob->name)))
            return true;
    return false;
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

int image_parts_match(const struct resolver *resolver, const struct definition *definition,
                      const struct lock *lock)
{
    struct arena *arena = resolver->arena;
    const struct cache *cache = resolver->client.fetcher->cache;
    const struct programs programs = programs_of(arena, definition);
    bool matches = true;

    list_each (program, &programs.list) {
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
        const int result = match_image(
            resolver, image, inputs_find(&lock->inputs, image_file(arena, definition, image)),
            lock->arch);
        TRY(result);
        matches &= result > 0;
    }
    return matches;
}
