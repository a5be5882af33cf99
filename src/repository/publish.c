#include "repository/repository.h"
#include "verify/verify.h"

/* In a system's directory. It has one name, so that the next run removes what a killed one left. */
#define STAGE_NAME ".nvbuild-new"

struct arrival {
    const char *path;
    int fd; /* the private copy that has passed verify */
    struct listed_package package;
    struct repository *repository;
    bool is_new;
};

struct publication {
    struct arena *arena;
    const struct repository_options *options;
    struct repository_report *report;
    struct gpg_key key;
    X509 *trusted;
    mode_t umask;
    int lock_fd;
    LIST(struct arrival) arrivals;
    LIST(struct repository *) repositories;
};

static const char *stage_of(const struct repository *repository)
{
    return path_join(repository->arena, repository->path, STAGE_NAME);
}

static void publication_release(struct publication *run)
{
    list_each (arrival, &run->arrivals)
        close_fd(&arrival->fd);
    list_each (repository, &run->repositories) {
        if (run->lock_fd >= 0 && tree_remove(AT_FDCWD, stage_of(*repository)))
            rmdir((*repository)->path);
    }
    close_fd(&run->lock_fd);
    X509_free(run->trusted);
    umask(run->umask);
}

static void note_path(const struct publication *run, struct strings *paths,
                      const struct repository *repository, const struct listed_package *package)
{
    strings_printf(run->report->arena, paths, "%s/" PACKAGES_DIRECTORY "/%s", repository->path,
                   package->file);
}

static int describe(struct arena *arena, const struct artifact *artifact,
                    struct listed_package *ret)
{
    const struct manifest *manifest = &artifact->manifest;
    automapping struct mapping der = {0};

    if (!manifest->format->indexer || !artifact_is_file(artifact))
        return fail(STATUS_USAGE,
                    "%s is no package for apt or dnf\nBuild with --format deb or rpm. `nvbuild "
                    "push` puts the other formats into a registry.",
                    artifact->name);
    TRY(package_check_ids(manifest, artifact->name));
    TRY(artifact_map_metadata(artifact, CERTIFICATE_NAME, &der));
    autocertificate X509 *certificate = der.size > 0 ? certificate_parse(der.data, der.size) : NULL;
    struct native_package own =
        native_package_of(arena, manifest, certificate ? certificate_start(certificate) : 0);
    /* One build may be resolved twice, and each version must have a file of its own. */
    own.file_revision = own.revision;
    *ret = (struct listed_package){
        .name = own.name,
        .version = own.version,
        .revision = own.revision,
        .file = arena_printf(arena, "%s%s", manifest->format->package_file(arena, &own),
                             manifest->format->suffix),
        .arch = own.arch,
        .kind = own.part.kind,
        .driver = manifest->lock.driver_version,
        .kernel = own.part.kernel,
        .identity = {.signer = own.signer},
    };
    if (own.release_name) {
        ret->identity = manifest_identity(manifest);
        ret->needs = strings_of(arena, own.driver_name, own.agent_name, own.modules_name,
                                own.part.kind == PART_META ? own.release_name : NULL);
    }
    return text_is_word(ret->file)
               ? 0
               : fail(STATUS_INPUT, "%s has a name that no repository takes", artifact->name);
}

static int open_arrival(struct publication *run, const char *path)
{
    struct arena *arena = run->arena;
    autoartifact struct artifact artifact = ARTIFACT_INIT;
    struct arrival arrival = {.path = path};

    TRY(verify_open(arena, path, run->trusted, &artifact));
    TRY(describe(arena, &artifact, &arrival.package));
    lock_warn_of_sharing(&artifact.manifest.lock);
    const struct repository own = repository_of(arena, run->options->directory,
                                                &artifact.manifest.lock, artifact.manifest.format);
    arrival.repository = list_lookup(
        known, &run->repositories,
        text_equal((*known)->system, own.system) && (*known)->indexer == own.indexer, *known);
    if (!arrival.repository) {
        arrival.repository = arena_copy(arena, own);
        list_add(arena, &run->repositories, arrival.repository);
    }
    arrival.fd = take_fd(&artifact.file_fd);
    list_add(arena, &run->arrivals, arrival);
    return 0;
}

