#include "base/capacity.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/param.h>

#include "base/file.h"

/* The compiler's peak on the driver's largest file, with room to spare. */
static const int64_t compile_bytes = 700LL << 20;

static const char *read_small(struct arena *arena, const char *path)
{
    autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
    autobuffer struct buffer text = {0};

    return fd >= 0 && fd_read_all(fd, path, 1 << 16, &text) == 0
               ? arena_strdup(arena, buffer_text(&text))
               : "";
}

/* The file's nth word; 0 for "max", -1, or no such file. */
static int64_t read_limit(struct arena *arena, const char *directory, const char *name, size_t n)
{
    struct strings words =
        text_split(arena, read_small(arena, path_join(arena, directory, name)), " \n");
    int64_t number;

    return n < words.count && text_to_number(words.items[n], 10, &number) ? number : 0;
}

/* A directory has the files of one cgroup version, so each sum has one term. */
static int64_t jobs_in_directory(struct arena *arena, const char *directory, int64_t jobs,
                                 int64_t job_bytes)
{
    const int64_t quota = read_limit(arena, directory, "cpu.max", 0) +
                          read_limit(arena, directory, "cpu.cfs_quota_us", 0);
    const int64_t period = read_limit(arena, directory, "cpu.max", 1) +
                           read_limit(arena, directory, "cpu.cfs_period_us", 0);
    const int64_t memory = read_limit(arena, directory, "memory.max", 0) +
                           read_limit(arena, directory, "memory.limit_in_bytes", 0);

    if (quota > 0 && period > 0)
        jobs = MIN(jobs, howmany(quota, period));
    return memory > 0 ? MIN(jobs, memory / job_bytes) : jobs;
}

int jobs_within(int cpus, int64_t job_bytes, const char *membership, const char *mount)
{
    autoarena struct arena arena = {0};
    const struct strings lines = text_split(&arena, membership, "\n");
    int64_t jobs = cpus;

    /* "0::/path", or "3:cpu,cpuacct:/path". A parent's limit binds too. */
    list_each (line, &lines) {
        const char *names = strchr(*line, ':'), *path = names ? strchr(++names, ':') : NULL;
        if (!path)
            continue;
        const char *top = arena_printf(&arena, "%s/%.*s", mount, (int)(path - names), names);
        for (char *below = arena_printf(&arena, "%s/", path + 1), *last;
             (last = strrchr(below, '/'));) {
            *last = '\0';
            jobs = jobs_in_directory(&arena, arena_printf(&arena, "%s%s", top, below), jobs,
                                     job_bytes);
        }
    }
    return (int)MAX(jobs, 1);
}

int room_for(int64_t job_bytes)
{
    autoarena struct arena arena = {0};
    const int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    cpu_set_t set;
    const int cpus = sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : 1;

    return jobs_within((int)MIN(cpus, memory / job_bytes), job_bytes,
                       read_small(&arena, "/proc/self/cgroup"), "/sys/fs/cgroup");
}

int usable_jobs(void)
{
    return room_for(compile_bytes);
}
