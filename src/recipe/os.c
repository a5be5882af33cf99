/* A recipe of the format nvbuild-os. */
#include "recipe/read.h"

static struct suite_recipe read_suite(const struct node *node)
{
    struct suite_recipe suite;

    node_allow(node, "name mirror components optional last_resort snapshot");
    suite.name = node_path(node, "name");
    suite.mirror = node_word(node, "mirror");
    suite.components = node_strings(node, "components");
    suite.optional = node_flag(node, "optional");
    suite.last_resort = node_flag(node, "last_resort");
    suite.snapshot = read_snapshot(node);
    if (suite.components.count == 0)
        node_fail(node, "a suite needs `components`");
    return suite;
}

static struct os_release read_release(const struct node *node, bool is_signed)
{
    struct os_release release;

    node_allow(node, "version also codename default kernels fingerprints");
    release.version = node_word(node, "version");
    release.also = node_optional(node_pattern, node, "also");
    release.codename = node_optional(node_word, node, "codename");
    release.is_default = node_flag(node, "default");
    release.kernel_patterns = read_patterns(node, "kernels");
    release.fingerprints = node_strings(node, "fingerprints");
    list_each (fingerprint, &release.fingerprints)
        if (!text_matches(*fingerprint, "^([0-9A-Fa-f]{40}|[0-9A-Fa-f]{64})$"))
            node_fail(node, "fingerprints: \"%s\" is not a whole key fingerprint", *fingerprint);
    if (is_signed && release.fingerprints.count == 0)
        node_fail(node, "a release needs the `fingerprints` of the keys that sign it");
    return release;
}

static void read_kernel(const struct node *node, struct os_recipe *os)
{
    node_allow(node, "headers_package image_packages build_dir source_dir abi flavors");
    os->kernel.headers_package = node_text(node, "headers_package");
    os->kernel.image_packages = node_strings(node, "image_packages");
    os->kernel.build_dir = node_path(node, "build_dir");
    os->kernel.source_dir = node_path(node, "source_dir");
    os->kernel.abi_pattern = node_pattern(node, "abi");
    node_each (flavor, node_map(node, "flavors"))
        list_add(node->document->arena, &os->kernel.flavors,
                 (struct flavor_recipe){flavor->key, node_text(flavor, NULL)});
    if (!ends_with(os->kernel.headers_package, "{release}"))
        node_fail(node, "headers_package must end with {release}");
    if (os->kernel.flavors.count == 0)
        node_fail(node, "a kernel needs `flavors`");
}

static struct root_recipe read_root(const struct node *node)
{
    struct root_recipe recipe;

    node_allow(node, "packages omit skeleton");
    recipe.packages = node_strings(node, "packages");
    recipe.omit = node_strings(node, "omit");
    recipe.skeleton = skeleton_from_node(node_map(node, "skeleton"));
    return recipe;
}

static void read_repository(const struct node *root, struct os_recipe *os)
{
    const struct node *toolchain = node_map(root, "tree_toolchain");

    os->keyrings = node_strings(root, "keyrings");
    os->keyring_package = node_optional(node_text, root, "keyring_package");
    node_each (suite, node_list(root, "suites"))
        list_add(root->document->arena, &os->suites, read_suite(suite));
    read_kernel(node_map(root, "kernel"), os);
    os->buildroot = read_root(node_map(root, "buildroot"));
    os->guest = read_root(node_map(root, "guest"));
    os->runtime = node_strings(root, "runtime");
    node_allow(toolchain, "packages gcc clang");
    os->tree_toolchain.packages = node_strings(toolchain, "packages");
    os->tree_toolchain.gcc = node_strings(toolchain, "gcc");
    os->tree_toolchain.clang = node_strings(toolchain, "clang");
    if (os->suites.count == 0)
        node_fail(root, "an OS needs `suites`");
}

void read_os_file(const struct node *root, struct recipes *recipes)
{
    struct arena *arena = root->document->arena;
    struct os_recipe os = {0};

    node_allow(root,
               "format version id name kind artifact no_headers mirrors architectures layout "
               "keyrings keyring_package suites kernel buildroot guest runtime tree_toolchain "
               "releases");
    os.id = text_lower(arena, node_word(root, "id"));
    os.name = node_text(root, "name");
    os.kind = node_choice(root, "kind", "apt tree");
    os.format = node_get(root, "artifact") ? node_choice(root, "artifact", FORMAT_CHOICES) : NULL;
    read_mirrors(root, os.id, recipes);
    node_each (name, node_list(root, "architectures")) {
        const struct arch *arch = arch_find(node_text(name, NULL));
        if (arch)
            list_add(arena, &os.architectures, arch->name);
        else
            node_fail(name, "expected x86_64 or aarch64");
    }
    os.layout = layout_from_node(node_map(root, "layout"));
    if (text_equal(os.kind, "tree"))
        os.no_headers = node_text(root, "no_headers");
    else
        read_repository(root, &os);
    node_each (release, node_list(root, "releases"))
        list_add(arena, &os.releases, read_release(release, !os.no_headers));
    if (os.architectures.count == 0 || os.releases.count == 0)
        node_fail(root, "an OS needs `architectures` and `releases`");
    RETURN_IF_LISTED(&recipes->systems, id, os.id);
    list_add(arena, &recipes->systems, os);
}
