#include "node/host.h"

const char *host_path(const struct host *host, const char *path)
{
    return arena_printf(host->arena, "%s/%s", host->root, path);
}

struct sysroot host_sysroot(const struct host *host)
{
    return (struct sysroot){.arena = host->arena, .path = host_path(host, "."), .fd = host->fd};
}

bool host_bytes(const struct host *host, const char *path, struct buffer *ret)
{
    autoclose int fd = tree_open(host->fd, path, O_RDONLY);

    return fd >= 0 && fd_read_all(fd, path, LARGE_FILE_LIMIT, ret) >= 0;
}

const char *host_read(const struct host *host, const char *path)
{
    autobuffer struct buffer text = {0};

    return host_bytes(host, path, &text) ? text_trim(host->arena, buffer_text(&text)) : NULL;
}

const char *host_text(const struct host *host, const char *path)
{
    return host_read(host, path) ?: "";
}

int host_write(const struct host *host, const char *path, const char *text)
{
    const char *full = host_path(host, path);

    if (!text)
        return !root_has(host, path) || unlink(full) == 0
                   ? 0
                   : fail(STATUS_OTHER, "cannot remove %s: %m", full);
    if (text_equal(host_read(host, path), text_trim(host->arena, text)))
        return 0;
    TRY(make_directories(path_parent(host->arena, full), 0755));
    return file_write(full, 0644, text, strlen(text));
}

int host_tell(const struct host *host, const char *path, const char *text)
{
    const char *full = host_path(host, path);
    autoclose int fd = open(full, O_WRONLY | O_TRUNC | O_CLOEXEC);

    if (fd < 0)
        return fail(STATUS_TARGET, "cannot open %s: %m\nIn a container, it takes privileges.",
                    full);
    return fd_write_all(fd, full, text, strlen(text));
}

const char *host_program(const struct host *host, const char *name)
{
    static const char directories[] =
        "usr/local/sbin usr/local/bin usr/sbin usr/bin sbin bin opt/bin";

    strings_each (directory, text_split(host->arena, directories, " ")) {
        const char *path = host_path(host, path_join(host->arena, directory, name));
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

int host_run(const struct host *host, const char *const *argv, const char **ret_output)
{
    const char *program = host_program(host, argv[0]);

    if (!program)
        return fail(STATUS_TARGET, "this node has no %s", argv[0]);
    struct strings command = strings_of(host->arena, program);
    strings_add_all(host->arena, &command, argv + 1);
    return process_expect(host->arena, command.items, ret_output);
}

static int enter_root(const void *root)
{
    return chroot(root) < 0 || chdir("/") < 0
               ? fail(STATUS_OTHER, "cannot enter %s: %m", (const char *)root)
               : 0;
}

int host_modprobe(const struct host *host, const char *const *arguments, const char **ret_output)
{
    const struct host node = {host->arena, host->outer ?: host->root, NULL, -1};
    const char *program = host_program(&node, "modprobe");

    if (!program)
        return 0;
    struct strings argv =
        strings_of(host->arena, program + (host->outer ? strlen(host->outer) : 0));
    strings_add_all(host->arena, &argv, arguments);
    TRY(process_expect_of(host->arena,
                          (struct process){.argv = argv.items,
                                           .prepare = host->outer ? enter_root : NULL,
                                           .prepare_context = host->outer},
                          ret_output));
    return 1;
}

bool host_systemctl_argv(const struct host *host, const char *const *argv)
{
    return root_has(host, "run/systemd/system") && host_run(host, argv, NULL) == 0;
}

/* The agent cannot decompress a module, and kmod, which the node has for modprobe, can. */
struct strings host_module_depends(const struct host *host, const char *path)
{
    const char *output = "";

    if (host_run(host, TEXTS("modinfo", "-F", "depends", host_path(host, path)), &output) < 0)
        return (struct strings){0};
    return text_split(host->arena, output, ",\n");
}

/* What the agent remembers until the next boot. */

#define SEEN_FILE STATE_DIRECTORY "/seen"

int state_lock(const struct host *host, bool waits)
{
    autoclose int fd = TRY(tree_make_directories(host->fd, STATE_DIRECTORY));

    TRY(file_lock(fd, waits ? LOCK_EX : LOCK_EX | LOCK_NB, host_path(host, STATE_DIRECTORY)));
    return take_fd(&fd);
}

struct strings state_seen_gpus(const struct host *host)
{
    return text_split(host->arena, host_text(host, SEEN_FILE), "\n");
}

int state_note_gpus(const struct host *host, const struct strings *addresses)
{
    struct strings seen = state_seen_gpus(host);

    if (!addresses)
        return host_write(host, SEEN_FILE, NULL);
    strings_merge(host->arena, &seen, addresses);
    return host_write(host, SEEN_FILE, strings_join(host->arena, &seen, "\n"));
}

static const char *mark_of(const struct host *host, const char *hardware)
{
    return path_join(host->arena, STATE_DIRECTORY, hardware);
}

int state_mark(const struct host *host, const char *hardware, bool is_set)
{
    if (is_set == state_is_marked(host, hardware))
        return 0;
    return host_write(host, mark_of(host, hardware),
                      is_set ? arena_printf(host->arena, "%.0f\n", seconds_now()) : NULL);
}

bool state_is_marked(const struct host *host, const char *hardware)
{
    return root_has(host, mark_of(host, hardware));
}

double state_age(const struct host *host, const char *hardware)
{
    return seconds_now() - strtod(host_text(host, mark_of(host, hardware)), NULL);
}