static int refuse_other_signer(const struct arrival *arrival)
{
    const struct listed_package *own = &arrival->package;
    const struct listed_package *latest =
        repository_latest(arrival->repository, own->name, own->arch, NULL);
    const char *signer = latest ? latest->identity.signer : NULL;

    if (!signer || text_equal(signer, own->identity.signer))
        return 0;
    return fail(STATUS_INPUT,
                "in %s, %s is signed by the certificate %.16s, and %s by %.16s\nCheck --key. To "
                "change keys, set signer= on the nodes, and pass --force. Nothing was published.",
                arrival->repository->path, own->name, signer, arrival->path,
                own->identity.signer ?: "none");
}

/* The same build, whenever it was resolved. Only a revision that the user has raised counts. */
static bool is_same_build(const struct listed_package *a, const struct listed_package *b)
{
    return text_equal(a->identity.build_id, b->identity.build_id) &&
           text_equal(a->identity.signer, b->identity.signer) &&
           strtoll(a->revision, NULL, 10) == strtoll(b->revision, NULL, 10);
}

/* Adds it to the list in memory, unless that has it. */
static int admit(struct publication *run, struct arrival *arrival)
{
    struct repository *repository = arrival->repository;
    struct listed_package *own = &arrival->package;
    const struct listed_package *latest =
        repository_latest(repository, own->name, own->arch, own->version);
    const bool is_metapackage = own->identity.build_id;

    if (latest && is_same_build(latest, own) &&
        (latest->is_intact || (latest->is_retired && is_metapackage))) {
        if (!latest->is_retired)
            note_path(run, &run->report->present, repository, latest);
        return 0;
    }
    const struct listed_package *same =
        list_find(other, &repository->packages, text_equal(other->file, own->file));
    if (same && same->is_intact) {
        note_path(run, &run->report->present, repository, same);
        return 0;
    }
    if (latest && !is_same_build(latest, own) && listed_compare(latest, own) > 0 &&
        !list_any(other, &run->arrivals, text_equal(other->package.file, latest->file)))
        return fail(
            STATUS_USAGE,
            "no node would take %s, as %s has the later build %s\n"
            "To put it first, build it with --package-revision %lld. Nothing was published.",
            arrival->path, repository->path, latest->revision,
            strtoll(latest->revision, NULL, 10) + 1);
    own->is_intact = arrival->is_new = true;
    list_keep(other, &repository->packages, !text_equal(other->file, own->file));
    list_add(run->arena, &repository->packages, *own);
    return 0;
}

static int refuse_incomplete(const struct arrival *arrival)
{
    const struct listed_package *own = &arrival->package;

    list_each (name, &own->needs)
        if (!list_any(other, &arrival->repository->packages,
                      other->is_intact && other->arch == own->arch &&
                          text_equal(other->name, *name)))
            return fail(STATUS_USAGE,
                        "%s depends on %s, which is neither given nor in %s\n"
                        "Name all the packages of a build. Nothing was published.",
                        arrival->path, *name, arrival->repository->path);
    return 0;
}

/* Decides all, and changes nothing. */
static int plan(struct publication *run)
{
    list_each (repository, &run->repositories) {
        const char *stage = stage_of(*repository);
        tree_remove(AT_FDCWD, stage);
        pending_sweep((*repository)->path);
        TRY(make_directories(stage, 0755));
        TRY(repository_read(*repository, run->options->force ? NULL : &run->key, stage));
    }
    list_each (arrival, &run->arrivals)
        if (!run->options->force)
            TRY(refuse_other_signer(arrival));
    list_each (arrival, &run->arrivals)
        TRY(admit(run, arrival));
    list_each (arrival, &run->arrivals)
        if (arrival->is_new)
            TRY(refuse_incomplete(arrival));
    return 0;
}

