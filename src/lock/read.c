/* A lock from its stored form. An unknown key is an error: it might change the build. */
#include "builtin/builtin.h"
#include "lock/lock.h"

#define BUILDROOT_ROLES INPUT_HEADERS " " INPUT_TOOLCHAIN
#define PACKAGE_ROLES                                                                              \
    BUILDROOT_ROLES " " INPUT_RUNTIME " " INPUT_KERNEL_IMAGE " " INPUT_GUEST " " INPUT_IMAGE

/* A node image has some 400 inputs. */
enum {
    INPUT_LIMIT = 10000,
    KERNEL_LIMIT = 256
};

static const struct arch *read_arch(const struct value *value)
{
    const char *name = value_text(value, "arch");
    const struct arch *arch = arch_find(name);

    if (!arch)
        value_fail(value, "arch: \"%s\" is neither x86_64 nor aarch64", name);
    return arch ?: arch_host();
}

enum flavors flavor_from_value(const struct value *value, const char *key)
{
    return flavors_named(value_choice(value, key, FLAVOR_CHOICES));
}

const struct format *format_from_value(const struct value *value, const char *key)
{
    const struct format *format =
        format_find(value_choice(value, key, format_choices(value->document->arena)));

    return format ?: all_formats[0];
}

struct skeleton skeleton_from_value(const struct value *value)
{
    struct arena *arena = value->document->arena;
    struct skeleton skeleton = {0};

    value_allow(value, "directories links");
    value_each (directory, value_list(value, "directories"))
        list_add(arena, &skeleton.directories, value_path(directory, NULL));
    value_each (link, value_map(value, "links")) {
        if (!path_is_plain(link->key))
            value_fail(link, "a link's name must be a relative path without . or ..");
        list_add(arena, &skeleton.links, (struct link){link->key, value_text(link, NULL)});
    }
    return skeleton;
}

struct layout layout_from_value(const struct value *value)
{
    struct layout layout;

    value_allow(value, "libraries modules firmware");
    layout.libraries = value_path(value, "libraries");
    layout.modules = value_path(value, "modules");
    layout.firmware = value_path(value, "firmware");
    return layout;
}

struct quirks quirks_from_value(const struct value *value)
{
    value_allow(value, "driver_unit read_only_usr");
    return (struct quirks){value_optional(value_word, value, "driver_unit"),
                           value_flag(value, "read_only_usr")};
}

/* For the locks and recipes of the first release, which have none. */
static struct quirks builtin_quirks(struct arena *arena, const char *os_id)
{
    const char *name = arena_printf(arena, "recipes/os/%s.yaml", os_id);
    const struct value *root;

    for (const struct builtin_file *file = builtin_files; file->name; file++)
        if (text_equal(file->name, name) && strstr(file->data, "\nquirks:") &&
            value_parse_yaml(arena, name, file->data, file->size, &root) == 0)
            return quirks_from_value(value_map(root, "quirks"));
    return (struct quirks){0};
}

struct module_packages module_packages_from_value(const struct value *list)
{
    struct module_packages packages = {0};

    value_each (value, list) {
        value_allow(value, "modules package");
        struct module_package package = {.modules = value_pattern(value, "modules")};
        package.package = value_path(value, "package");
        list_add(list->document->arena, &packages, package);
    }
    return packages;
}

struct mok_route mok_route_from_value(const struct value *value)
{
    struct mok_route route = {.shim = value_path(value, "shim")};

    route.grub = value_path(value, "grub");
    route.grub_config = value_path(value, "grub_config");
    return route;
}

int64_t x86_64_level_from_value(const struct value *value)
{
    return value_get(value, "x86_64_level")
               ? strtol(value_choice(value, "x86_64_level", "1 2 3"), NULL, 10)
               : 0;
}

static struct guest_boot read_guest_boot(const struct value *value)
{
    struct guest_boot boot = {0};

