#include "base/system.h"

#include <elf.h>

#include "base/tree.h"

const char *os_release_value(struct arena *arena, const char *text, const char *name)
{
    strings_each (line, text_split(arena, text, "\n")) {
        const char *value = after_prefix(line, arena_printf(arena, "%s=", name));
        if (value)
            return text_before(arena, value + strspn(value, "\"'"), "\"'");
    }
    return NULL;
}

const char *os_release_of(struct arena *arena, int root_fd)
{
    return tree_text(arena, root_fd,
                     tree_has(root_fd, "etc/os-release") ? "etc/os-release" : "usr/lib/os-release");
}

bool kernel_is_installed(int root_fd, const char *release)
{
    autoarena struct arena arena = {0};

    return tree_has(root_fd, arena_printf(&arena, "lib/modules/%s/modules.order", release));
}

struct strings installed_kernels(struct arena *arena, int root_fd)
{
    struct strings names = tree_list(arena, root_fd, "lib/modules");

    list_keep(name, &names, text_is_word(*name) && kernel_is_installed(root_fd, *name));
    versions_sort(&names);
    return names;
}

const char *kernel_config_value(struct arena *arena, const char *config, const char *option)
{
    const char *line = arena_printf(arena, "\nCONFIG_%s=", option);
    const char *value = after_prefix(config, line + 1), *found = strstr(config, line);

    if (!value && !found)
        return NULL;
    value = value ?: found + strlen(line);
    value += *value == '"';
    return text_before(arena, value, "\"\n");
}

bool kernel_config_enabled(struct arena *arena, const char *config, const char *option)
{
    return text_equal(kernel_config_value(arena, config, option), "y");
}

long compiler_major_version(struct arena *arena, const char *description)
{
    strings_each (word, text_split(arena, description, " "))
        if (text_matches(word, "^[0-9]+\\.[0-9]+\\.[0-9]+(-[^)]*|git)?$"))
            return strtol(word, NULL, 10);
    return -1;
}

uint16_t elf_machine_of_root(int root_fd)
{
    autoclose int fd = tree_open(root_fd, "bin/sh", O_RDONLY | O_NONBLOCK);
    Elf32_Ehdr header; /* a 64-bit one starts alike */

    return fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
                   memcmp(header.e_ident, ELFMAG, SELFMAG) == 0
               ? header.e_machine
               : 0;
}

/* The prebuilt programs in a kernel's headers that kbuild runs for an external module. */

const struct kbuild_helper kbuild_helpers[] = {
    {"scripts/basic/fixdep", NULL},
    {"scripts/mod/modpost", NULL},
    {"scripts/gendwarfksyms/gendwarfksyms", "GENDWARFKSYMS"},
    {"tools/objtool/objtool", "OBJTOOL"},
    {"tools/objtool/objtool", "STACK_VALIDATION"}, /* before CONFIG_OBJTOOL existed */
    {NULL, NULL},
};
