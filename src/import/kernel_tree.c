#include "import/kernel_tree.h"

#include "artifact/module.h"
#include "crypto/key.h"
#include "import/import.h"

/* As the kernel's own scripts/package/install-extmod-build chooses, and what distributions add. */
static const char needed[] =
    ".config .kernelvariables Kbuild Kconfig Makefile.rhelver Module.symvers include scripts "
    "tools/bpf/resolve_btfids/resolve_btfids tools/objtool/objtool";
static const char needed_of_arch[] =
    "Kbuild Makefile Makefile.postlink Makefile_32.cpu include kernel/module.lds module.lds tools";

static const char *text_of(struct arena *arena, const char *directory, const char *name)
{
    return file_text(arena, path_join(arena, directory, name));
}

static bool has(struct arena *arena, const char *directory, const char *name)
{
    autoclose int fd = file_open(path_join(arena, directory, name));

    return fd >= 0 && extent_of_file(fd).size > 0;
}

static int find_source(struct arena *arena, struct kernel_tree *tree)
{
    const char *makefile = text_of(arena, tree->build, "Makefile");
    const char *included = text_line_after(arena, makefile, "include ");

    tree->source = tree->build;
    if (text_line_after(arena, makefile, "PATCHLEVEL ="))
        return 0;
    const char *places[] = {path_join(arena, tree->build, "source"),
                            !included ? ""
                            : *included == '/'
                                ? path_parent(arena, included)
                                : path_join(arena, tree->build, path_parent(arena, included))};
    for (size_t i = 0; i < ARRAY_SIZE(places); i++)
        if (*places[i] &&
            text_line_after(arena, text_of(arena, places[i], "Makefile"), "PATCHLEVEL ="))
            return directory_find(arena, "kernel-tree", places[i], &tree->source);
    return fail(STATUS_INPUT,
                "%s is not a kernel tree: neither it nor its `source` has the kernel's Makefile\n"
                "Name the directory that a kernel was built in, or that of its installed headers.",
                tree->build);
}

static int check_prepared(struct arena *arena, const struct kernel_tree *tree)
{
    static const char *const steps[][2] = {
        {".config", "Configure and build the kernel first."},
        {"include/generated/autoconf.h", "Build the kernel first."},
        {"include/generated/utsrelease.h", "Build the kernel first."},
        {"include/config/auto.conf", "Build the kernel first."},
        {"scripts/mod/modpost", "Build the kernel first, with CONFIG_MODULES=y."},
        {"Module.symvers", "`make modules_prepare` is not enough; run `make vmlinux modules`."},
    };
    static const char *const options[] = {"MODULES", "PCI", "MMU_NOTIFIER"};
    const char *built = text_of(arena, tree->build, "include/config/auto.conf");

    for (size_t i = 0; *tree->config && i < ARRAY_SIZE(options); i++)
        if (!kernel_config_enabled(arena, tree->config, options[i]))
            return fail(STATUS_TARGET,
                        "the kernel in %s lacks CONFIG_%s=y, which the driver needs\nBuild the "
                        "kernel with it.",
                        tree->build, options[i]);
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
        if (!has(arena, tree->build, steps[i][0]))
            return fail(STATUS_INPUT, "the kernel tree %s has no %s\n%s", tree->build, steps[i][0],
                        steps[i][1]);
    const char *all = arena_printf(arena, "\n%s\n", built);
    strings_each (line, text_split(arena, tree->config, "\n"))
        if (*line != '#' && ends_with(line, "=y") && !strstr(all, line))
            return fail(STATUS_INPUT,
                        "in %s, .config has %s, and the tree was not built with that\n"
                        "Build the kernel again.",
                        tree->build, line);
    return 0;
}

static const struct arch *arch_of_helpers(struct arena *arena, const struct kernel_tree *tree)
{
    autoclose int fd = file_open(path_join(arena, tree->build, "scripts/mod/modpost"));
    automapping struct mapping program = {0};
    struct elf_facts elf;

    return fd >= 0 && mapping_open_whole(&program, fd, "modpost") == 0 &&
                   elf_read(arena, program.data, program.size, &elf) &&
                   elf.machine == arch_host()->elf_machine
               ? arch_host()
               : tree->arch;
}