    value_allow(value, "x86_64_level mok");
    value_allow(value_map(value, "mok"), "shim grub grub_config");
    boot.x86_64_level = x86_64_level_from_value(value);
    if (value_get(value, "mok"))
        boot.mok = mok_route_from_value(value_map(value, "mok"));
    return boot;
}

static struct location read_location(const struct value *value)
{
    value_allow(value, "mirror path container");
    struct location location = {.mirror = value_word(value, "mirror")};

    location.path = value_path(value, "path");
    if (value_get(value, "container")) {
        const struct value *container = value_map(value, "container");
        value_allow(container, "sha256 size member");
        location.container_sha256 = value_sha256(container, "sha256");
        location.container_size = value_number(container, "size");
        location.member = value_word(container, "member");
    }
    return location;
}

static bool type_fits_role(enum file_type type, const char *role)
{
    switch (type) {
    case FILE_RUNFILE:
        return text_equal(role, INPUT_DRIVER);
    case FILE_PROGRAM:
        return text_equal(role, INPUT_KUBERNETES);
    case FILE_TAR:
        return !text_equal(role, INPUT_DRIVER);
    case FILE_RPM:
        return word_in(role, PACKAGE_ROLES) || component_find(role);
    case FILE_DEB:
    case FILE_DISK:
        break;
    }
    return word_in(role, PACKAGE_ROLES);
}

static struct package_origin read_origin(const struct value *value)
{
    struct package_origin origin = {.os = value_text(value, "os")};

    value_allow(value, "os arch source source_version");
    origin.arch = value_text(value, "arch");
    origin.source = value_text(value, "source");
    origin.source_version = value_optional(value_text, value, "source_version");
    return origin;
}

static void read_input(const struct value *value, struct lock *lock)
{
    struct arena *arena = value->document->arena;
    struct lock_input input = {0};

    value_allow(value, "name role type package version origin sha256 size locations");
    input.blob.name = value_path(value, "name");
    input.role = value_choice(value, "role",
                              arena_printf(arena,
                                           INPUT_DRIVER " %s " INPUT_EXTRA_MODULE " " INPUT_SYMVERS
                                                        " " INPUT_KUBERNETES " " PACKAGE_ROLES,
                                           component_choices(arena)));
    input.type = (enum file_type)value_enum(value, "type", file_type_names);
    if (!type_fits_role(input.type, input.role) ||
        (component_find(input.role) && component_find(input.role)->edition))
        value_fail(value, "type: an input with the role %s cannot be a %s", input.role,
                   file_type_names[input.type]);
    if (text_equal(input.role, INPUT_EXTRA_MODULE) && !text_is_word(path_name(input.blob.name)))
        value_fail(value, "name: only letters, digits and ._+~- are safe in a module's directory");
    input.package = value_optional(value_word, value, "package");
    input.version = value_text(value, "version");
    if (value_get(value, "origin"))
        input.origin = read_origin(value_map(value, "origin"));
    input.blob.sha256 = value_sha256(value, "sha256");
    input.blob.size = value_number(value, "size");
    value_each (location, value_list(value, "locations"))
        list_add(arena, &input.blob.locations, read_location(location));
    if (inputs_find(&lock->inputs, input.blob.name))
        value_fail(value, "a second input is named %s", input.blob.name);
    if (text_equal(input.role, INPUT_DRIVER) && lock_driver(lock))
        value_fail(value, "a second input has the role driver");
    list_add(arena, &lock->inputs, input);
}

static struct strings read_references(const struct value *value, const struct lock *lock,
                                      const char *roles)
{
    struct strings names = value_strings(value, "inputs");

    if (names.count > INPUT_LIMIT)
        value_fail(value, "inputs: more than %d items", INPUT_LIMIT);
    list_each (name, &names) {
        if (value_status(value) < 0)
            break;
        const struct lock_input *input = inputs_find(&lock->inputs, *name);
        if (!input || !word_in(input->role, roles))
            value_fail(value, "inputs: no input with a fitting role is named %s", *name);
    }
    return names;
}

