/* A recipe of the format nvbuild-os. */
#include "recipe/read.h"

static struct strings read_architectures(const struct value *value)
{
    struct strings names = {0};

    value_each (name, value_list(value, "architectures")) {
        const struct arch *arch = arch_find(value_text(name, NULL));
        if (arch)
            list_add(value->document->arena, &names, arch->name);
        else
            value_fail(name, "expected x86_64 or aarch64");
    }
    return names;
}

static struct suite_recipe read_suite(const struct value *value, const struct distro *distro)
{
    struct suite_recipe suite = {0};

    value_allow(value, arena_printf(value->document->arena,
                                    "name mirror architectures optional last_resort %s",
                                    distro->suite_keys));
    suite.name = value_path(value, "name");
    suite.mirror = value_word(value, "mirror");
    suite.architectures = read_architectures(value);
    suite.optional = value_flag(value, "optional");
    suite.last_resort = value_flag(value, "last_resort");
    distro->read_suite(value, &suite);
    return suite;
}

static const char *read_time(const struct value *value, const char *key, const char *pattern,
                             const char *example)
{
    const char *text = value_text(value, key);

    if (!text_has_form(text, pattern))
        value_fail(value, "%s: expected a time such as %s", key, example);
    return text;
}

static struct root_recipe read_root_keys(const struct value *value)
{
    struct root_recipe recipe;

    recipe.packages = value_strings(value, "packages");
    recipe.omit = value_strings(value, "omit");
    recipe.skeleton = skeleton_from_value(value_map(value, "skeleton"));
    return recipe;
}

static struct os_release read_release(const struct value *value, bool is_signed)
{
    struct os_release release = {0};

    value_allow(value, "version also codename default kernels ships since snapshots fingerprints "
                       "x86_64_level buildroot guest");
    release.version = value_word(value, "version");
    release.also = value_optional(value_pattern, value, "also");
    release.codename = value_optional(value_word, value, "codename");
    release.is_default = value_flag(value, "default");
    release.kernel_patterns = read_patterns(value, "kernels");
    release.ships = value_strings(value, "ships");
    release.since =
        value_get(value, "since") ? read_time(value, "since", "[0-9]{8}", "20230610") : NULL;
    value_each (hint, value_list(value, "snapshots")) {
        value_allow(hint, "kernels time");
        list_add(value->document->arena, &release.hints,
                 (struct snapshot_hint){
                     value_pattern(hint, "kernels"),
                     read_time(hint, "time", "[0-9]{8}T[0-9]{6}Z", "20240501T000000Z")});
    }
    release.x86_64_level = x86_64_level_from_value(value);
    value_allow(value_map(value, "buildroot"), "packages");
    release.buildroot_packages = value_strings(value_map(value, "buildroot"), "packages");
    value_allow(value_map(value, "guest"), "packages omit");
    release.guest = read_root_keys(value_map(value, "guest"));
    release.fingerprints = value_strings(value, "fingerprints");
    list_each (fingerprint, &release.fingerprints)
        if (!text_has_form(*fingerprint, "([0-9A-Fa-f]{40}|[0-9A-Fa-f]{64})"))
            value_fail(value, "fingerprints: \"%s\" is not a whole key fingerprint", *fingerprint);
    if (is_signed && release.fingerprints.count == 0)
        value_fail(value, "a release needs the `fingerprints` of the keys that sign it");
    return release;
}

/* Its suffix alone, or a map with that and a pattern for its package. */
static struct flavor_recipe read_flavor(const struct value *value, bool needs_package)
{
    if (value->kind != VALUE_MAP && !needs_package)
        return (struct flavor_recipe){value->key, value_text(value, NULL), NULL};
    value_allow(value, "suffix package");
    return (struct flavor_recipe){
        value->key, value_get(value, "suffix") ? value_text(value, "suffix") : "",
        needs_package || value_get(value, "package") ? value_pattern(value, "package") : NULL};
}

static void read_kernel(const struct value *value, struct os_recipe *os)
{
    value_allow(
        value,
        arena_printf(value->document->arena,
                     "build_dir source_dir flavors compiler image_packages module_packages %s",
                     os->distro->kernel_keys));
    os->distro->read_kernel(value, os);
    os->kernel.image_packages = value_strings(value, "image_packages");
    os->kernel.module_packages = module_packages_from_value(value_list(value, "module_packages"));
    os->kernel.build_dir = value_path(value, "build_dir");
    os->kernel.source_dir = value_path(value, "source_dir");
    os->kernel.compiler = value_strings(value, "compiler");
    os->kernel.minor_pattern = value_optional(value_pattern, value, "minor");
    value_each (flavor, value_map(value, "flavors"))
        list_add(value->document->arena, &os->kernel.flavors,
                 read_flavor(flavor, os->distro->flavors_name_packages));
    if (os->kernel.flavors.count == 0)
        value_fail(value, "a kernel needs `flavors`");
}

static struct root_recipe read_root(const struct value *value)
{
    value_allow(value, "packages omit skeleton");
    return read_root_keys(value);
}

static void read_guest(const struct value *value, struct os_recipe *os)
{
    const struct value *mok = value_map(value, "mok");

    value_allow(value, "packages omit skeleton mok");
    value_allow(mok, "packages shim grub grub_config");
    os->guest = read_root_keys(value);
    os->mok_packages = value_strings(mok, "packages");
    if (value_get(value, "mok"))
        os->mok = mok_route_from_value(mok);
}