int kernel_tree_open(struct arena *arena, const char *path, struct kernel_tree *ret)
{
    struct kernel_tree tree = {0};

    TRY(directory_find(arena, "kernel-tree", path, &tree.build));
    TRY(find_source(arena, &tree));
    tree.config = text_of(arena, tree.build, ".config");
    TRY(check_prepared(arena, &tree));
    const char *release =
        text_line_after(arena, text_of(arena, tree.build, "include/generated/utsrelease.h"),
                        "#define UTS_RELEASE \"");
    tree.release = release ? text_before(arena, release, "\"") : NULL;
    tree.compiler = kernel_config_value(arena, tree.config, "CC_VERSION_TEXT");
    tree.arch = kernel_config_enabled(arena, tree.config, "X86_64")  ? arch_find("x86_64")
                : kernel_config_enabled(arena, tree.config, "ARM64") ? arch_find("aarch64")
                                                                     : NULL;
    if (!tree.release || !text_is_word(tree.release) || !tree.compiler)
        return fail(STATUS_INPUT, "%s gives no usable UTS_RELEASE or CONFIG_CC_VERSION_TEXT", path);
    if (!tree.arch)
        return fail(STATUS_TARGET, "the kernel in %s is for neither x86_64 nor aarch64", path);
    const char *makefile = text_of(arena, tree.source, "Makefile");
    const char *major = text_line_after(arena, makefile, "VERSION =");
    const char *sublevel = text_line_after(arena, makefile, "SUBLEVEL =");
    tree.version = arena_printf(arena, "%s.%s.%s", major ?: "0",
                                text_line_after(arena, makefile, "PATCHLEVEL ="), sublevel ?: "0");
    tree.helpers_arch = arch_of_helpers(arena, &tree);
    *ret = tree;
    return 0;
}

static void add_parts(struct arena *arena, const char *from, const char *to, const char *names,
                      struct directory_copy *copy)
{
    strings_each (name, text_split(arena, names, " "))
        list_add(arena, &copy->parts,
                 (struct directory_part){path_join(arena, from, name), path_join(arena, to, name),
                                         NULL});
}

static void add_tree(struct arena *arena, const struct kernel_tree *tree, const char *from,
                     const char *to, struct directory_copy *copy)
{
    const char *arch = path_join(arena, "arch", tree->arch->source_name);

    add_parts(arena, from, to, needed, copy);
    add_parts(arena, path_join(arena, from, arch), path_join(arena, to, arch), needed_of_arch,
              copy);
    if (text_equal(from, tree->source))
        add_parts(arena, from, to, "Makefile", copy);
    else /* Its own names a path of this host. */
        list_add(arena, &copy->parts,
                 (struct directory_part){.to = path_join(arena, to, "Makefile"),
                                         .text = "include /" TREE_SOURCE_DIR "/Makefile\n"});
}

int kernel_tree_import(struct arena *arena, const struct cache *cache,
                       const struct kernel_tree *tree, struct lock_input *ret)
{
    struct directory_copy copy = {.top = tree->source, .skip_objects = true};

    add_tree(arena, tree, tree->build, TREE_BUILD_DIR, &copy);
    if (!text_equal(tree->source, tree->build))
        add_tree(arena, tree, tree->source, TREE_SOURCE_DIR, &copy);
    *ret = (struct lock_input){
        .blob = {.name = "kernel-tree"}, .role = INPUT_HEADERS, .version = tree->release};
    return directory_import(arena, cache, &copy, ret);
}

struct tree_key kernel_tree_key(struct arena *arena, const struct kernel_tree *tree)
{
    const char *named = kernel_config_value(arena, tree->config, "MODULE_SIG_KEY");
    struct tree_key found = {.forced =
                                 kernel_config_enabled(arena, tree->config, "MODULE_SIG_FORCE")};

    if (named && *named &&
        (token_is_uri(named) || has(arena, *named == '/' ? "" : tree->build, named)))
        found.key =
            token_is_uri(named) || *named == '/' ? named : path_join(arena, tree->build, named);
    if (has(arena, tree->build, "certs/signing_key.x509"))
        found.certificate = path_join(arena, tree->build, "certs/signing_key.x509");
    return found;
}

/* --toolchain: the user's own compiler for a kernel tree. */

/* Of a root file system, a compile needs none of these. */
static const char unused_in_root[] = "boot build dev home media mnt proc root run src sys tmp var";

int toolchain_import(struct arena *arena, const struct cache *cache, const char *directory,
                     struct lock_input *ret)
{
    struct directory_copy copy = {0};
    struct strings names;
    const char *top;

    TRY(directory_find(arena, "toolchain", directory, &top));
    autoclose int fd = TRY(tree_open_root(top));
    bool is_root = tree_has(fd, "usr/bin/env") && tree_has(fd, "bin/sh");
    if (!is_root && !tree_has(fd, "bin"))
        return fail(STATUS_INPUT,
                    "--toolchain %s has neither bin/ nor /usr/bin/env\n"
                    "Name a compiler's prefix, or the root of the image that built the kernel.",
                    directory);
    TRY(directory_list(arena, fd, top, &names));
    copy.top = is_root ? NULL : top;
    list_each (name, &names)
        if (is_root && !word_in(*name, unused_in_root))
            list_add(arena, &copy.parts,
                     (struct directory_part){path_join(arena, top, *name), *name, NULL});
    if (!is_root)
        list_add(arena, &copy.parts, (struct directory_part){top, TOOLCHAIN_DIR, NULL});
    *ret = (struct lock_input){
        .blob = {.name = "toolchain"}, .role = INPUT_TOOLCHAIN, .version = "local"};
    TRY(directory_import(arena, cache, &copy, ret));
    return is_root;
}
