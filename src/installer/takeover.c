#include "installer/takeover.h"

/* Not beside the libraries, where ldconfig would find them. */
#define DIVERTED_DIRECTORY "usr/lib/nvbuild-diverted"
#define DIVERTER "nvbuild"
#define SET_ASIDE ".before-nvbuild"

/* The names of a driver's packages, and of those among them that are the user's own software. */
#define DRIVER_FAMILY "nvidia|^cuda-drivers|^libcuda(1|debugger1)|^libnv(cuvid|optix)"
#define NOT_THE_DRIVER                                                                             \
    "container|docker|nvidia-cuda-(dev|gdb|sam|tool)|profiler|dcgm|nvidia-(fs|gds)|-dev(el)?(:|$)"

/* A runfile may also bring libglvnd and the OpenCL loader, which other programs use. */
#define NVIDIAS_OWN "nvidia|NVIDIA|/lib(cuda|nv)|/_?nv[a-z_]*\\.(dll|bin)$"

static bool uses_dpkg(const struct sysroot *root)
{
    return root_has(root, DPKG_STATUS_PATH);
}

static int run(const struct sysroot *root, struct strings argv, const struct strings *more,
               const char **ret_output)
{
    struct arena *arena = root->arena;

    TRY(program_require(arena, argv.items[0], argv.items[0], &argv.items[0]));
    list_append(arena, &argv, more);
    return process_expect_of(
        arena, (struct process){.argv = argv.items, .prepare = use_system_umask}, ret_output);
}

/* Each is "Purg NAME [VERSION]" or "Remv NAME [VERSION]", in every language. */
static int dpkg_dependents(const struct sysroot *root, struct strings *packages)
{
    struct arena *arena = root->arena;
    const struct owned_files files = dpkg_driver_files(arena, root->fd);
    const char *output;

    /* Debian's links to the libraries are this one's. */
    if (root_has(root, "var/lib/dpkg/info/nvidia-alternative.list"))
        strings_add_once(arena, packages, "nvidia-alternative");
    /* A package of another architecture needs its whole name. */
    list_each (file, &files)
        if (strings_contain(packages, text_before(arena, file->package, ":")))
            strings_add_once(arena, packages, file->package);
    TRY(run(root,
            strings_of(arena, "apt-get", "--simulate", "-oDir::Etc::SourceList=/dev/null",
                       "-oDir::Etc::SourceParts=/dev/null", "-oDir::Cache::pkgcache=",
                       "-oDir::Cache::srcpkgcache=", "-oAPT::Get::AutomaticRemove=false", "purge"),
            packages, &output));
    *packages = (struct strings){0};
    strings_each (line, text_split(arena, output, "\n"))
        if (starts_with(line, "Purg ") || starts_with(line, "Remv "))
            strings_add_once(arena, packages, text_split(arena, line, " ").items[1]);
    return 0;
}

static int rpm_dependents(const struct sysroot *root, struct strings *packages)
{
    struct arena *arena = root->arena;

    while (run(root,
               strings_of(arena, "env", "LC_ALL=C", "rpm", "--erase", "--test", "--allmatches"),
               packages, NULL) < 0) {
        const size_t before = packages->count;
        strings_each (line, text_split(arena, error_text(), "\n")) {
            const char *user = strstr(line, " is needed by (installed) ");
            if (user)
                strings_add_once(arena, packages, strrchr(user, ' ') + 1);
        }
        if (packages->count == before)
            return -STATUS_OTHER;
    }
    return 0;
}

static int plan_packages(struct takeover *takeover, const struct other_driver *other)
{
    const struct sysroot *root = takeover->root;
    struct arena *arena = root->arena;

    if (!root->is_live)
        return fail(STATUS_TARGET,
                    "only the package manager of %s can remove its packages, and nothing of a root "
                    "that does not run is executed\n%s there, with chroot, and install again.",
                    root->path, other->cure);
    list_append(arena, &takeover->packages, &other->packages);
    TRY((uses_dpkg(root) ? dpkg_dependents : rpm_dependents)(root, &takeover->packages));
    const struct strings users = strings_select(
        arena, name, &takeover->packages,
        !text_matches(*name, DRIVER_FAMILY) || text_matches(*name, NOT_THE_DRIVER), *name);
    if (users.count > 0)
        return fail(STATUS_TARGET,
                    "these packages depend on the distribution's driver, and would go with it: %s\n"
                    "Install nvbuild's packages instead, which provide what they need, or remove "
                    "them first. Nothing was changed.",
                    strings_join(arena, &users, " "));
    return 0;
}

static const char *fate_of(const struct takeover *takeover, const struct other_driver *other)
{
    struct arena *arena = takeover->root->arena;

    switch (other->kind) {
    case OTHER_PACKAGES:
        return arena_printf(arena, "these packages go: %s",
                            strings_join(arena, &takeover->packages, " "));
    case OTHER_RUNFILE:
        return "NVIDIA's files of it go, and any libglvnd or OpenCL loader that it brought stays";
    case OTHER_DKMS:
        return "its modules go, and DKMS builds it no more";
    default:
        return "those files go";
    }
}

