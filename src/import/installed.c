#include "distro/repos.h"
#include "distro/target.h"
#include "import/import.h"

static int read_os(struct arena *arena, int root_fd, const char *name, struct request *request)
{
    autobuffer struct buffer text = {0};
    int found = tree_read(root_fd, "etc/os-release", DOCUMENT_SIZE_LIMIT, &text);

    TRY(found == 0 ? tree_read(root_fd, "usr/lib/os-release", DOCUMENT_SIZE_LIMIT, &text) : found);
    const char *id = os_release_value(arena, buffer_text(&text), "ID");
    const char *version = os_release_value(arena, buffer_text(&text), "VERSION_ID");
    if (!id || !version)
        return fail(STATUS_TARGET,
                    "%s has no os-release file with an ID and a VERSION_ID\n"
                    "Name the top of a root file system, of a released OS.",
                    name);
    if (!os_matches(arena, request->os, id, version,
                    os_release_value(arena, buffer_text(&text), "VERSION_CODENAME")))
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

/* A directory that only headers or DKMS left behind has no modules.order. */
static int list_kernels(struct arena *arena, int root_fd, struct strings *ret)
{
    autoclose int modules_fd = tree_open(root_fd, "lib/modules", O_RDONLY | O_DIRECTORY);
    struct strings names = {0};

    if (modules_fd >= 0)
        TRY(directory_list(arena, modules_fd, "lib/modules", &names));
    list_each (release, &names) {
        autoclose int fd = tree_open(
            root_fd, arena_printf(arena, "lib/modules/%s/modules.order", *release), O_PATH);
        if (fd >= 0 && text_is_word(*release))
            list_add(arena, ret, *release);
    }
    versions_sort(ret);
    return 0;
}

static int read_kernels(struct arena *arena, int root_fd, const char *name, struct request *request)
{
    struct strings installed = {0}, chosen = {0};

    TRY(list_kernels(arena, root_fd, &installed));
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