static struct root_plan read_root(const struct value *value, const struct lock *lock,
                                  const char *roles)
{
    value_allow(value, "arch skeleton inputs");
    struct root_plan plan = {.arch = read_arch(value)};

    plan.skeleton = skeleton_from_value(value_map(value, "skeleton"));
    plan.inputs = read_references(value, lock, roles);
    if (plan.inputs.count == 0)
        value_fail(value, "`inputs` is empty");
    return plan;
}

/* These paths go into make variables, which NVIDIA's scripts expand in a shell. */
static const char *read_make_path(const struct value *value, const char *key)
{
    const char *path = value_path(value, key);

    if (!text_has_form(path, "[A-Za-z0-9._+~/-]+"))
        value_fail(value, "%s: only letters, digits and ._+~/- are safe in a path for make", key);
    return path;
}

static void read_kernel(const struct value *value, struct lock *lock)
{
    const struct value *image = value_map(value, "image");
    struct lock_kernel kernel = {0};

    value_allow(value, "release version flavor build_dir source_dir toolchain_dir buildroot image "
                       "module_packages metapackages");
    kernel.release = value_word(value, "release");
    kernel.version = value_word(value, "version");
    kernel.flavor = value_word(value, "flavor");
    kernel.build_dir = read_make_path(value, "build_dir");
    kernel.source_dir = read_make_path(value, "source_dir");
    kernel.toolchain_dir = value_optional(read_make_path, value, "toolchain_dir");
    kernel.buildroot = read_root(value_map(value, "buildroot"), lock, BUILDROOT_ROLES);
    value_allow(image, "inputs");
    kernel.image_inputs = read_references(image, lock, PACKAGE_ROLES);
    kernel.module_packages = module_packages_from_value(value_list(value, "module_packages"));
    value_each (package, value_map(value, "metapackages"))
        list_add(value->document->arena, &kernel.metapackages,
                 (struct metapackage){package->key, value_text(package, NULL)});
    if (list_any(other, &lock->kernels, text_equal(other->release, kernel.release)))
        value_fail(value, "the kernel %s is listed twice", kernel.release);
    list_add(value->document->arena, &lock->kernels, kernel);
}

static void read_target(const struct value *value, struct lock *lock)
{
    const struct value *os = value_map(value, "os");

    value_allow(value, "os arch layout quirks");
    value_allow(os, "id version codename");
    lock->os_id = value_word(os, "id");
    lock->os_version = value_word(os, "version");
    lock->os_codename = value_optional(value_word, os, "codename");
    lock->arch = read_arch(value);
    lock->layout = layout_from_value(value_map(value, "layout"));
    lock->stores_quirks = value_get(value, "quirks") != NULL;
    lock->quirks = lock->stores_quirks ? quirks_from_value(value_map(value, "quirks"))
                                       : builtin_quirks(value->document->arena, lock->os_id);
}

static void read_options(const struct value *value, struct lock *lock)
{
    value_allow(value,
                "modules profile formats gpus build btf debug_symbols verity package_revision "
                "package_serial settings");
    lock->modules = flavors_named(value_choice(value, "modules", MODULES_CHOICES));
    lock->profile = profile_named(value_choice(value, "profile", PROFILE_CHOICES));
    value_each (format, value_list(value, "formats"))
        formats_add_once(value->document->arena, &lock->formats, format_from_value(format, NULL));
    if (lock->formats.count == 0)
        value_fail(value, "`formats` is empty");
    value_each (gpu, value_list(value, "gpus"))
        list_add(value->document->arena, &lock->gpus, value_word(gpu, NULL));
    lock->stock_build = text_equal(value_choice(value, "build", "accelerated stock"), "stock");
    lock->btf = value_flag(value, "btf");
    lock->debug_symbols = value_flag(value, "debug_symbols");
    lock->verity = value_flag(value, "verity");
    if (value_get(value, "package_revision"))
        lock->package_revision = value_number(value, "package_revision");
    if (value_get(value, "package_serial"))
        lock->package_serial = value_number(value, "package_serial");
    value_each (setting, value_map(value, "settings")) {
        struct arena *arena = value->document->arena;
        const char *fault = node_settings_restore(
            arena, &lock->settings,
            arena_printf(arena, "%s=%s", setting->key, value_text(setting, NULL)));
        if (fault)
            value_fail(setting, "%s", fault);
    }
}

