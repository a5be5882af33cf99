#include "resolve/steps.h"

#include "archive/runfile.h"

enum {
    NEAREST_DRIVERS = 6
};

static bool is_better(const struct driver_release *a, const struct driver_release *b, bool branch)
{
    if (branch && a->data_center != b->data_center)
        return a->data_center;
    return version_compare(a->version, b->version) > 0;
}

bool driver_is_alias(const char *wanted)
{
    return word_in(wanted, "lts production latest");
}

bool driver_matches(const struct recipes *recipes, const char *wanted, const char *version)
{
    const struct driver_branch *branch = lifecycle_branch(&recipes->lifecycle, version);

    return version_has_prefix(version, wanted) || text_equal(wanted, "latest") ||
           (driver_is_alias(wanted) && branch && text_equal(branch->type, wanted));
}

bool driver_input_matches(struct arena *arena, const struct recipes *recipes, const char *wanted,
                          const struct lock_input *input)
{
    const char *edition = edition_in(arena, wanted);

    return driver_matches(recipes, edition ? text_before(arena, wanted, "-") : wanted,
                          input->version) &&
           (!edition || text_equal(edition, edition_in(arena, input->blob.name)));
}

const char *release_name(struct arena *arena, const struct driver_release *release)
{
    return release->edition ? arena_printf(arena, "%s-%s", release->version, release->edition)
                            : release->version;
}

int driver_choose(struct arena *arena, const struct recipes *recipes, const char *wanted,
                  const struct arch *arch, const struct driver_release **ret)
{
    const char *edition = edition_in(arena, wanted),
               *number = edition ? text_before(arena, wanted, "-") : wanted;
    const struct driver_releases *releases = edition ? &recipes->guests : &recipes->drivers;
    const struct driver_release *best = NULL;
    struct strings versions = {0};

    list_each (release, releases) {
        if (release->arch != arch)
            continue;
        if (text_equal(release_name(arena, release), wanted)) {
            *ret = release;
            return 0;
        }
        list_add(arena, &versions, release_name(arena, release));
        if (driver_matches(recipes, number, release->version) &&
            text_equal(release->edition, edition) &&
            (!best || is_better(release, best, !strchr(wanted, '.'))))
            best = release;
    }
    if (!best) {
        versions = versions_nearest(arena, &versions, wanted, NEAREST_DRIVERS);
        return fail(STATUS_TARGET,
                    "the catalog has no driver %s for %s\nThe nearest: %s.\n"
                    "`nvbuild list drivers` shows all, and with --refresh learns of new ones; "
                    "--runfile FILE builds any other.\n"
                    "--driver also takes lts, production and latest.",
                    wanted, arch->name, strings_join(arena, &versions, ", "));
    }
    *ret = best;
    return 0;
}

static void add_archive(struct arena *arena, struct blob *blob,
                        const struct driver_archive *archive)
{
    struct location location = {archive->place.mirror, archive->place.path, blob->name,
                                archive->sha256, archive->size};

    list_add(arena, &blob->locations, location);
}

static void add_snapshot(struct arena *arena, struct blob *blob, struct driver_archive archive)
{
    if (!archive.snapshot.mirror)
        return;
    archive.place.mirror = archive.snapshot.mirror;
    archive.place.path = path_join(arena, archive.snapshot.path, archive.place.path);
    add_archive(arena, blob, &archive);
}

static void add_tree(struct arena *arena, struct blob *blob, const struct driver_tree *tree,
                     const struct driver_release *release)
{
    const char *path = recipe_expand(arena, tree->place.path, "version", release->version, "arch",
                                     release->arch->name, "file", blob->name);

    list_add(arena, &blob->locations,
             (struct location){.mirror = tree->place.mirror, .path = path});
}

static struct lock_input bare_input(struct arena *arena, const struct driver_release *release)
{
    const char *name = arena_printf(arena, "NVIDIA-Linux-%s-%s.run", release->arch->name,
                                    release_name(arena, release));

    return (struct lock_input){
        .blob = {.name = name, .sha256 = release->sha256, .size = release->size},
        .role = INPUT_DRIVER,
        .type = FILE_RUNFILE,
        .version = release->version,
    };
}

struct lock_input driver_input(struct arena *arena, const struct recipes *recipes,
                               const struct driver_release *release)
{
    struct lock_input input = bare_input(arena, release);

    if (release->edition) {
        add_tree(arena, &input.blob, &(struct driver_tree){.place = release->place}, release);
        return input;
    }
    list_each (archive, &release->archives)
        add_archive(arena, &input.blob, archive);
    list_each (tree, &recipes->trees)
        if (text_equal(tree->name, release->tree))
            add_tree(arena, &input.blob, tree, release);
    list_each (tree, &recipes->trees)
        if (!text_equal(tree->name, release->tree))
            add_tree(arena, &input.blob, tree, release);
    list_each (archive, &release->archives)
        add_snapshot(arena, &input.blob, *archive);
    return input;
}

int driver_learn_hash(const struct resolver *resolver, struct blob *blob)
{
    struct runfile runfile;

    log_note("no hash is published for %s; downloading it over HTTPS to lock one", blob->name);
    TRY(fetch_unhashed(resolver->arena, resolver->client.fetcher, blob));
    autoclose int fd =
        TRY(cache_open_blob(resolver->client.fetcher->cache, blob->sha256, blob->name));
    /* A portal's page must not get into a lock. */
    return runfile_open(resolver->arena, fd,
                        arena_printf(resolver->arena, "the download of %s", blob->name), &runfile);
}

int driver_import(const struct resolver *resolver, const char *path, const struct arch *arch,
                  struct lock_input *ret)
{
    struct arena *arena = resolver->arena;
    autoclose int fd = TRY(file_open(path));
    struct runfile runfile;
    struct blob blob;

    TRY(runfile_open(arena, fd, path, &runfile));
    if (runfile.arch != arch)
        return fail(STATUS_TARGET,
                    "%s is for %s, and the target is %s\n"
                    "Use NVIDIA's %s runfile, or pass --arch %s.",
                    path, runfile.arch->name, arch->name, arch->name, runfile.arch->name);
    TRY(blob_import(arena, resolver->client.fetcher->cache, fd, path, &blob));
    const struct driver_release local = {.version = runfile.version,
                                         .edition = runfile.edition,
                                         .arch = arch,
                                         .sha256 = blob.sha256,
                                         .size = blob.size};
    *ret = bare_input(arena, &local);
    const struct driver_releases *releases =
        local.edition ? &resolver->recipes->guests : &resolver->recipes->drivers;
    list_each (release, releases) {
        if (release->arch != arch ||
            !text_equal(release_name(arena, release), release_name(arena, &local)))
            continue;
        if (text_equal(release->sha256, local.sha256))
            ret->blob.locations = driver_input(arena, resolver->recipes, release).blob.locations;
        else if (release->sha256)
            log_note("%s is not the catalog's runfile for %s; a rebuild from the lock needs this "
                     "file again",
                     path, local.version);
    }
    return 0;
}