/* No metadata names it yet, or what has its name is damaged. */
static int put_package(struct publication *run, const struct arrival *arrival)
{
    struct arena *arena = run->arena;
    struct repository *repository = arrival->repository;
    struct listed_package *package =
        list_find(own, &repository->packages, text_equal(own->file, arrival->package.file));
    const char *name = package->file, *staged = path_join(arena, stage_of(repository), name);
    autoclose int stage_fd = TRY(tree_open_root(stage_of(repository)));
    struct hash hash;

    TRY(tree_write_file(stage_fd, name, arrival->fd, 0644));
    if (repository->indexer->sign_package)
        TRY(repository->indexer->sign_package(arena, &run->key, staged));
    autoclose int fd = TRY(file_open(staged));
    TRY(sha256_of_file(fd, staged, &hash));
    package->sha256 = arena_strdup(arena, hash.hex);
    if (package->is_retired)
        return unlinkat(stage_fd, name, 0) < 0 ? fail(STATUS_OTHER, "cannot remove %s: %m", staged)
                                               : 0;
    autoclose int system_fd = TRY(tree_open_root(repository->path));
    autoclose int packages_fd = TRY(tree_make_directories(system_fd, PACKAGES_DIRECTORY));
    if (renameat(stage_fd, name, packages_fd, name) < 0)
        return fail(STATUS_OTHER, "cannot move %s into place: %m", staged);
    note_path(run, &run->report->added, repository, package);
    return 0;
}

/* Lists the new metadata. The earlier one's files stay once more, for nodes that are reading it. */
static int list_metadata(struct repository *repository, int system_fd, int new_fd)
{
    struct arena *arena = repository->arena;
    const struct repository before = *repository;
    struct tree_entries entries;

    TRY(tree_scan(arena, new_fd, &entries));
    memset(&repository->metadata, 0, sizeof(repository->metadata));
    list_each (entry, &entries) {
        automapping struct mapping content = {0};
        if (!S_ISREG(entry->info.st_mode))
            continue;
        TRY(tree_map(new_fd, entry->path, &content));
        list_add(arena, &repository->metadata,
                 (struct metadata_file){
                     entry->path, arena_strdup(arena, sha256_of(content.data, content.size).hex)});
    }
    list_each (file, &before.metadata) {
        autoclose int fd = tree_open_file(
            system_fd, path_join(arena, repository->indexer->directory, file->path), O_RDONLY);
        if (fd >= 0 && !tree_has(new_fd, file->path))
            TRY(tree_write_file(new_fd, file->path, fd, 0644));
    }
    return 0;
}

static int replace_metadata(const struct publication *run, struct repository *repository)
{
    struct arena *arena = run->arena;
    const char *name = repository->indexer->directory, *stage = stage_of(repository);
    autoclose int system_fd = TRY(tree_open_root(repository->path));
    autoclose int stage_fd = TRY(tree_open_root(stage));
    autoclose int links_fd = TRY(tree_make_directories(stage_fd, PACKAGES_DIRECTORY));

    list_each (package, &repository->packages)
        if (package->is_indexed &&
            symlinkat(path_join(arena, "../../" PACKAGES_DIRECTORY, package->file), links_fd,
                      package->file) < 0)
            return fail(STATUS_OTHER, "cannot create a link in %s: %m", stage);
    TRY(repository->indexer->write_metadata(repository, &run->key, stage));
    autoclose int new_fd = TRY(tree_make_directories(stage_fd, name));
    TRY(list_metadata(repository, system_fd, new_fd));
    TRY(tree_write_text(stage_fd, "contents", repository_render(repository)));
    TRY(gpg_sign(arena, &run->key, "--clearsign", path_join(arena, stage, "contents"),
                 arena_printf(arena, "%s/%s/" CONTENTS_NAME, stage, name)));
    if (syncfs(stage_fd) < 0 ||
        renameat2(stage_fd, name, system_fd, name,
                  tree_has(system_fd, name) ? RENAME_EXCHANGE : 0) < 0 ||
        fsync(system_fd) < 0)
        return fail(STATUS_OTHER, "cannot replace %s/%s: %m%s", repository->path, name,
                    errno == EINVAL ? "\nIts file system cannot exchange two directories, as NFS "
                                      "cannot. Publish to a local one, and copy that."
                                    : "");
    return 0;
}

