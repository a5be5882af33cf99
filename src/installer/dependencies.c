#include "installer/dependencies.h"

struct lookup {
    const struct module_root *root;
    const struct module_needs *needs;
    const char *kernel;
    enum flavors flavor;
    struct strings built_in, indexed; /* the lines of modules.builtin and of modules.dep */
    struct strings files;             /* of modules; listed only when the index fails */
    bool has_listed_files;
    struct strings seen;
    struct missing_modules missing;
};

static const char *kernel_path(const struct module_root *root, const char *kernel, const char *name)
{
    return arena_printf(root->arena, "lib/modules/%s/%s", kernel, name);
}

/* Its size; -1 if it is not there. */
static off_t size_of(const struct module_root *root, const char *kernel, const char *name)
{
    autoclose int fd = tree_open(root->fd, kernel_path(root, kernel, name), O_PATH);
    struct stat info;

    return fd >= 0 && fstat(fd, &info) == 0 ? info.st_size : -1;
}

bool kernel_has_modules(const struct module_root *root, const char *kernel)
{
    return kernel_is_installed(root->fd, kernel) &&
           (size_of(root, kernel, "modules.order") > 0 || size_of(root, kernel, "kernel") >= 0);
}

bool kernel_lists_modules(const struct module_root *root, const char *kernel)
{
    return kernel_has_modules(root, kernel) || size_of(root, kernel, "modules.builtin") >= 0;
}

static struct strings read_lines(const struct module_root *root, const char *kernel,
                                 const char *name)
{
    return text_split(root->arena, root_text(root, kernel_path(root, kernel, name)), "\n");
}

/* Of a path such as kernel/drivers/i2c/i2c-core.ko.xz, with '_'. */
static const char *module_name(struct arena *arena, const char *path)
{
    return text_replace(arena, text_before(arena, path_name(path), "."), "-", "_");
}

/* The line that starts with the module's path; NULL if there is none. */
static const char *find_line(const struct strings *lines, const char *name)
{
    list_each (line, lines) {
        autoarena struct arena arena = {0};
        if (text_equal(module_name(&arena, text_before(&arena, *line, ":")), name))
            return *line;
    }
    return NULL;
}

static const char *find_file(struct lookup *lookup, const char *name)
{
    const struct module_root *root = lookup->root;
    autoclose int fd =
        tree_open(root->fd, kernel_path(root, lookup->kernel, "."), O_RDONLY | O_DIRECTORY);
    struct tree_entries entries = {0};

    if (!lookup->has_listed_files && fd >= 0)
        tree_scan(root->arena, fd, &entries);
    lookup->has_listed_files = true;
    list_each (entry, &entries) {
        const char *path = entry->path, *suffix = strstr(path_name(path), ".ko");
        /* depmod does not look into the headers. */
        if (suffix && !S_ISDIR(entry->info.st_mode) &&
            word_in(suffix, ".ko .ko.gz .ko.xz .ko.zst") && !starts_with(path, "build/") &&
            !starts_with(path, "source/") && size_of(root, lookup->kernel, path) >= 0)
            list_add(root->arena, &lookup->files, path);
    }
    return find_line(&lookup->files, name);
}

static const char *package_of(const struct lookup *lookup, const char *name)
{
    return list_lookup(package, lookup->needs->packages,
                       text_equal(package->kernel, lookup->kernel) &&
                           text_has_form(name, package->modules),
                       package->name);
}

/* Adds the module's own dependencies to `queue`. */
static void look_up(struct lookup *lookup, const struct shipped_module *user, const char *name,
                    struct strings *queue)
{
    const struct module_root *root = lookup->root;
    struct arena *arena = root->arena;

    if (strings_contain(&lookup->seen, name) || find_line(&lookup->built_in, name))
        return;
    list_add(arena, &lookup->seen, name);
    const char *line = find_line(&lookup->indexed, name);
    const struct strings paths = text_split(arena, line ?: "", ": ");
    const bool is_indexed = paths.count > 0 && size_of(root, lookup->kernel, paths.items[0]) >= 0;
    const char *path = is_indexed ? paths.items[0] : find_file(lookup, name);
    if (!is_indexed)
        list_add(arena, &lookup->missing,
                 (struct missing_module){lookup->kernel, name, user->name, package_of(lookup, name),
                                         shipped_module_is_wanted(user, lookup->needs->settings),
                                         path != NULL});
    for (size_t i = 1; i < paths.count; i++)
        strings_add_once(arena, queue, module_name(arena, paths.items[i]));
    if (!path)
        return;
    strings_each (other, root->depends(root->context, kernel_path(root, lookup->kernel, path)))
        strings_add_once(arena, queue, module_name(arena, other));
}

static bool is_chosen(const struct lookup *lookup, const struct shipped_module *module)
{
    return text_equal(module->kernel, lookup->kernel) && module->flavor == lookup->flavor;
}

static bool is_shipped(const struct lookup *lookup, const char *name)
{
    return list_any(module, lookup->needs->modules,
                    is_chosen(lookup, module) && text_equal(module->name, name));
}

static void look_up_all(struct lookup *lookup, bool wanted)
{
    list_each (module, lookup->needs->modules) {
        if (!is_chosen(lookup, module) ||
            shipped_module_is_wanted(module, lookup->needs->settings) != wanted)
            continue;
        struct strings queue = strings_select(lookup->root->arena, name, &module->depends,
                                              !is_shipped(lookup, *name), *name);
        for (size_t i = 0; i < queue.count; i++)
            look_up(lookup, module, queue.items[i], &queue);
    }
}

struct missing_modules dependencies_missing(const struct module_root *root,
                                            const struct module_needs *needs, const char *kernel,
                                            enum flavors flavor)
{
    struct lookup lookup = {root, needs, kernel, flavor,
                            .built_in = read_lines(root, kernel, "modules.builtin")};

    /* modprobe reads only the binary form, which depmod writes along with the text. */
    if (size_of(root, kernel, "modules.dep.bin") > 0)
        lookup.indexed = read_lines(root, kernel, "modules.dep");
    look_up_all(&lookup, true);
    look_up_all(&lookup, false);
    return lookup.missing;
}

const char *missing_module_cure(struct arena *arena, const struct missing_module *missing)
{
    if (missing->is_on_disk)
        return arena_printf(arena, "Run `depmod %s`.", missing->kernel);
    if (missing->package)
        return arena_printf(arena, "Install the package %s for that kernel.", missing->package);
    return arena_printf(arena, "Install the package that has that kernel's %s.ko.", missing->name);
}