int takeover_plan(struct sysroot *root, const char *version, struct takeover_options options,
                  struct takeover *ret)
{
    struct arena *arena = root->arena;
    const char *loaded = sysroot_loaded_driver(root);

    *ret = (struct takeover){.root = root};
    root->report.others =
        other_drivers_find(arena, root->fd, options.is_in_package ? NULL : root->path);
    list_each (other, &root->report.others) {
        if (other->cure)
            list_add(arena, &ret->others, *other);
        if (other->cure || !options.is_in_package)
            log_line("found", "%s", other->summary);
        if (!other->cure && !options.is_in_package)
            log_note("that driver is left alone; before the reboot, give this node the label "
                     "nvidia.com/gpu.deploy.driver=false");
    }
    /* What no conflict has removed is not for a package's script to remove. */
    if (options.is_in_package && list_any(other, &ret->others, other->kind == OTHER_PACKAGES))
        ret->others.count = 0;
    if (ret->others.count == 0)
        return 0;
    const struct other_driver *first = &ret->others.items[0];
    if (!options.replaces)
        return fail(
            STATUS_TARGET,
            "%s has another NVIDIA driver\n%s, and install again. Or pass --replace to take "
            "over; with --dry-run, that only says what would go.",
            root->path, first->cure);
    list_each (other, &ret->others) {
        if (other->kind == OTHER_PACKAGES)
            TRY(plan_packages(ret, other));
        if (other->kind == OTHER_RUNFILE && other->paths.count == 0)
            return fail(STATUS_TARGET,
                        "/" RUNFILE_LOG " does not say which files NVIDIA's installer has put into "
                        "%s\nOnly root can read it. If it is lost, run `nvidia-uninstall`.",
                        root->path);
        list_append(arena, &root->ceded, &other->paths);
    }
    if (loaded && !text_equal(loaded, version) && !options.force &&
        list_any(other, &ret->others, !other->version || text_equal(other->version, loaded)))
        return fail(STATUS_TARGET,
                    "driver %s is loaded, and no new job could use it once its libraries are gone\n"
                    "Take over with a build of %s, and update after that. Or drain the node, pass "
                    "--force, and reboot. Nothing was changed.",
                    loaded, loaded);
    root->cedes_links = true;
    list_each (other, &ret->others)
        log_line("replace", "%s", fate_of(ret, other));
    root->report.removed_packages = ret->packages;
    return 0;
}

/* dpkg's file has three lines for each: the path, where it goes, and who asked. */
static struct strings own_diversions(const struct sysroot *root)
{
    const struct strings lines =
        text_split(root->arena, root_text(root, "var/lib/dpkg/diversions"), "\n");
    struct strings paths = {0};

    for (size_t i = 0; i + 2 < lines.count; i += 3)
        if (text_equal(lines.items[i + 2], DIVERTER))
            list_add(root->arena, &paths, lines.items[i]);
    return paths;
}

static const char *diverted_path(const struct sysroot *root, const char *listed)
{
    return path_join(root->arena, DIVERTED_DIRECTORY,
                     text_replace(root->arena, listed + 1, "/", "_"));
}

/* We move the files ourselves, as dpkg-divert would leave a moment with none. */
static int divert(const struct sysroot *root, const char *action, const char *listed)
{
    struct arena *arena = root->arena;
    const struct strings path = strings_of(arena, listed);

    return run(root,
               strings_of(arena, "dpkg-divert", "--quiet", "--admindir",
                          path_join(arena, root->path, "var/lib/dpkg"), "--package", DIVERTER,
                          "--no-rename", "--divert",
                          path_join(arena, "", diverted_path(root, listed)), action),
               &path, NULL);
}

static int copy_entry(const struct sysroot *root, const char *from, const char *to)
{
    autoclose int fd = tree_open(root->fd, from, O_PATH | O_NOFOLLOW);
    const struct root_file file = {
        .path = to, .target = root_link(root, from), .mode = fd_mode(fd) & 07777};

    if (fd < 0)
        return 0;
    return file.target ? sysroot_put(root, &file, NULL)
                       : sysroot_put_shared(root, &file, root->fd, from);
}

/* A package such as the firmware's stays when its driver goes, until an autoremove takes it. */
static int divert_shared_paths(struct sysroot *root, const struct store *store)
{
    const struct owned_files files = dpkg_driver_files(root->arena, root->fd);
    const struct strings diverted = own_diversions(root);

    list_each (file, &files) {
        if (!list_any(part, &store->parts, manifest_find_file(&(*part)->files, file->path)))
            continue;
        list_add(root->arena, &root->ceded, file->path);
        if (root->is_dry_run || strings_contain(&diverted, file->listed))
            continue;
        TRY(tree_ensure_directory(root->fd, DIVERTED_DIRECTORY));
        TRY(copy_entry(root, file->path, diverted_path(root, file->listed)));
        TRY(divert(root, "--add", file->listed));
        log_line("divert", "%s of the package %s, whose removal now leaves ours", file->listed,
                 file->package);
    }
    return 0;
}

