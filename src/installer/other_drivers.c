#include "installer/other_drivers.h"

#include "protocol/node_files.h"

#define MODULE_NAME "nvidia(-current|-tesla[-0-9]*|-legacy[-0-9x]*)?(-open)?"

const char *const other_kind_names[] = {"packages", "runfile", "dkms", "modules", "operator"};

/* Not nvidia-modprobe, which fits every driver, and which NVIDIA's IMEX package depends on. */
bool path_is_of_other_driver(const char *path)
{
    return (strstr(path, "nvidia") || strstr(path, "libcuda")) &&
           !text_matches(path, "nvbuild|/compat/|/stubs/|usr/share/|^[./]*etc/") &&
           text_matches(
               path,
               "/" MODULE_NAME "\\.(ko|mod\\.o)|"
               "usr/src/(akmods/nvidia-[^/]*kmod|nvidia-([a-z]+-)*[0-9]{3}[^/]*/dkms\\.conf$)|"
               "/nvidia-(smi|persistenced)$|/lib(cuda|nvidia-ml)\\.so\\.[0-9]{3}");
}

static const char *merged_path(struct arena *arena, const char *absolute)
{
    const char *path = absolute + strspn(absolute, "/");

    return word_in(text_before(arena, path, "/"), "bin lib lib64 sbin")
               ? path_join(arena, "usr", path)
               : path;
}

/* dpkg has a list of files for each package that is unpacked: NAME.list or NAME:ARCH.list. */
struct owned_files dpkg_driver_files(struct arena *arena, int root_fd)
{
    struct owned_files files = {0};

    strings_each (list, tree_list(arena, root_fd, "var/lib/dpkg/info")) {
        if (!ends_with(list, ".list") || starts_with(list, PACKAGE_NAME_START) ||
            !text_matches(list, DRIVER_PACKAGE_NAMES))
            continue;
        const char *name = without_suffix(arena, list, ".list");
        const char *paths = tree_text(arena, root_fd, path_join(arena, "var/lib/dpkg/info", list));
        strings_each (path, text_split(arena, paths, "\n"))
            list_add(arena, &files, (struct owned_file){name, path, merged_path(arena, path)});
    }
    return files;
}

static struct owned_files rpm_driver_files(struct arena *arena, int root_fd, const char *root)
{
    const char *rpm = program_find(arena, "rpm");
    autobuffer struct buffer output = {0};
    struct owned_files files = {0};

    /* rpm would make a database where there is none. */
    if (!rpm || tree_has(root_fd, DPKG_STATUS_PATH) ||
        (!tree_has(root_fd, "var/lib/rpm") && !tree_has(root_fd, "usr/lib/sysimage/rpm")))
        return files;
    process_filter(
        (struct process){.argv = TEXTS(rpm, "--root", root, "--query", "--all", "--queryformat",
                                       "[%{=NAME} %{FILENAMES}\\n]", "*nvidia*", "*cuda*")},
        "", 0, &output);
    strings_each (line, text_split(arena, buffer_text(&output), "\n")) {
        const char *path = strstr(line, " /");
        if (path && !starts_with(line, PACKAGE_NAME_START))
            list_add(arena, &files,
                     (struct owned_file){text_before(arena, line, " "), path + 1,
                                         merged_path(arena, path + 1)});
    }
    return files;
}

/* As in libcuda.so.550.163.01, or in nvidia-current-550.163.01/dkms.conf. */
static const char *version_in(struct arena *arena, const char *path)
{
    for (const char *at = path; (at = strpbrk(at, ".-")); at++) {
        const char *version = arena_strndup(arena, at + 1, strspn(at + 1, "0123456789."));
        if (text_has_form(version, "[0-9]{3}(\\.[0-9]+)+"))
            return version;
    }
    return NULL;
}

static const char *driver_words(struct arena *arena, const char *version)
{
    return version ? arena_printf(arena, "driver %s", version) : "a driver";
}

static void find_packages(struct arena *arena, int root_fd, const char *root,
                          struct other_drivers *found)
{
    struct other_driver driver = {.kind = OTHER_PACKAGES};
    struct owned_files files = dpkg_driver_files(arena, root_fd);
    const bool has_dpkg = files.count > 0;

    if (!has_dpkg && root)
        files = rpm_driver_files(arena, root_fd, root);
    list_each (file, &files) {
        list_add(arena, &driver.paths, file->path);
        if (!path_is_of_other_driver(file->path))
            continue;
        strings_add_once(arena, &driver.packages, text_before(arena, file->package, ":"));
        if (!driver.version)
            driver.version = version_in(arena, file->path);
    }
    if (driver.packages.count == 0)
        return;
    const char *names = strings_join(arena, &driver.packages, " ");
    driver.summary =
        arena_printf(arena, "%s in the packages %s", driver_words(arena, driver.version), names);
    driver.cure =
        arena_printf(arena, "Run `%s %s`", has_dpkg ? "apt-get purge" : "dnf remove", names);
    list_add(arena, found, driver);
}

/* ldconfig has made those that the installer has not. */
static void add_unlisted_links(struct arena *arena, int root_fd, const char *directory,
                               struct strings *paths)
{
    strings_each (name, tree_list(arena, root_fd, directory)) {
        const char *path = path_join(arena, directory, name);
        const char *target =
            text_matches(name, "^lib(cuda|nv)") ? tree_link(arena, root_fd, path) : NULL;
        if (target && strings_contain(paths, path_join(arena, directory, target)))
            strings_add_once(arena, paths, path);
    }
}

/* nvidia-installer's backup.c has the log's form: two lines of title, and "KIND: PATH" entries.
 */
