/* Debian Policy 9.12: a package asks for a reboot by touching one file, and names itself in
 * another. */
#include "installer/sysroot.h"
#include "protocol/node_files.h"

#define SENTINEL "run/reboot-required"
#define PACKAGES SENTINEL ".pkgs"
#define OWN_ENTRY "nvbuild-nvidia"

/* The sentinel's time, if we made it. A later one shows that somebody else wants a reboot too. */
#define OWN_TIME_FILE STATE_DIRECTORY "/sentinel-time"

static const char *sentinel_time(const struct sysroot *root)
{
    autoclose int fd = tree_open(root->fd, SENTINEL, O_PATH);
    struct stat info;

    return fstat(fd, &info) == 0 ? arena_printf(root->arena, "%lld", (long long)info.st_mtime)
                                 : NULL;
}

static int make_sentinel(const struct sysroot *root, int run_fd)
{
    static const char text[] = "*** System restart required ***\n";
    autoclose int fd =
        openat(run_fd, path_name(SENTINEL), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    /* In the past, so that a touch in this very second shows. */
    const struct timespec past = {.tv_sec = time(NULL) - 2};

    if (fd < 0)
        return errno == EEXIST ? 0 : fail(STATUS_OTHER, "cannot create /" SENTINEL ": %m");
    TRY(fd_write_all(fd, SENTINEL, text, strlen(text)));
    futimens(fd, (struct timespec[]){past, past});
    return sysroot_write_text(root, OWN_TIME_FILE,
                              arena_printf(root->arena, "%lld", (long long)past.tv_sec));
}

int reboot_request(const struct sysroot *root)
{
    const char *packages = root_text(root, PACKAGES);
    autoclose int run_fd = TRY(tree_make_directories(root->fd, "run"));

    if (!text_matches(packages, "^" OWN_ENTRY "$")) {
        const char *line =
            *packages && !ends_with(packages, "\n") ? "\n" OWN_ENTRY "\n" : OWN_ENTRY "\n";
        autoclose int fd =
            openat(run_fd, path_name(PACKAGES), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
        if (fd < 0)
            return fail(STATUS_OTHER, "cannot open /" PACKAGES ": %m");
        TRY(fd_write_all(fd, PACKAGES, line, strlen(line)));
    }
    return make_sentinel(root, run_fd);
}

int reboot_withdraw(const struct sysroot *root)
{
    struct arena *arena = root->arena;
    struct strings packages = text_split(arena, root_text(root, PACKAGES), "\n");
    const bool is_ours = text_equal(sentinel_time(root), root_text(root, OWN_TIME_FILE));

    if (root->is_dry_run || (!is_ours && !strings_contain(&packages, OWN_ENTRY)))
        return 0;
    list_keep(package, &packages, !text_equal(*package, OWN_ENTRY));
    if (packages.count > 0) {
        TRY(sysroot_write_text(root, PACKAGES,
                               arena_printf(arena, "%s\n", strings_join(arena, &packages, "\n"))));
    } else {
        if (is_ours)
            TRY(sysroot_remove(root, SENTINEL, false));
        TRY(sysroot_remove(root, PACKAGES, false));
    }
    return sysroot_remove(root, OWN_TIME_FILE, false);
}