static struct image_recipe read_image(const struct value *value)
{
    const struct value *toolkit = value_map(value, "container_toolkit");
    struct image_recipe image = {0};

    value_allow(value, "releases essential packages tools kubernetes programs container_toolkit");
    value_each (program, value_map(value, "programs")) {
        value_allow(program, "mirror path checksum");
        list_add(value->document->arena, &image.programs,
                 (struct program_source){program->key, read_place(program),
                                         value_text(program, "checksum")});
    }
    image.releases = value_strings(value, "releases");
    image.essential = read_root(value_map(value, "essential"));
    image.packages = value_strings(value, "packages");
    image.tools = read_root(value_map(value, "tools"));
    image.kubernetes = read_place(value_map(value, "kubernetes"));
    value_allow(toolkit, "folder key fingerprints packages");
    image.toolkit.directory = read_optional_place(toolkit, "folder");
    image.toolkit.key = read_optional_place(toolkit, "key");
    image.toolkit.fingerprints = value_strings(toolkit, "fingerprints");
    image.toolkit.packages = value_strings(toolkit, "packages");
    return image;
}

static struct os_exclusion read_exclusion(const struct value *value)
{
    value_allow(value, "architectures versions reason");
    struct os_exclusion exclusion = {.architectures = read_architectures(value)};

    exclusion.versions = value_ranges(value, "versions");
    exclusion.reason = value_text(value, "reason");
    return exclusion;
}

static void read_repository(const struct value *root, struct os_recipe *os)
{
    const struct value *toolchain = value_map(root, "tree_toolchain"),
                       *cross = value_map(root, "cross");

    os->keyrings = value_strings(root, "keyrings");
    os->keys = read_places(root, "keys");
    os->keyring_package = value_optional(value_text, root, "keyring_package");
    const char *what_is_signed =
        value_get(root, "signed") ? value_choice(root, "signed", "metadata packages either") : NULL;
    os->signs_packages_only = text_equal(what_is_signed, "packages");
    os->may_sign_packages_only = text_equal(what_is_signed, "either");
    value_each (item, value_list(root, "exclude"))
        list_add(root->document->arena, &os->exclusions, read_exclusion(item));
    value_each (suite, value_list(root, "suites"))
        list_add(root->document->arena, &os->suites, read_suite(suite, os->distro));
    read_kernel(value_map(root, "kernel"), os);
    value_allow(cross, "compiler host_tools extra_module_packages");
    os->cross.extra_module_packages = value_strings(cross, "extra_module_packages");
    os->cross.compiler = value_strings(cross, "compiler");
    os->cross.host_tools = value_get(root, "cross") ? value_pattern(cross, "host_tools") : NULL;
    os->buildroot = read_root(value_map(root, "buildroot"));
    read_guest(value_map(root, "guest"), os);
    if (value_get(root, "image") && os->distro->makes_images)
        os->image = read_image(value_map(root, "image"));
    os->extra_module_packages = value_strings(root, "extra_module_packages");
    os->runtime = value_strings(root, "runtime");
    os->component_runtime = value_strings(root, "fabric_runtime");
    value_allow(toolchain, "packages gcc clang");
    os->tree_toolchain.packages = value_strings(toolchain, "packages");
    os->tree_toolchain.gcc = value_strings(toolchain, "gcc");
    os->tree_toolchain.clang = value_strings(toolchain, "clang");
    if (os->suites.count == 0)
        value_fail(root, "an OS needs `suites`");
}

static const struct distro *read_kind(const struct value *root)
{
    struct arena *arena = root->document->arena;
    const struct distro *const *distro;
    struct strings names = {0};

    for (distro = all_distros; *distro; distro++)
        list_add(arena, &names, (*distro)->name);
    const char *name = value_choice(root, "kind", strings_join(arena, &names, " "));
    for (distro = all_distros; distro[1] && !text_equal((*distro)->name, name);)
        distro++;
    return *distro;
}

void read_os_file(const struct value *root, struct recipes *recipes)
{
    struct arena *arena = root->document->arena;
    struct os_recipe os = {0};

    value_allow(
        root,
        "format version id aliases name kind artifact mock_only notice no_headers mirrors "
        "architectures layout keyrings keys keyring_package signed suites exclude kernel cross "
        "buildroot guest image extra_module_packages runtime fabric_runtime tree_toolchain "
        "quirks releases");
    os.id = text_lower(arena, value_word(root, "id"));
    os.aliases = value_strings(root, "aliases");
    os.name = value_text(root, "name");
    os.distro = read_kind(root);
    os.format = value_get(root, "artifact") ? format_from_value(root, "artifact") : all_formats[0];
    os.mock_only = value_flag(root, "mock_only");
    os.notice = value_optional(value_text, root, "notice");
    read_mirrors(root, os.id, recipes);
    os.architectures = read_architectures(root);
    os.layout = layout_from_value(value_map(root, "layout"));
    os.quirks = quirks_from_value(value_map(root, "quirks"));
    os.has_quirks = value_get(root, "quirks") != NULL;
    if (!os.distro->open)
        os.no_headers = value_text(root, "no_headers");
    else
        read_repository(root, &os);
    value_each (release, value_list(root, "releases"))
        list_add(arena, &os.releases, read_release(release, !os.no_headers));
    if (os.architectures.count == 0 || os.releases.count == 0)
        value_fail(root, "an OS needs `architectures` and `releases`");
    RETURN_IF_LISTED(&recipes->systems, id, os.id);
    list_add(arena, &recipes->systems, os);
}