static void find_runfile(struct arena *arena, int root_fd, struct other_drivers *found)
{
    const struct strings lines = text_split(arena, tree_text(arena, root_fd, RUNFILE_LOG), "\n");
    struct other_driver driver = {.kind = OTHER_RUNFILE, .cure = "Run `nvidia-uninstall`"};

    if (lines.count == 0 && !tree_has(root_fd, "usr/bin/nvidia-uninstall"))
        return;
    list_each (line, &lines) {
        const char *listed = after_prefix(*line, "0: /") ?: after_prefix(*line, "1: /");
        const char *path = listed ? path_follow(arena, ".", listed) : NULL;
        if (path && path_is_plain(path))
            list_add(arena, &driver.paths, merged_path(arena, path));
    }
    const char *cuda =
        list_lookup(path, &driver.paths, text_matches(*path, "/libcuda\\.so\\.[0-9]{3}"), *path);
    if (cuda) {
        driver.version = version_in(arena, path_name(cuda));
        add_unlisted_links(arena, root_fd, path_parent(arena, cuda), &driver.paths);
    }
    driver.summary = arena_printf(arena, "%s from NVIDIA's installer, with %zu files",
                                  driver_words(arena, driver.version), driver.paths.count);
    list_add(arena, found, driver);
}

/* Where rpm's packages, NVIDIA's installer and DKMS put modules. */
static struct strings find_modules(struct arena *arena, int root_fd)
{
    static const char places[] =
        "extra extra/nvidia extra/drivers/video/nvidia updates/dkms kernel/drivers/video";
    struct strings paths = {0};

    strings_each (kernel, tree_list(arena, root_fd, "usr/lib/modules")) {
        strings_each (place, text_split(arena, places, " ")) {
            const char *directory = arena_printf(arena, "usr/lib/modules/%s/%s", kernel, place);
            const struct strings names = tree_list(arena, root_fd, directory);
            if (!list_any(name, &names,
                          path_is_of_other_driver(path_join(arena, directory, *name))))
                continue;
            list_each (name, &names)
                if (text_has_form(*name,
                                  MODULE_NAME "(-drm|-modeset|-peermem|-uvm)?\\.ko(\\.[a-z]+)?"))
                    list_add(arena, &paths, path_join(arena, directory, *name));
        }
    }
    return paths;
}

static const char *kernel_words(struct arena *arena, const struct strings *modules)
{
    struct strings kernels = {0};

    list_each (path, modules)
        strings_add_once(arena, &kernels,
                         text_before(arena, *path + strlen("usr/lib/modules/"), "/"));
    return kernels.count > 0 ? strings_join_words(arena, &kernels, "and") : "no kernel";
}

static void find_loose(struct arena *arena, int root_fd, struct other_drivers *found)
{
    struct strings modules = find_modules(arena, root_fd);

    list_keep(path, &modules, !list_any(other, found, strings_contain(&other->paths, *path)));
    strings_each (name, tree_list(arena, root_fd, "usr/src")) {
        const char *source = path_join(arena, "usr/src", name), *version = version_in(arena, name);
        const char *settings = path_join(arena, source, "dkms.conf");
        if (!path_is_of_other_driver(settings) || !tree_has(root_fd, settings))
            continue;
        const char *package =
            version ? arena_strndup(arena, name, (size_t)(strstr(name, version) - 1 - name)) : name;
        list_add(
            arena, found,
            (struct other_driver){
                .kind = OTHER_DKMS,
                .version = version,
                .summary = arena_printf(arena, "%s in DKMS, from /%s, built for %s",
                                        driver_words(arena, version), source,
                                        kernel_words(arena, &modules)),
                .cure = arena_printf(arena, "Remove /%s, with the package that has it", settings),
                .paths = modules,
                .source = source,
                .dkms_tree = path_join(arena, "var/lib/dkms", package)});
        modules = (struct strings){0};
    }
    strings_each (name, tree_list(arena, root_fd, "usr/src/akmods")) {
        const char *path = path_join(arena, "usr/src/akmods", name);
        if (path_is_of_other_driver(path) &&
            !list_any(other, found, strings_contain(&other->paths, path)))
            list_add(
                arena, found,
                (struct other_driver){
                    .kind = OTHER_MODULES,
                    .summary = arena_printf(arena, "a driver that akmods builds from /%s", path),
                    .cure = arena_printf(arena, "Remove /%s, with the package that has it", path),
                    .paths = strings_of(arena, path)});
    }
    const char *core = list_lookup(path, &modules, path_is_of_other_driver(*path), *path);
    if (core)
        list_add(arena, found,
                 (struct other_driver){
                     .kind = OTHER_MODULES,
                     .summary = arena_printf(arena, "another driver's modules for %s",
                                             kernel_words(arena, &modules)),
                     .cure = arena_printf(arena, "Remove /%s, with the package that has it", core),
                     .paths = modules});
}

static void find_operator(struct arena *arena, int root_fd, struct other_drivers *found)
{
    const char *loaded = text_trim(arena, tree_text(arena, root_fd, "sys/module/nvidia/version"));
    const char *version = version_is_numeric(loaded) ? loaded : NULL;

    if (tree_list(arena, root_fd, OPERATOR_ROOT).count > 0)
        list_add(arena, found,
                 (struct other_driver){
                     .kind = OTHER_OPERATOR,
                     .version = version,
                     .summary = arena_printf(arena, "%s from the GPU Operator, in /" OPERATOR_ROOT,
                                             driver_words(arena, version))});
}

struct other_drivers other_drivers_find(struct arena *arena, int root_fd, const char *path)
{
    struct other_drivers found = {0};

    find_packages(arena, root_fd, path, &found);
    find_runfile(arena, root_fd, &found);
    find_loose(arena, root_fd, &found);
    find_operator(arena, root_fd, &found);
    return found;
}
