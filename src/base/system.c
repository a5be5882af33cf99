#include "base/system.h"

#include <elf.h>

#include "base/tree.h"

const char *os_release_value(struct arena *arena, const char *text, const char *name)
{
    const char *prefix = arena_printf(arena, "%s=", name);

    strings_each (line, text_split(arena, text, "\n")) {
        const char *value = after_prefix(line, prefix);
        if (value) {
            value += strspn(value, "\"'");
            return arena_strndup(arena, value, strcspn(value, "\"'"));
        }
    }
    return NULL;
}

struct installed_packages dpkg_installed(struct arena *arena, const char *status,
                                         const char *pattern)
{
    struct installed_packages packages = {0};
    const char *name = NULL;

    for (const char *line = status, *end; *line; line = end + (*end != '\0')) {
        end = strchrnul(line, '\n');
        const char *value = after_prefix(line, "Package: ");
        if (value)
            name = arena_strndup(arena, value, (size_t)(end - value));
        if (!name || !(value = after_prefix(line, "Status: ")))
            continue;
        const char *state = arena_strndup(arena, value, (size_t)(end - value));
        if (!ends_with(state, "not-installed") && !ends_with(state, "config-files") &&
            text_matches(name, pattern))
            list_add(arena, &packages,
                     (struct installed_package){name, starts_with(state, "hold ")});
    }
    return packages;
}

const char *kernel_config_value(struct arena *arena, const char *config, const char *option)
{
    const char *line = arena_printf(arena, "\nCONFIG_%s=", option);
    const char *value = after_prefix(config, line + 1), *found = strstr(config, line);

    if (!value && !found)
        return NULL;
    value = value ? value : found + strlen(line);
    value += *value == '"';
    return arena_strndup(arena, value, strcspn(value, "\"\n"));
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
