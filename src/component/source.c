/* Finding a component: in the driver catalog, or in NVIDIA's redist index for the driver. */
#include "artifact/payload.h"
#include "recipe/recipes.h"

static const char *nvidia_arch(const struct arch *arch)
{
    return text_equal(arch->name, "aarch64") ? "sbsa" : arch->name;
}

static int read_text(struct arena *arena, const struct fetcher *fetcher, const char *mirror,
                     const char *path, struct buffer *ret)
{
    struct blob blob = {.name = path_name(path)};

    list_add(arena, &blob.locations, (struct location){.mirror = mirror, .path = path});
    TRY(fetch_unhashed(arena, fetcher, &blob));
    return file_read(cache_path(arena, fetcher->cache, "sha256", blob.sha256), DOCUMENT_SIZE_LIMIT,
                     ret);
}

static const char *expand(struct arena *arena, const struct component_release *release,
                          const struct arch *arch, const char *path)
{
    return recipe_expand(arena, path, "version", release->version, "arch", arch->name,
                         "debian_arch", arch->alias, "nvidia_arch", nvidia_arch(arch));
}

static int read_checksum(struct arena *arena, const struct fetcher *fetcher, const char *mirror,
                         const char *path, const char *name, const char **ret)
{
    autobuffer struct buffer text = {0};

    TRY(read_text(arena, fetcher, mirror, path, &text));
    strings_each (line, text_split(arena, buffer_text(&text), "\n")) {
        const struct strings words = text_split(arena, line, " *");
        if (words.count == 2 && text_equal(path_name(words.items[1]), name) &&
            text_has_form(words.items[0], "[0-9a-f]{64}")) {
            *ret = words.items[0];
            return 0;
        }
    }
    return fail(STATUS_INPUT, "%s has no SHA-256 for %s", path_name(path), name);
}

static int lock_release(struct arena *arena, const struct component *component,
                        const struct component_release *release, const struct fetcher *fetcher,
                        struct lock *lock)
{
    const char *mirror = release->place.mirror,
               *path = expand(arena, release, lock->arch, release->place.path);
    struct lock_input input = {.blob = {.name = path_name(path)},
                               .role = component->name,
                               .type = ends_with(path, ".rpm") ? FILE_RPM : FILE_TAR,
                               .version = release->version};
    const char *hash =
        release->hashes ? value_optional(value_text, release->hashes, lock->arch->name) : NULL;

    if (release->checksums)
        TRY(read_checksum(arena, fetcher, mirror,
                          expand(arena, release, lock->arch, release->checksums), input.blob.name,
                          &hash));
    if (!hash && release->hashes)
        return fail(STATUS_TARGET,
                    "the driver catalog has no %s %s for %s\nDrop it from --with, or add it to the "
                    "catalog with --recipes.",
                    component->title, release->version, lock->arch->name);
    list_add(arena, &input.blob.locations, (struct location){.mirror = mirror, .path = path});
    TRY(hash ? fetch_unsized(arena, fetcher, hash, &input.blob)
             : fetch_unhashed(arena, fetcher, &input.blob));
    list_add(arena, &lock->inputs, input);
    const char *voucher = "the driver catalog's hash";
    if (release->checksums)
        voucher = "the release's hashes, which are not signed and came over HTTPS";
    else if (!hash)
        voucher = "its download over HTTPS, as the catalog has no hash for it";
    log_line(component->label, "%s, by %s", input.blob.name, voucher);
    return 0;
}

/* A release can be listed before each of its files is there. */
static int lock_newest(struct arena *arena, const struct component *component,
                       const struct component_release *pinned, const struct fetcher *fetcher,
                       struct lock *lock)
{
    if (pinned->newest) {
        const struct component_release newest = {
            .version = pinned->newest, .place = pinned->place, .checksums = pinned->checksums};
        int result = lock_release(arena, component, &newest, fetcher, lock);
        if (result != -STATUS_TARGET)
            return result;
        log_warning("%s, so the %s stays at %s", error_summary(arena), component->title,
                    pinned->version);
    }
    return lock_release(arena, component, pinned, fetcher, lock);
}

static int lock_redist(struct arena *arena, const struct component *component,
                       const struct recipes *recipes, const struct fetcher *fetcher,
                       struct lock *lock)
{
    const char *platform = arena_printf(arena, "linux-%s", nvidia_arch(lock->arch));
    struct lock_input input = {.role = component->name, .type = FILE_TAR};
    const char *name = arena_printf(arena, "redistrib_%s.json", lock->driver_version);
    autobuffer struct buffer text = {0};
    const struct value *index;
    int result = read_text(arena, fetcher, recipes->redist_mirror, name, &text);
    const struct mirror *mirror = mirrors_find(fetcher->mirrors, recipes->redist_mirror);
    if (result == -STATUS_TARGET && mirror && mirror->url)
        error_set("NVIDIA publishes no %s for driver %s\n"
                  "Only data-center releases have one; `nvbuild list drivers` marks them.\n%s",
                  component->title, lock->driver_version, error_text());
    TRY(result);
    TRY(value_parse_json(arena, name, text.data, text.size, &index));
    const struct value *entry = value_map(index, component->redist);
    const struct value *archive = value_get(entry, platform);
    input.version = value_optional(value_text, entry, "version");
    if (!archive || !text_equal(input.version, lock->driver_version))
        return fail(STATUS_TARGET,
                    "NVIDIA's index for driver %s has %s %s%s for %s\n"
                    "It must be of the driver's version; choose another data-center release.",
                    lock->driver_version, archive ? "the" : "no", component->title,
                    archive && input.version ? arena_printf(arena, " %s", input.version) : "",
                    platform);
    const char *path = value_path(archive, "relative_path");
    input.blob.name = path_name(path);
    input.blob.sha256 = value_sha256(archive, "sha256");
    input.blob.size = value_number(archive, "size");
    TRY(value_status(index));
    list_add(arena, &input.blob.locations,
             (struct location){.mirror = recipes->redist_mirror, .path = path});
    list_add(arena, &lock->inputs, input);
    log_line(component->label, "%s, by NVIDIA's index, which is not signed and came over HTTPS",
             input.blob.name);
    return 0;
}

