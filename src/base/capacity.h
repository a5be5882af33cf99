/* How much work this process has room for. */
#pragma once

#include <stdint.h>

/* How many jobs of this size can run at once, by the CPUs, the memory and the cgroup's limits. */
int room_for(int64_t job_bytes);

/* room_for() compiles. */
int usable_jobs(void);

/* The cgroup's part of room_for(): `membership` is the text of /proc/self/cgroup, and the cgroups
 * are mounted at `mount`. */
int jobs_within(int cpus, int64_t job_bytes, const char *membership, const char *mount);