int takeover_undo(const struct sysroot *root)
{
    strings_each (listed, own_diversions(root)) {
        TRY(copy_entry(root, diverted_path(root, listed), listed + 1));
        TRY(divert(root, "--remove", listed));
        TRY(sysroot_remove(root, diverted_path(root, listed), false));
    }
    return sysroot_remove(root, DIVERTED_DIRECTORY, true);
}

/* A removed package masks its unit, until it is purged. Ours has the same name. */
static int unmask_units(const struct sysroot *root, const struct store *store)
{
    static const char marks[] = "var/lib/systemd/deb-systemd-helper-masked";
    struct arena *arena = root->arena;

    strings_each (name, root_list(root, marks)) {
        const char *mask = path_join(arena, "etc/systemd/system", name);
        if (!text_equal(root_link(root, mask), "/dev/null") ||
            !list_any(part, &store->parts,
                      manifest_find_file(&(*part)->files,
                                         path_join(arena, "usr/lib/systemd/system", name))))
            continue;
        TRY(sysroot_remove(root, mask, false));
        TRY(sysroot_remove(root, path_join(arena, marks, name), false));
    }
    return 0;
}

/* Debian's driver takes some of its links away only in a trigger, after our script has run. */
static void cede_alternatives(struct sysroot *root, const struct store *store)
{
    list_each (driver, &store->drivers) {
        list_each (file, &(*driver)->part->files) {
            const char *target = file->role == ROLE_LIBRARY ? root_link(root, file->path) : NULL;
            if (target && text_matches(target, "^/etc/alternatives/(glx|nvidia)--"))
                list_add(root->arena, &root->ceded, file->path);
        }
    }
}

int takeover_begin(const struct takeover *takeover, const struct store *store)
{
    struct sysroot *root = takeover->root;
    struct arena *arena = root->arena;

    if (takeover->packages.count > 0 && !root->is_dry_run)
        TRY(run(root,
                uses_dpkg(root)
                    ? strings_of(arena, "env", "DEBIAN_FRONTEND=noninteractive", "dpkg", "--purge")
                    : strings_of(arena, "rpm", "--erase", "--allmatches"),
                &takeover->packages, NULL));
    TRY(unmask_units(root, store));
    cede_alternatives(root, store);
    return divert_shared_paths(root, store);
}

static int remove_file(struct sysroot *root, const struct store *store, const char *path)
{
    if (store->current && manifest_find_file(&store->current->part->files, path))
        return 0;
    if (TRY(sysroot_remove(root, path, false)))
        strings_add_once(root->arena, &root->report.removed, path);
    for (path = path_parent(root->arena, path); !root->is_dry_run &&
                                                text_matches(path, NVIDIAS_OWN) &&
                                                sysroot_remove(root, path, true) > 0;)
        path = path_parent(root->arena, path);
    return 0;
}

/* The source may hold the user's own changes, so it stays. */
static int set_aside(struct sysroot *root, const char *path)
{
    if (!root->is_dry_run)
        TRY(copy_entry(root, path, arena_printf(root->arena, "%s" SET_ASIDE, path)));
    if (TRY(sysroot_remove(root, path, false)))
        strings_add_once(root->arena, &root->report.removed, path);
    return 0;
}

static int remove_driver(struct sysroot *root, const struct store *store,
                         const struct other_driver *other)
{
    struct arena *arena = root->arena;

    list_each (path, &other->paths) {
        const char *below = after_prefix(*path, "usr/lib/modules/");
        if (below)
            strings_add_once(arena, &root->record.kernels, text_before(arena, below, "/"));
        if (text_matches(*path, NVIDIAS_OWN))
            TRY(remove_file(root, store, *path));
    }
    if (other->kind == OTHER_RUNFILE) {
        /* The installer does not list itself. */
        TRY(remove_file(root, store, "usr/bin/nvidia-uninstall"));
        TRY(remove_file(root, store, "usr/bin/nvidia-installer"));
        return set_aside(root, RUNFILE_LOG);
    }
    if (other->kind != OTHER_DKMS)
        return 0;
    autoclose int fd =
        tree_open(root->fd, path_parent(arena, other->dkms_tree), O_PATH | O_DIRECTORY);
    if (fd >= 0 && !root->is_dry_run && !tree_remove(fd, path_name(other->dkms_tree)))
        return fail(STATUS_OTHER, "cannot remove %s: %m", other->dkms_tree);
    return set_aside(root, path_join(arena, other->source, "dkms.conf"));
}

int takeover_finish(const struct takeover *takeover, const struct store *store)
{
    list_each (other, &takeover->others)
        if (other->kind != OTHER_PACKAGES)
            TRY(remove_driver(takeover->root, store, other));
    return 0;
}
