#include "node/state.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/log.h"

#define SEEN_FILE STATE_DIRECTORY "/seen"

static int open_directory(const struct host *host)
{
    const char *directory = host_path(host, STATE_DIRECTORY);

    TRY(make_directories(directory, 0755));
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? fail(STATUS_OTHER, "cannot open %s: %m", directory) : fd;
}

int state_lock(const struct host *host)
{
    autoclose int fd = open_directory(host);

    TRY(fd);
    TRY(file_lock(fd, LOCK_EX, host_path(host, STATE_DIRECTORY)));
    return take_fd(&fd);
}

int state_try_lock(const struct host *host)
{
    autoclose int fd = open_directory(host);

    TRY(fd);
    return flock(fd, LOCK_EX | LOCK_NB) < 0 ? fail(STATUS_OTHER, "another nvbuild-node is at work")
                                            : take_fd(&fd);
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
    list_each (address, addresses)
        strings_add_once(host->arena, &seen, *address);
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
    return host_has(host, mark_of(host, hardware));
}

double state_age(const struct host *host, const char *hardware)
{
    return seconds_now() - strtod(host_text(host, mark_of(host, hardware)), NULL);
}
