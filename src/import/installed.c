#include "distro/repos.h"
#include "import/import.h"

static int read_os(struct arena *arena, int root_fd, const char *name, struct request *request)
{
    const char *text = os_release_of(arena, root_fd);
    const char *id = os_release_value(arena, text, "ID");
    const char *version = os_release_value(arena, text, "VERSION_ID");

    if (!id || !version)
        return fail(STATUS_TARGET,
                    "%s has no os-release file with an ID and a VERSION_ID\n"
                    "Name the top of a root file system, of a released OS.",
                    name);
    if (!os_matches(arena, request->os, id, version,
                    os_release_value(arena, text, "VERSION_CODENAME")))
        return fail(STATUS_USAGE, "%s holds %s:%s, and --os says %s", name, id, version,
                    request->os);
    request->os = arena_printf(arena, "%s:%s", id, version);
    return 0;
}

static int read_arch(int root_fd, const char *name, struct request *request)
{
    const struct arch *const known[] = {arch_find("x86_64"), arch_find("aarch64")}, *arch = NULL;
    const uint16_t machine = elf_machine_of_root(root_fd);

    for (size_t i = 0; i < ARRAY_SIZE(known); i++)
        arch = known[i]->elf_machine == machine ? known[i] : arch;
    if (!arch)
        return fail(STATUS_TARGET, "%s has no /bin/sh for x86_64 or aarch64", name);
    if (request->arch && request->arch != arch)
        return fail(STATUS_USAGE, "%s is an %s system, and --arch says %s", name, arch->name,
                    request->arch->name);
    request->arch = arch;
    return 0;
}

static int read_kernels(struct arena *arena, int root_fd, const char *name, struct request *request)
{
    const struct strings installed = installed_kernels(arena, root_fd);
    struct strings chosen = {0};

    if (installed.count == 0)
        return fail(STATUS_TARGET,
                    "%s has no kernel below /lib/modules\n"
                    "Install one there, or use --os and --kernel.",
                    name);
    list_each (wanted, &request->kernels) {
        const char *newest = NULL;
        list_each (release, &installed)
            newest = kernel_matches(*wanted, *release, *release) ? *release : newest;
        if (!newest)
            return fail(STATUS_TARGET, "%s has no kernel %s\nIt has: %s.", name, *wanted,
                        strings_join(arena, &installed, ", "));
        strings_add_once(arena, &chosen, newest);
    }
    request->kernels = chosen.count > 0 ? chosen : installed;
    return 0;
}

int request_from_root(struct arena *arena, const char *root, const char *name,
                      struct request *request)
{
    autoclose int root_fd = tree_open_root(root);

    if (root_fd < 0)
        return fail(STATUS_INPUT, "--from-root: %s", error_text());
    TRY(read_os(arena, root_fd, name, request));
    TRY(read_arch(root_fd, name, request));
    TRY(read_kernels(arena, root_fd, name, request));
    log_line("root", "%s holds %s for %s, with %s", name, request->os, request->arch->name,
             strings_join(arena, &request->kernels, " and "));
    return 0;
}
