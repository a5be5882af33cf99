#include "node/xids.h"

#include <fcntl.h>

#include "base/log.h"

/* Those that EKS's node monitor calls fatal, less 109, which an application can cause. */
static const char fatal_xids[] =
    "46 48 54 62 63 64 74 79 95 110 119 120 136 140 142 143 151 155 156 158";

enum {
    RECORD_LIMIT = 8192,
    LOG_SECONDS = 5
};

static int read_log(const struct host *host, struct buffer *ret)
{
    autoclose int fd = open(host_path(host, "dev/kmsg"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char record[RECORD_LIMIT];

    if (fd < 0)
        return fail(STATUS_OTHER, "cannot open /dev/kmsg: %m");
    for (const double deadline = seconds_now() + LOG_SECONDS; seconds_now() < deadline;) {
        const ssize_t size = read(fd, record, sizeof(record));
        if (size > 0)
            buffer_append(ret, record, (size_t)size);
        else if (size == 0 || errno == EAGAIN)
            return 0;
        else if (errno != EPIPE && errno != EINTR) /* the first says that records were lost */
            return fail(STATUS_OTHER, "cannot read /dev/kmsg: %m");
    }
    return fail(STATUS_OTHER, "the kernel's log did not end within %d seconds", LOG_SECONDS);
}

/* From "NVRM: Xid (PCI:0000:01:00): 79, ..." and "SXid (PCI:0000:05:00.0): 24007, Fatal, ...". */
static const char *fatal_error(struct arena *arena, const char *line)
{
    const char *start = strstr(line, "Xid (PCI:"), *end = start ? strstr(start, "): ") : NULL;

    if (!end)
        return NULL;
    const bool is_switch = start > line && start[-1] == 'S';
    const char *address = start + strlen("Xid (PCI:");
    const char *number = arena_strndup(arena, end + 3, strspn(end + 3, "0123456789"));
    if (is_switch ? !strstr(end, ", Fatal,") : !word_in(number, fatal_xids))
        return NULL;
    return arena_printf(arena, "the %s at %.*s has reported the fatal %s %s",
                        is_switch ? "NVSwitch" : "GPU", (int)strcspn(address, " )"), address,
                        is_switch ? "SXid" : "Xid", number);
}

void xids_read(struct reading *reading)
{
    autobuffer struct buffer log = {0};
    struct strings errors = {0};

    if (read_log(reading->host, &log) < 0)
        list_add(reading->arena, &reading->skipped,
                 arena_printf(reading->arena, "Xids: %s", error_text()));
    char *rest = log.data;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *error = fatal_error(reading->arena, line);
        if (strstr(line, "NVRM: loading NVIDIA"))
            errors = (struct strings){0};
        else if (error)
            strings_add_once(reading->arena, &errors, error);
    }
    list_each (error, &errors)
        add_finding(reading, STATE_UNHEALTHY, "xid",
                    "Look it up in NVIDIA's Xid catalog. Drain the node and reboot it.", "%s",
                    *error);
}
