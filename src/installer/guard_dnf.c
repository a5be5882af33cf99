/*
 * The guard for dnf. Its plug-in, builder/node/dnf-plugin.py, writes lines to the agent:
 *   kernel NUMBER RELEASE wanted|other     a package that comes with that kernel
 *   offer NUMBER NAME OFFER                one of ours, each name's newest first
 *   transaction                            these are about to be installed
 * The answer is the NUMBER of each that dnf must exclude.
 */
#include "installer/guard.h"

#define PLUGIN_NAME "nvbuild.py"

extern const char dnf_plugin[];
__asm__(".pushsection .rodata\n"
        "dnf_plugin: .incbin \"builder/node/dnf-plugin.py\"\n"
        ".byte 0\n"
        ".popsection");

/* One for each Python that has dnf. */
static struct strings plugin_directories(const struct sysroot *root)
{
    struct strings directories = {0};

    strings_each (name, root_list(root, "usr/lib")) {
        const char *modules = arena_printf(root->arena, "usr/lib/%s/site-packages", name);
        if (starts_with(name, "python3") && root_has(root, path_join(root->arena, modules, "dnf")))
            list_add(root->arena, &directories, path_join(root->arena, modules, "dnf-plugins"));
    }
    return directories;
}

/* dnf5 runs no such plug-in. Packages have a relation for it, and a tarball needs an exclusion. */
static int guard_without_plugin(struct sysroot *root, const struct situation *situation)
{
    const struct strings served = store_kernels(root->arena, &situation->store, NULL);
    bool excludes = !list_any(driver, &situation->store.drivers, (*driver)->part->package);

    list_each (kernel, &served)
        excludes &= strings_contain(&situation->kernels.installed, *kernel) ||
                    version_compare(*kernel, situation->kernels.next ?: "") < 0 ||
                    policy_objection(situation, *kernel);
    if (!excludes) {
        TRY(sysroot_remove(root, HELD_FILE, false));
        return holds_release(root);
    }
    TRY(dnf_exclude_kernels(root));
    return sysroot_write_text(root, HELD_FILE,
                              ANY_KERNEL "\ndnf.conf excludes new kernels until one has modules\n"
                                         "Install an artifact for the next kernel.\n");
}

int guard_dnf_install_hooks(struct sysroot *root, const struct situation *situation,
                            const char *agent)
{
    const struct strings directories = plugin_directories(root);
    const char *text = text_replace(root->arena, dnf_plugin, "@AGENT@", agent);

    list_each (directory, &directories) {
        owned_announce_directory(root, *directory);
        TRY(sysroot_save_record(root));
        TRY(owned_put(root,
                      &(struct root_file){.path = path_join(root->arena, *directory, PLUGIN_NAME),
                                          .mode = 0644,
                                          .size = (int64_t)strlen(text)},
                      text));
    }
    if (root_has(root, "usr/bin/dnf5") || (directories.count == 0 && root_has(root, "usr/bin/dnf")))
        return guard_without_plugin(root, situation);
    /* If dpkg is running, the next `apt-get update` releases them. */
    holds_release(root);
    return 0;
}

int guard_dnf_remove(struct sysroot *root)
{
    struct strings files = {0};

    strings_each (directory, plugin_directories(root)) {
        const char *cache = path_join(root->arena, directory, "__pycache__");
        strings_each (name, root_list(root, cache))
            if (starts_with(name, "nvbuild."))
                TRY(sysroot_remove(root, path_join(root->arena, cache, name), false));
        TRY(sysroot_remove(root, cache, true));
        list_add(root->arena, &files, path_join(root->arena, directory, PLUGIN_NAME));
    }
    TRY(owned_remove_checked(root, &files));
    return holds_release(root);
}

int guard_dnf_answer(const struct sysroot *root, const struct situation *situation)
{
    struct arena *arena = root->arena;
    autobuffer struct buffer input = {0};
    struct candidates candidates = {0};
    struct strings numbers = {0}, kernels = {0}, wanted = {0};

    TRY(fd_read_all(STDIN_FILENO, "dnf's list of packages", LARGE_FILE_LIMIT, &input));
    const struct strings lines = text_split(arena, buffer_text(&input), "\n");
    list_each (line, &lines) {
        const struct strings words = text_split(arena, *line, " ");
        if (words.count != 4)
            continue;
        struct candidate candidate = {.package = words.items[2], .version = words.items[1]};
        if (text_equal(words.items[0], "offer") &&
            offer_parse(arena, words.items[3], &candidate.offer))
            list_add(arena, &candidates, candidate);
        if (!text_equal(words.items[0], "kernel"))
            continue;
        list_add(arena, &numbers, words.items[1]);
        list_add(arena, &kernels, words.items[2]);
        if (text_equal(words.items[3], "wanted"))
            list_add(arena, &wanted, words.items[2]);
    }
    if (strings_contain(&lines, "transaction"))
        return guard_check(situation, &candidates, &kernels);
    const struct situation foreseen = guard_sift(situation, &candidates);
    list_each (candidate, &candidates)
        if (candidate->is_blocked)
            puts(candidate->version);
    for (size_t i = 0; i < kernels.count; i++)
        if (!strings_contain(&situation->kernels.installed, kernels.items[i]) &&
            policy_objection(&foreseen, kernels.items[i]))
            puts(numbers.items[i]);
    guard_note_held(root, situation, &foreseen, &wanted);
    return 0;
}