static int write_subscription(const struct publication *run, const struct repository *repository)
{
    struct arena *arena = run->arena;
    autofree char *absolute = realpath(repository->path, NULL);
    const char *url =
        repository->url
            ? path_join(arena, without_suffix(arena, repository->url, "/"), repository->system)
            : arena_printf(arena, "file://%s",
                           text_replace(arena, url_escape(arena, absolute ?: ""), "%2F", "/"));
    struct strings paths = {0};

    TRY(repository->indexer->write_subscription(repository, &run->key, url, &paths));
    list_each (path, &paths)
        list_add(run->report->arena, &run->report->subscription,
                 arena_strdup(run->report->arena, *path));
    if (!repository->url)
        log_note("nodes are told to read %s; pass --url once to give them another address", url);
    return 0;
}

static int update(struct publication *run, struct repository *repository)
{
    const struct repository_options *options = run->options;
    bool has_changed = !repository->has_whole_metadata || options->force ||
                       (options->url && !text_equal(options->url, repository->url));
    autoclose int system_fd = TRY(tree_open_root(repository->path));

    repository->url = options->url ?: repository->url;
    list_keep(package, &repository->packages,
              !package->is_retired || package->identity.build_id ||
                  tree_has(system_fd, path_join(run->arena, PACKAGES_DIRECTORY, package->file)));
    if (options->keep > 0)
        repository_retire(repository, (size_t)options->keep);
    list_each (arrival, &run->arrivals) {
        if (arrival->repository != repository || !arrival->is_new)
            continue;
        TRY(put_package(run, arrival));
        has_changed = true;
    }
    list_each (package, &repository->packages) {
        const bool can_serve = repository_can_serve(repository, package);
        has_changed |= can_serve != package->is_indexed;
        package->is_indexed = can_serve;
        if (!package->is_intact && !package->is_retired)
            log_warning("%s is missing or damaged, and is not offered until it is published again",
                        package->file);
    }
    TRY(write_subscription(run, repository));
    if (has_changed)
        TRY(replace_metadata(run, repository));
    autoclose int packages_fd = tree_open(system_fd, PACKAGES_DIRECTORY, O_PATH | O_DIRECTORY);
    list_each (package, &repository->packages)
        if (package->is_retired && unlinkat(packages_fd, package->file, 0) == 0)
            note_path(run, &run->report->removed, repository, package);
    log_line("publish", "%s offers %zu packages%s", repository->path,
             list_count(package, &repository->packages, package->is_indexed),
             has_changed ? "" : ", as before");
    return 0;
}

static int check_options(struct arena *arena, const struct repository_options *options,
                         struct gpg_key *ret)
{
    struct stat info;

    if (stat(options->directory, &info) == 0 && !S_ISDIR(info.st_mode))
        return fail(STATUS_USAGE, "%s is no directory\nName the repository's after the packages.",
                    options->directory);
    if (options->url && !text_has_form(options->url, "(https?|file)://[!%-~]+"))
        return fail(STATUS_USAGE, "--url: expected an http://, https:// or file:// address\n"
                                  "Percent-encode any space, quote, #, $ or non-ASCII character.");
    if (options->url && text_matches(options->url, "^[a-z]+://[^/]*@"))
        return fail(STATUS_USAGE, "--url has credentials, and all can read the files that name it\n"
                                  "Give those to apt or dnf on the nodes.");
    if (!options->gpg_key)
        return fail(STATUS_USAGE, "a repository is signed with an OpenPGP key\nName one of gpg's "
                                  "with --gpg-key ID.");
    return gpg_key_find(arena, options->gpg_key, ret);
}

int repository_check_options(struct arena *arena, const struct repository_options *options)
{
    return check_options(arena, options, &(struct gpg_key){0});
}

int repository_publish(struct arena *arena, const struct repository_options *options,
                       const struct strings *paths, struct repository_report *report)
{
    /* A web server must be able to read all of it. */
    scoped(publication_release) struct publication run = {
        .arena = arena, .options = options, .report = report, .umask = umask(022), .lock_fd = -1};

    TRY(check_options(arena, options, &run.key));
    TRY(certificate_load(options->certificate, &run.trusted));
    list_each (path, paths)
        TRY(open_arrival(&run, *path));
    report->has_begun = true;
    TRY(make_directories(options->directory, 0755));
    autoclose int fd = TRY(tree_open_root(options->directory));
    TRY(file_lock(fd, LOCK_EX, options->directory));
    run.lock_fd = take_fd(&fd);
    TRY(plan(&run));
    list_each (repository, &run.repositories)
        TRY(update(&run, *repository));
    return 0;
}