static struct lock_patch read_patch(const struct value *value)
{
    value_allow(value, "name flavor text strict");
    struct lock_patch patch = {.name = value_text(value, "name")};

    if (value_get(value, "flavor"))
        patch.flavor = flavor_from_value(value, "flavor");
    patch.text = value_text(value, "text");
    patch.strict = value_flag(value, "strict");
    return patch;
}

static void read_image(const struct value *value, struct lock *lock)
{
    const struct value *base = value_map(value, "base"), *system = value_map(value, "system");
    struct lock_image *image = &lock->image;

    image->request_sha256 = value_sha256(value, "request_sha256");
    if (value_get(value, "base")) {
        value_allow(value, "request_sha256 base");
        value_allow(base, "name sha256");
        image->base_name = value_text(base, "name");
        image->base_sha256 = value_sha256(base, "sha256");
        return;
    }
    value_allow(value, "request_sha256 secure_boot apt_sources essential system tools");
    value_allow(system, "inputs");
    image->secure_boot = value_flag(value, "secure_boot");
    image->apt_sources = value_strings(value, "apt_sources");
    image->essential = read_root(value_map(value, "essential"), lock, PACKAGE_ROLES);
    image->packages = read_references(system, lock, PACKAGE_ROLES);
    image->tools = read_root(value_map(value, "tools"), lock, PACKAGE_ROLES);
}

int lock_from_value(const struct value *root, struct lock *ret)
{
    struct arena *arena = root->document->arena;
    const struct value *driver = value_map(root, "driver");
    struct lock lock = {0};

    value_check_format(root, "nvbuild-lock", LOCK_VERSION);
    value_allow(root, "format version target driver options kernels runtime guest guest_boot "
                      "image fixes patches inputs");
    read_target(value_map(root, "target"), &lock);
    value_allow(driver, "version");
    lock.driver_version = value_version(driver, "version");
    read_options(value_map(root, "options"), &lock);
    value_each (input, value_list_within(root, "inputs", INPUT_LIMIT))
        read_input(input, &lock);
    value_each (kernel, value_list_within(root, "kernels", KERNEL_LIMIT))
        read_kernel(kernel, &lock);
    if (value_get(root, "runtime"))
        lock.runtime =
            read_root(value_map(root, "runtime"), &lock, BUILDROOT_ROLES " " INPUT_RUNTIME);
    else if (lock_needs_runtime(&lock))
        value_fail(root, "one of its formats needs a `runtime`");
    if (value_get(root, "guest"))
        lock.guest = read_root(value_map(root, "guest"), &lock, PACKAGE_ROLES);
    lock.guest_boot = read_guest_boot(value_map(root, "guest_boot"));
    if (value_get(root, "image"))
        read_image(value_map(root, "image"), &lock);
    value_each (fix, value_list(root, "fixes"))
        list_add(arena, &lock.fixes, fix_from_value(fix));
    value_each (patch, value_list(root, "patches"))
        list_add(arena, &lock.patches, read_patch(patch));
    /* In the manifest of a package, it may be that of a part that serves every kernel. */
    if ((lock.kernels.count == 0 && !root->parent) || !lock_driver(&lock))
        value_fail(root, "a lock needs a kernel, and an input with the role driver");
    TRY(value_status(root));
    *ret = lock;
    return 0;
}

int lock_read(struct arena *arena, const char *path, struct lock *ret)
{
    const struct value *root;

    TRY(value_read_json(arena, path, &root));
    return lock_from_value(root, ret);
}
