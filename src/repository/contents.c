/* A repository's list of its packages, and what follows from it. */
#include "recipe/recipes.h"
#include "repository/repository.h"

#define FORMAT "nvbuild-repository"

enum {
    CONTENTS_VERSION = 1
};

struct repository repository_of(struct arena *arena, const char *directory, const struct lock *lock,
                                const struct format *format)
{
    const char *system = arena_printf(arena, "%s%s", lock->os_id, lock->os_version);

    return (struct repository){.arena = arena,
                               .system = system,
                               .path = path_join(arena, directory, system),
                               .indexer = format->indexer};
}

static json_t *package_json(const struct listed_package *package)
{
    const struct identity *identity = &package->identity;

    return json_pack("{ss ss ss ss ss ss ss ss ss* ss* ss* ss* so sb sb}", "name", package->name,
                     "version", package->version, "revision", package->revision, "arch",
                     package->arch->name, "part", part_names[package->kind], "file", package->file,
                     "sha256", package->sha256, "driver", package->driver, "kernel",
                     package->kernel, "signer", identity->signer, "build_id", identity->build_id,
                     "aspects", identity->aspects, "needs", json_texts(&package->needs), "retired",
                     package->is_retired, "indexed", package->is_indexed);
}

const char *repository_render(const struct repository *repository)
{
    autojson json_t *json = must_allocate(
        json_pack("{ss si ss ss* so so}", "format", FORMAT, "version", CONTENTS_VERSION, "system",
                  repository->system, "url", repository->url, "packages",
                  json_map(package, &repository->packages, package_json(package)), "metadata",
                  json_map(file, &repository->metadata,
                           json_pack("{ss ss}", "path", file->path, "sha256", file->sha256))));

    return json_render(repository->arena, json);
}

static struct listed_package package_from_value(const struct value *value)
{
    return (struct listed_package){
        .name = value_word(value, "name"),
        .version = value_word(value, "version"),
        .revision = value_word(value, "revision"),
        .file = value_word(value, "file"),
        .sha256 = value_sha256(value, "sha256"),
        .arch = arch_find(value_choice(value, "arch", "x86_64 aarch64")),
        .kind = (enum part_kind)value_enum(value, "part", part_names),
        .driver = value_version(value, "driver"),
        .kernel = value_optional(value_word, value, "kernel"),
        .identity = {.build_id = value_optional(value_sha256, value, "build_id"),
                     .aspects = value_optional(value_text, value, "aspects"),
                     .signer = value_optional(value_sha256, value, "signer")},
        .needs = value_strings(value, "needs"),
        .is_retired = value_flag(value, "retired"),
        .is_indexed = value_flag(value, "indexed"),
    };
}

static int parse(struct repository *repository, const char *name, const char *text)
{
    struct arena *arena = repository->arena;
    /* No line of JSON starts with a dash, so signing leaves each as it is. */
    const char *start = strchrnul(text, '{'), *end = strstr(start, "\n-") ?: strchr(start, '\0');
    const struct value *root;

    TRY(value_parse_json(arena, name, start, (size_t)(end - start), &root));
    value_check_format(root, FORMAT, CONTENTS_VERSION);
    value_choice(root, "system", repository->system);
    repository->url = value_optional(value_text, root, "url");
    value_each (package, value_list(root, "packages"))
        list_add(arena, &repository->packages, package_from_value(package));
    value_each (file, value_list(root, "metadata"))
        list_add(arena, &repository->metadata,
                 (struct metadata_file){value_path(file, "path"), value_sha256(file, "sha256")});
    return value_status(root);
}

static bool is_intact(const struct repository *repository, const char *directory, const char *name,
                      const char *sha256)
{
    const char *path =
        arena_printf(repository->arena, "%s/%s/%s", repository->path, directory, name);
    autoclose int fd = file_open(path);
    struct hash found;

    return fd >= 0 && sha256_of_file(fd, path, &found) == 0 && text_equal(found.hex, sha256);
}

