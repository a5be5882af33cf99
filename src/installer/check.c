/* Whether an artifact fits a root file system. */
#include "installer/plan.h"

#include <sys/statvfs.h>

#include "installer/switch.h"

/* Returns 1 if the versions are the same. An extension may be staged for another. */
static int check_system(const struct sysroot *root, const struct plan *plan)
{
    const char *release = os_release_of(root->arena, root->fd);
    const char *id = os_release_value(root->arena, release, "ID");
    const char *version = os_release_value(root->arena, release, "VERSION_ID");

    if (!id)
        return fail(STATUS_TARGET,
                    "%s is not a root file system: it has no os-release file\nGive --root the "
                    "directory that holds the system's etc and usr.",
                    root->path);
    if (text_equal(id, plan->os_id) && !text_equal(version, plan->os_version) &&
        plan->is_extension) {
        log_warning("%s holds %s:%s; the extension is staged, and merges only once that is %s:%s",
                    root->path, id, version ?: "unknown", id, plan->os_version);
        return 0;
    }
    if (!text_equal(id, plan->os_id) || !text_equal(version, plan->os_version))
        return fail(STATUS_TARGET,
                    "%s holds %s:%s, and the artifact is for %s:%s\nBuild one with the right --os.",
                    root->path, id, version ?: "unknown", plan->os_id, plan->os_version);
    return 1;
}

static int check_architecture(const struct sysroot *root, const struct plan *plan)
{
    if (root->machine == 0)
        return fail(STATUS_TARGET, "cannot tell the architecture of %s: it has no readable /bin/sh",
                    root->path);
    if (root->machine != plan->arch->elf_machine)
        return fail(STATUS_TARGET,
                    "%s is not an %s system\nBuild an artifact with the right --arch.", root->path,
                    plan->arch->name);
    return 0;
}

/* The kernel looks for firmware below /lib, and the artifact puts it below /usr/lib. */
static int check_merged_usr(const struct sysroot *root)
{
    if (!sysroot_same_file(root, "lib", "usr/lib"))
        return fail(STATUS_TARGET,
                    "in %s, /lib is not a link to /usr/lib\nInstall the package usrmerge there.",
                    root->path);
    return 0;
}

int plan_check(const struct sysroot *root, const struct plan *plan)
{
    const int is_current = TRY(check_system(root, plan));

    TRY(check_architecture(root, plan));
    TRY(check_merged_usr(root));
    return is_current;
}

static int fail_unserved(const struct sysroot *root, const struct situation *situation,
                         const struct plan *plan, const char *kernel)
{
    const char *which = text_equal(kernel, situation->kernels.running) ? "running" : "default";

    if (strings_contain(&plan->kernels, kernel) && policy_fail(situation, kernel) < 0)
        return fail(STATUS_TARGET,
                    "in %s, the %s kernel %s would have no driver: %s Or pass --force.", root->path,
                    which, kernel, error_text());
    return fail(STATUS_TARGET,
                "in %s, the %s kernel %s would have no driver; the artifact is for %s\n"
                "Build one with --kernel %s too, or pass --force.",
                root->path, which, kernel, strings_join(root->arena, &plan->kernels, ", "), kernel);
}

int plan_check_kernels(const struct sysroot *root, const struct situation *situation,
                       const struct plan *plan, const struct plan_options *options)
{
    const struct root_kernels *kernels = &situation->kernels;
    const char *next = options->minds_next_kernel ? kernels->next : NULL;
    bool has_kernel = false;

    if (kernels->doubt && next)
        log_note("%s is taken for the kernel that boots next, but %s", next, kernels->doubt);
    list_each (kernel, &kernels->installed) {
        const bool is_own = strings_contain(&plan->kernels, *kernel);
        has_kernel |= is_own;
        /* An extension replaces every other driver. */
        if (plan->is_extension ? is_own : policy_choose(situation, *kernel).driver != NULL)
            continue;
        if (!options->force && (text_equal(*kernel, kernels->running) || text_equal(*kernel, next)))
            return fail_unserved(root, situation, plan, *kernel);
        log_note("the kernel %s has no driver", *kernel);
    }
    if (!has_kernel && (!situation->store.current || kernels->installed.count == 0))
        log_warning(
            "%s has none of the artifact's kernels, such as %s; the driver loads with no other",
            root->path, plan->kernels.items[0]);
    return 0;
}

