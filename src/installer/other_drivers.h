/* NVIDIA drivers in a root that are not nvbuild's, and taking over from them. */
#pragma once

#include "base/base.h"

/* Every package that has such a file is named so. This spares reading the others' lists. */
#define DRIVER_PACKAGE_NAMES "nvidia|cuda"

#define OPERATOR_ROOT "run/nvidia/driver"
#define RUNFILE_LOG "var/lib/nvidia/log"

/* Whether a file at this path belongs to an NVIDIA driver that is not nvbuild's, or builds one. */
bool path_is_of_other_driver(const char *path);

enum other_kind {
    OTHER_PACKAGES,
    OTHER_RUNFILE,
    OTHER_DKMS,
    OTHER_MODULES, /* that neither a package nor DKMS accounts for */
    OTHER_OPERATOR,
};

extern const char *const other_kind_names[];

struct other_driver {
    enum other_kind kind;
    const char *version; /* NULL if it does not tell */
    const char *summary; /* what it is, in words */
    const char *cure;    /* how to be rid of it by hand, with no full stop; NULL if it can stay */
    struct strings packages; /* that hold it */
    struct strings paths;    /* of its files */
    const char *source;      /* of DKMS: the directory with its dkms.conf */
    const char *dkms_tree;   /* and where it builds that */
};

DEFINE_LIST(other_drivers, struct other_driver);

/* `path` is the root's own, for rpm's database; NULL leaves that unread. */
struct other_drivers other_drivers_find(struct arena *arena, int root_fd, const char *path);

struct owned_file {
    const char *package;
    const char *listed; /* as dpkg spells it, which may be below /lib */
    const char *path;   /* below usr, as nvbuild does */
};

DEFINE_LIST(owned_files, struct owned_file);

/* Of each of dpkg's packages that is named like a driver's, and is not nvbuild's. */
struct owned_files dpkg_driver_files(struct arena *arena, int root_fd);