int repository_read(struct repository *repository, const struct gpg_key *key, const char *scratch)
{
    struct arena *arena = repository->arena;
    const char *directory = path_join(arena, repository->path, repository->indexer->directory);
    const char *path = path_join(arena, directory, CONTENTS_NAME);
    autobuffer struct buffer message = {0};
    autobuffer struct buffer checked = {0};

    if (access(directory, F_OK) < 0 && errno == ENOENT)
        return 0;
    if (access(path, F_OK) < 0 && errno == ENOENT)
        return fail(
            STATUS_INPUT,
            "%s has no " CONTENTS_NAME ", so nvbuild does not know what it offers\n"
            "Restore that file, or move the directory away and publish every package again.",
            directory);
    TRY(file_read(path, DOCUMENT_SIZE_LIMIT, &message));
    if (key)
        TRY(gpg_check(arena, key, scratch, path, &message, &checked));
    TRY(parse(repository, path, buffer_text(key ? &checked : &message)));
    list_each (package, &repository->packages)
        package->is_intact = !package->is_retired && is_intact(repository, PACKAGES_DIRECTORY,
                                                               package->file, package->sha256);
    repository->has_whole_metadata =
        !list_any(file, &repository->metadata,
                  !is_intact(repository, repository->indexer->directory, file->path, file->sha256));
    return interrupt_check();
}

static bool is_of(const struct listed_package *package, const char *name, const struct arch *arch)
{
    return package->arch == arch && text_equal(package->name, name);
}

/* A metapackage names all that it needs, also through others. */
bool repository_can_serve(const struct repository *repository, const struct listed_package *package)
{
    list_each (name, &package->needs)
        if (!list_any(other, &repository->packages,
                      other->is_intact && !other->is_retired && is_of(other, *name, package->arch)))
            return false;
    return package->is_intact && !package->is_retired;
}

int listed_compare(const struct listed_package *a, const struct listed_package *b)
{
    return version_compare(a->version, b->version) ?: version_compare(a->revision, b->revision);
}

const struct listed_package *repository_latest(const struct repository *repository,
                                               const char *name, const struct arch *arch,
                                               const char *version)
{
    const struct listed_package *latest = NULL;

    list_each (package, &repository->packages)
        if (is_of(package, name, arch) && (!version || text_equal(package->version, version)) &&
            (!latest || listed_compare(package, latest) > 0))
            latest = package;
    return latest;
}

static size_t later_builds(const struct repository *repository,
                           const struct listed_package *package)
{
    return list_count(other, &repository->packages,
                      !other->is_retired && is_of(other, package->name, package->arch) &&
                          listed_compare(other, package) > 0);
}

static size_t later_releases(const struct repository *repository,
                             const struct listed_package *release)
{
    autoarena struct arena arena = {0};
    const char *branch = branch_name(&arena, release->driver);
    struct strings drivers = {0};

    list_each (other, &repository->packages)
        if (!other->is_retired && version_has_prefix(other->driver, branch) &&
            version_compare(other->driver, release->driver) > 0 &&
            is_of(other, text_replace(&arena, release->name, release->driver, other->driver),
                  release->arch))
            strings_add_once(&arena, &drivers, other->driver);
    return drivers.count;
}

static bool is_needed(const struct repository *repository, const struct listed_package *package,
                      bool by_retired)
{
    return list_any(other, &repository->packages,
                    other->is_retired == by_retired && other->arch == package->arch &&
                        strings_contain(&other->needs, package->name) &&
                        (package->kind != PART_RELEASE || listed_compare(other, package) == 0));
}

void repository_retire(struct repository *repository, size_t count)
{
    list_each (package, &repository->packages)
        if (package->kind == PART_META && !package->is_retired)
            package->is_retired = later_builds(repository, package) >= count;
    /* A node that has gone back follows its release, and no longer its branch. */
    list_each (package, &repository->packages)
        if (package->kind == PART_RELEASE && !package->is_retired &&
            !is_needed(repository, package, false))
            package->is_retired = later_builds(repository, package) >= count ||
                                  later_releases(repository, package) >= count;
    /* A part whose metapackage is yet to come stays. */
    list_each (package, &repository->packages)
        if (!package->identity.build_id && is_needed(repository, package, true))
            package->is_retired |= !is_needed(repository, package, false);
}
