/* libsolv's reader would drop each package's status and its source's version. */
#include "distro/apt/installed.h"

#include "base/tree.h"
#include "distro/packages.h"

enum {
    STATUS_SIZE_LIMIT = 64 << 20
};

static void add_package(struct arena *arena, const char *paragraph, const char *os,
                        struct lock_inputs *inputs)
{
    const char *status = text_line_after(arena, paragraph, "Status:");
    const char *source = text_line_after(arena, paragraph, "Source:");
    const struct strings words = text_split(arena, source ? source : "", " ()");
    struct package package = {.name = text_line_after(arena, paragraph, "Package:"),
                              .version = text_line_after(arena, paragraph, "Version:"),
                              .arch = text_line_after(arena, paragraph, "Architecture:")};

    /* The database also has packages of which only the settings are left. */
    if (!status || ends_with(status, " config-files") || ends_with(status, " not-installed") ||
        !package.name || !package.version || !package.arch)
        return;
    package.source = words.count > 0 ? words.items[0] : package.name;
    package.source_version = words.count > 1 ? words.items[1] : NULL;
    list_add(arena, inputs, package_input(arena, os, &package, FILE_DEB, INPUT_IMAGE));
}

int apt_list_installed(struct arena *arena, const char *root, const char *os,
                       struct lock_inputs *ret)
{
    autoclose int root_fd = tree_open_root(root);
    autobuffer struct buffer text = {0};

    TRY(root_fd);
    TRY(tree_read(root_fd, "var/lib/dpkg/status", STATUS_SIZE_LIMIT, &text));
    for (const char *rest = buffer_text(&text); *rest;) {
        const char *gap = strstr(rest, "\n\n");
        const size_t length = gap ? (size_t)(gap - rest) + 2 : strlen(rest);
        add_package(arena, arena_strndup(arena, rest, length), os, ret);
        rest += length;
    }
    return ret->count > 0;
}
