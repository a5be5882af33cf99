#include "installer/guard.h"

/* dnf's own setting, as the versionlock plug-in may be missing, and cannot be run from outside. */
#define DNF_CONF "etc/dnf/dnf.conf"
#define DNF_KEY "excludepkgs"

/* Not kernel*, which would take in kernel-headers, and with that every C compiler. */
#define DNF_KERNELS                                                                                \
    "kernel,kernel-core,kernel-modules*,kernel-devel*,kernel-uki*,kernel-64k*,kernel-rt*,"         \
    "kernel-debug*,kernel-drivers*,kernel-hwe*,kernel[0-9]*"
#define DNF_LINE DNF_KEY "=" DNF_KERNELS "\n"

/* Of two lines with one key, dnf takes the last, so the user's own line gets the patterns. */
static const char *with_exclusion(struct arena *arena, const char *text)
{
    const char *section = NULL, *value = NULL;
    bool is_main = false;

    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        const char *own = text_before(arena, line, "\n");
        if (*own == '[')
            is_main = starts_with(own, "[main]");
        if (*own == '[' && is_main)
            section = line + strlen(own);
        if (is_main && text_matches(own, "^" DNF_KEY "[ \t]*="))
            value = strchr(line, '=') + 1;
    }
    if (value)
        return arena_printf(arena, "%.*s" DNF_KERNELS ",%s", (int)(value - text), text, value);
    if (!section)
        return arena_printf(arena, "[main]\n" DNF_LINE "%s", text);
    return arena_printf(arena, "%.*s\n" DNF_LINE "%s", (int)(section - text), text,
                        section + (*section != '\0'));
}

/* It may hold a proxy's password, so it keeps its mode. */
static int write_dnf_conf(const struct sysroot *root, const char *text)
{
    autoclose int fd = tree_open(root->fd, DNF_CONF, O_PATH);

    if (root_link(root, DNF_CONF))
        return fail(STATUS_TARGET,
                    "%s is a link, and nvbuild would replace it\nPut this in its [main]: " DNF_KEY
                    "=" DNF_KERNELS,
                    path_join(root->arena, root->path, DNF_CONF));
    return sysroot_put(root,
                       &(struct root_file){.path = DNF_CONF,
                                           .mode = fd >= 0 ? fd_mode(fd) & 07777 : 0644,
                                           .size = (int64_t)strlen(text)},
                       text);
}

int dnf_exclude_kernels(struct sysroot *root)
{
    const char *text = root_text(root, DNF_CONF);

    if (strstr(text, DNF_KERNELS))
        return 0;
    strings_add_once(root->arena, &root->record.held_packages, DNF_KERNELS);
    TRY(sysroot_save_record(root));
    return write_dnf_conf(root, with_exclusion(root->arena, text));
}

static int release_with_dnf(const struct sysroot *root)
{
    const char *text = root_text(root, DNF_CONF);

    if (!strstr(text, DNF_KERNELS))
        return 0;
    text = text_replace(root->arena, text, DNF_LINE, "");
    return write_dnf_conf(root, text_replace(root->arena, text, DNF_KERNELS ",", ""));
}

static int release_with_dpkg(const struct sysroot *root)
{
    const char *argv[] = {NULL,
                          arena_printf(root->arena, "--root=%s", root->path),
                          "--admindir=/proc/self/fd/3",
                          "--force-not-root",
                          "--log=/dev/null",
                          "--set-selections",
                          NULL};
    autobuffer struct buffer lines = {0};

    if (root->record.held_packages.count == 0 || root->is_dry_run)
        return 0;
    list_each (package, &root->record.held_packages)
        buffer_printf(&lines, "%s install\n", *package);
    TRY(program_require(root->arena, "dpkg", "dpkg", &argv[0]));
    autoclose int database_fd = TRY(tree_open_for_program(root->fd, "var/lib/dpkg", "."));
    autoclose int input = TRY(file_in_memory(lines.data, lines.size));
    return process_expect_of(
        root->arena,
        (struct process){
            .argv = argv, .input_fd = input, .extra_fd = database_fd, .prepare = use_system_umask},
        NULL);
}

int holds_release(struct sysroot *root)
{
    TRY(strings_contain(&root->record.held_packages, DNF_KERNELS) ? release_with_dnf(root)
                                                                  : release_with_dpkg(root));
    root->record.held_packages = (struct strings){0};
    return 0;
}
