/* What goes into an artifact, before a format has decided where: one list of entries with roles. */
#pragma once

#include "archive/runfile.h"
#include "lock/lock.h"

/* A pattern for the libraries that only the driver can supply. */
#define DRIVERS_OWN_LIBRARY "^lib(nvidia-|cuda\\.|nvcuvid\\.|(GLX|EGL)_nvidia\\.)"

enum {
    LINK_DEPTH_LIMIT = 16
};

struct payload_entry {
    enum role role;
    const char *name; /* relative to wherever the format puts this role */
    mode_t mode;
    const char *kernel; /* of a module */
    enum flavors flavor;
    struct strings depends;      /* of a module */
    struct strings soft_depends; /* of a module: those that it uses if they are there */
    const char *module_name;     /* what the kernel calls a companion, whatever its file's name */
    const char *soname;          /* of a library that the linker cache should show */
    const char *component;       /* that it belongs to; NULL for the driver's own */

    /* One of these is set. */
    const char *source; /* the content's path below the payload's root */
    const char *target; /* of a symbolic link */

    const char *sha256; /* of the source; NULL until it is known */
};

struct payload {
    int root_fd; /* borrowed */
    LIST(struct payload_entry) entries;
};

/* With its type. One with neither source nor target is a directory. */
static inline mode_t payload_mode(const struct payload_entry *entry)
{
    if (entry->source)
        return S_IFREG | entry->mode;
    return (entry->target ? S_IFLNK : S_IFDIR) | entry->mode;
}

/* Which of a runfile's modules and files each --profile ships. */

/* In load order. */
struct strings profile_modules(struct arena *arena, enum profile profile,
                               const struct runfile_manifest *manifest);

/*
 * Adds all but the modules. The runfile is unpacked in `directory` below the payload's root. Only a
 * file that the profile is known to need can fail it: a link, or a file of a new type, that cannot
 * be shipped is left out with a note.
 */
int profile_select(struct arena *arena, const struct lock *lock,
                   const struct runfile_manifest *manifest, const char *directory,
                   struct payload *payload);