/* Nearly all goes to one directory. A file may waste one block, and its link another. */
int plan_check_space(const struct sysroot *root, const struct plan *plan,
                     const struct import *import)
{
    const char *directory = plan->is_extension ? EXTENSIONS_DIRECTORY : STORE_DIRECTORY;
    struct statvfs disk;

    while (!root_has(root, directory))
        directory = path_parent(root->arena, directory);
    autoclose int fd = tree_open(root->fd, directory, O_PATH);
    if (fstatvfs(fd, &disk) < 0)
        return fail(STATUS_OTHER, "cannot tell the free space in %s: %m", root->path);
    const int64_t block = (int64_t)disk.f_frsize, room = (int64_t)disk.f_bavail * block;
    int64_t needed = import_size(import, block);
    list_each (planned, &plan->files)
        if (!planned->is_in_place)
            needed += planned->file.size + 2 * block;
    /* A file system with no set size, such as ramfs, says that it has no blocks. */
    if (disk.f_blocks == 0 || needed <= room)
        return 0;
    return fail(STATUS_OTHER,
                "the driver needs %s in %s, where %s is free; nothing was changed\n"
                "Free some space there. The installed driver stays beside the new one.",
                size_text(needed).text, path_join(root->arena, root->path, directory),
                size_text(room).text);
}

/* What an install may replace: nothing but our own files. */

static int measure(const struct plan *plan, struct planned_file *planned)
{
    const struct source *source = &plan->delivery.source;
    automapping struct mapping content = {0};

    if (planned->file.target) {
        planned->hash = link_hash(planned->file.target);
    } else if (planned->is_image) {
        planned->file.size = extent_of_file(plan->image_fd).size;
        return sha256_of_file(plan->image_fd, "the artifact", &planned->hash);
    } else if (planned->text) {
        planned->file.size = (int64_t)strlen(planned->text);
        planned->hash = text_hash(planned->text);
    } else if (planned->content) {
        planned->file.size = (int64_t)planned->content->size;
        planned->hash = sha256_of(planned->content->data, planned->content->size);
    } else {
        TRY(source->map(source->context, planned->from, &content));
        planned->file.size = (int64_t)content.size;
        planned->hash = sha256_of(content.data, content.size);
    }
    return 0;
}

/* `systemctl enable` may spell the same unit's directory in another way. */
static bool is_users_link(const struct sysroot *root, const struct store *store,
                          const struct planned_file *planned)
{
    const char *target = root_link(root, planned->file.path);

    return planned->file.target && target && (root->record.exists || !store->current) &&
           !strings_contain(&root->record.files, planned->file.path) &&
           text_equal(path_name(target), path_name(planned->file.target));
}

static int fail_taken(const struct sysroot *root, const char *path, bool was_ours)
{
    if (was_ours)
        return fail(STATUS_TARGET,
                    "%s has changed since nvbuild installed it\nMove it away, and install again.",
                    path_join(root->arena, root->path, path));
    return fail(STATUS_TARGET,
                "%s exists, and nvbuild did not install it\n"
                "Move it away, or remove the package that it belongs to.",
                path_join(root->arena, root->path, path));
}

static int claim_usual_paths(const struct sysroot *root, const struct store *store,
                             const struct inventory *inventory)
{
    const struct stored_part *current = store->current ? store->current->part : NULL;

    list_each (file, &inventory->files) {
        const struct manifest_file *in_use =
            current ? manifest_find_file(&current->files, file->path) : NULL;
        const char *stored =
            current ? path_join(root->arena, current->directory, file->path) : NULL;
        /* Any release of it serves, and NVIDIA's IMEX package brings one. */
        if (!text_equal(file->path, "usr/bin/nvidia-modprobe") &&
            path_is_foreign(root, &store->parts, file->path))
            return fail_taken(root, file->path,
                              in_use || strings_contain(&root->record.files, file->path));
        /* An edit through the usual path lands in the store, where it would no longer count. */
        if (in_use && role_is_text(file->role) && !text_equal(current->directory, ".") &&
            root_has(root, stored) && !part_has_intact(root, current, in_use))
            return fail_taken(root, stored, true);
    }
    return 0;
}

int plan_claim(struct sysroot *root, const struct store *store, struct plan *plan)
{
    list_keep(planned, &plan->files, !is_users_link(root, store, planned));
    list_each (planned, &plan->files) {
        const char *path = planned->file.path;
        struct hash found;
        TRY(measure(plan, planned));
        const int exists = TRY(sysroot_hash(root, path, &found));
        planned->is_in_place = exists && text_equal(found.hex, planned->hash.hex);
        if (!planned->is_in_place && path_is_foreign(root, &store->parts, path))
            return fail_taken(root, path, strings_contain(&root->record.files, path));
    }
    return plan->is_extension ? 0 : claim_usual_paths(root, store, &plan->delivery.inventory);
}