int component_lock(struct arena *arena, const struct component *component,
                   const struct recipes *recipes, const struct fetcher *fetcher, struct lock *lock)
{
    list_each (release, &recipes->components)
        if (text_equal(release->name, component->name) &&
            version_in_ranges(lock->driver_version, &release->drivers))
            return lock_newest(arena, component, release, fetcher, lock);
    if (!component->redist)
        return fail(STATUS_TARGET,
                    "the driver catalog has no %s for driver %s\nDrop it from --with, or add it to "
                    "the catalog with --recipes.",
                    component->title, lock->driver_version);
    return lock_redist(arena, component, recipes, fetcher, lock);
}

/* A component's files: from an archive with one top directory, an rpm, or a deb in an archive. */

/* Adds the files that the recipe names. Returns where its program is, or NULL. */
static const char *gather(struct arena *arena, const struct component *component,
                          const char *directory, const struct tree_entries *entries, bool has_top,
                          struct payload *payload)
{
    const char *program = NULL;

    list_each (found, entries) {
        const char *below = has_top ? after_prefix(strchrnul(found->path, '/'), "/") : found->path;
        list_each (files, &component->files) {
            const char *rest =
                below && S_ISREG(found->info.st_mode) ? after_prefix(below, files->from) : NULL;
            if (!rest)
                continue;
            const struct payload_entry entry = {
                .role = files->role,
                .name = arena_printf(arena, "%s%s", files->to, rest),
                .mode = found->info.st_mode & 0755,
                .source = path_join(arena, directory, found->path),
                .component = component->name,
            };
            if (text_equal(entry.name, component->program))
                program = entry.source;
            list_add(arena, &payload->entries, entry);
        }
    }
    return program;
}

/* Unpacks into a directory below the payload's root, and lists it. */
static int extract(struct arena *arena, enum file_type type, int fd, const char *name, int root_fd,
                   const char *directory, struct tree_entries *ret)
{
    autoclose int directory_fd = TRY(tree_make_directories(root_fd, directory));

    TRY(extract_package(type, fd, name, directory_fd, NULL));
    return tree_scan(arena, directory_fd, ret);
}

static int unpack(struct arena *arena, const struct cache *cache, const struct lock_input *input,
                  const char *version, struct payload *payload)
{
    const struct component *component = component_find(input->role);
    const struct blob *blob = &input->blob;
    const char *directory = component->label, *package = NULL;
    autoclose int fd = TRY(cache_open_blob(cache, blob->sha256, blob->name));
    automapping struct mapping program = {0};
    struct tree_entries entries;

    TRY(extract(arena, input->type, fd, blob->name, payload->root_fd, directory, &entries));
    if (component->package) {
        list_each (entry, &entries)
            if (S_ISREG(entry->info.st_mode) &&
                starts_with(path_name(entry->path), component->package) &&
                ends_with(entry->path, ".deb"))
                package = entry->path;
        if (!package)
            return fail(STATUS_INPUT, "%s holds no %s*.deb", blob->name, component->package);
        autoclose int package_fd =
            TRY(tree_open_file(payload->root_fd, path_join(arena, directory, package), O_RDONLY));
        directory = arena_printf(arena, "%s-package", directory);
        TRY(extract(arena, FILE_DEB, package_fd, package, payload->root_fd, directory, &entries));
    }
    const char *path =
        gather(arena, component, directory, &entries, input->type == FILE_TAR && !package, payload);
    if (!path)
        return fail(STATUS_INPUT, "%s holds no program %s", blob->name, component->program);
    if (!text_equal(input->version, version))
        return 0;
    TRY(tree_map(payload->root_fd, path, &program));
    /* The program itself, as an archive's name has been seen to lie. */
    if (!memmem(program.data, program.size, version, strlen(version)))
        return fail(STATUS_INPUT,
                    "the %s in %s is not of version %s\n"
                    "With any other, CUDA cannot start.",
                    component->title, blob->name, version);
    return 0;
}

int components_unpack(struct arena *arena, const struct cache *cache, const struct lock *lock,
                      struct payload *payload)
{
    list_each (component, all_components()) {
        const bool has_program =
            list_any(entry, &payload->entries,
                     entry->role == ROLE_TOOL && text_equal(entry->name, component->program));
        if (!component->edition || has_program == lock_has_component(lock, component))
            continue;
        if (!has_program)
            return fail(
                STATUS_INPUT,
                "%s has no %s, so it is no vGPU guest driver\nCheck the file, and its name.",
                lock_driver(lock)->blob.name, component->program);
        log_warning("the runfile has %s, but no node will start it; for that, let the file's name "
                    "end in -%s.run",
                    component->program, component->edition);
    }
    list_each (input, &lock->inputs)
        if (component_find(input->role))
            TRY(unpack(arena, cache, input, lock->driver_version, payload));
    return 0;
}
