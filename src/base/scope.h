/* Clean-up attributes: a resource is released when its variable leaves scope. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define scoped(function) __attribute__((cleanup(function)))
#define printf_like(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Defines RELEASE_scoped(), for `scoped(RELEASE_scoped) TYPE *pointer`. */
#define DEFINE_SCOPED(type, release)                                                               \
    static inline void release##_scoped(__typeof__(type) **pointer)                                \
    {                                                                                              \
        if (*pointer)                                                                              \
            release(*pointer);                                                                     \
    }

static inline void free_scoped(void *pointer)
{
    free(*(void **)pointer);
}

/* Closes *fd if it is open and sets it to -1. Keeps errno. */
static inline void close_fd(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

/* Moves a descriptor out of its scope. */
static inline int take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

#define autofree scoped(free_scoped)
#define autoclose scoped(close_fd)