/* Whether the root has the kernel's own modules that the artifact's modules need. */

struct dependency_check {
    struct sysroot *root;
    struct module_root modules;
    struct module_needs needs;
    bool runs_depmod;
};

static bool stops_driver(const struct missing_module *missing)
{
    return missing->is_wanted && !missing->is_on_disk;
}

static void report_once(struct sysroot *root, const struct missing_module *missing)
{
    if (!list_any(known, &root->report.missing_modules,
                  text_equal(known->kernel, missing->kernel) &&
                      text_equal(known->name, missing->name)))
        list_add(root->arena, &root->report.missing_modules, *missing);
}

/* Reports what is missing. Returns whether a flavor that the node may choose has all it needs. */
static bool check_kernel(const struct dependency_check *check, const char *kernel)
{
    const enum flavors flavors = shipped_flavors(check->needs.modules, kernel);
    const enum flavors chosen = flavors_named(node_setting(check->needs.settings, "flavor"));
    bool can_load = false;

    flavors_each (flavor, flavors) {
        const struct missing_modules all =
            dependencies_missing(&check->modules, &check->needs, kernel, flavor);
        bool serves = chosen == flavor || !(flavors & chosen);
        list_each (missing, &all) {
            serves &= !stops_driver(missing);
            if (!missing->is_on_disk || !check->runs_depmod)
                report_once(check->root, missing);
        }
        can_load |= serves;
    }
    return can_load;
}

static int refuse(const struct sysroot *root, const char *kernel)
{
    struct arena *arena = root->arena;
    struct strings modules = {0}, cures = {0};

    list_each (missing, &root->report.missing_modules) {
        if (!text_equal(missing->kernel, kernel) || !stops_driver(missing))
            continue;
        strings_printf(arena, &modules, "%s (for %s)", missing->name, missing->user);
        strings_add_once(arena, &cures, missing_module_cure(arena, missing));
    }
    return fail(STATUS_TARGET,
                "in %s, the kernel %s lacks modules that the driver cannot load without: %s\n"
                "%s Then install the artifact.",
                root->path, kernel, strings_join(arena, &modules, ", "),
                strings_join(arena, &cures, " "));
}

static void warn(const struct sysroot *root)
{
    list_each (missing, &root->report.missing_modules)
        log_warning("with the kernel %s, %s cannot load, as modprobe does not find %s%s. %s",
                    missing->kernel, missing->user, missing->name,
                    missing->is_wanted ? "" : "; that matters only with peermem=yes",
                    missing_module_cure(root->arena, missing));
}

/* A fault in the node's own file is for the agent to report. */
static struct node_settings settings_of(const struct sysroot *root, const struct plan *plan)
{
    struct node_settings settings = {0};

    node_settings_parse(
        root->arena, NODE_CONF_NAME,
        source_text(root->arena, &plan->delivery.source, NODE_DATA_DIRECTORY "/" NODE_CONF_NAME),
        false, &settings);
    node_settings_parse(root->arena, NODE_CONF_PATH, root_text(root, NODE_CONF_PATH), true,
                        &settings);
    return settings;
}

/* A boot loader starts the newest kernel, unless it is told otherwise. */
static const char *newest_installed(const struct module_root *root, const struct strings *kernels)
{
    const char *newest = NULL;

    list_each (kernel, kernels)
        if (kernel_has_modules(root, *kernel) && (!newest || version_compare(*kernel, newest) > 0))
            newest = *kernel;
    return newest;
}

int plan_check_dependencies(struct sysroot *root, const struct plan *plan)
{
    struct arena *arena = root->arena;
    const struct node_index index =
        node_index_parse(arena, stored_index_text(arena, &plan->delivery.source));
    const struct node_settings settings = settings_of(root, plan);
    const struct dependency_check check = {root,
                                           {arena, root->fd, plan->depends, root},
                                           {&index.modules, &index.packages, &settings},
                                           !plan->is_extension};
    const struct strings kernels = shipped_kernels(arena, &index.modules);
    const char *newest = newest_installed(&check.modules, &kernels);
    const char *running = text_trim(arena, root_text(root, "proc/sys/kernel/osrelease"));

    list_each (kernel, &kernels)
        if (kernel_lists_modules(&check.modules, *kernel) && !check_kernel(&check, *kernel) &&
            kernel_has_modules(&check.modules, *kernel) &&
            (text_equal(*kernel, newest) || text_equal(*kernel, running)))
            return refuse(root, *kernel);
    warn(root);
    return 0;
}
