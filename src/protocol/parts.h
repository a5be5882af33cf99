/* What a build is made of: its files' roles, its flavors of modules, and its parts. */
#pragma once

#include "base/base.h"

enum role {
    ROLE_NONE, /* a directory */
    ROLE_MODULE,
    ROLE_FIRMWARE,
    ROLE_LIBRARY,
    ROLE_TOOL,
    ROLE_DATA,   /* named as below /usr/share */
    ROLE_CONFIG, /* named as below /etc */
    ROLE_LICENSE,
    ROLE_GPU_TABLE,
    ROLE_AGENT,
    ROLE_UNIT,      /* named as below /usr/lib */
    ROLE_NODE_DATA, /* what the agent reads */
    ROLE_METADATA,  /* made anew by each signing: certificate, manifest, release */
    ROLE_GLUE,      /* a format's own links and files, named by their whole path */

    /* For formats that bring their own C library. */
    ROLE_RUNTIME_LIBRARY,
    ROLE_RUNTIME_TOOL,
    ROLE_RUNTIME_LICENSE,
    ROLE_COUNT
};

extern const char *const role_names[ROLE_COUNT + 1];

/* The parts of a build, and the ids that say when two are the same. */

enum part_kind {
    PART_WHOLE,
    PART_DRIVER,  /* NVIDIA's files */
    PART_MODULES, /* of one kernel */
    PART_META,    /* a package that follows a branch */
    PART_AGENT,   /* with the units and the settings */
    PART_RELEASE, /* a package that follows one release */
};

extern const char *const part_names[];

enum {
    MANIFEST_VERSION = 2,       /* of images and packages; all else is as version 1 has it */
    MANIFEST_FILE_LIMIT = 10000 /* real artifacts have under 200, and the checks are quadratic */
};

/* The part that a file of a whole artifact goes with. What names a kernel goes with the modules. */
enum part_kind part_of_file(enum role role, const char *path);

/* The usual path of a file that a package has in its directory of the store; NULL for any other. */
const char *path_in_package(const char *path);

struct modules_id {
    const char *kernel, *id;
};

/* Each is a SHA-256. A package has only those of its own part, and an older artifact has none. */
struct part_ids {
    const char *files;   /* NVIDIA's */
    const char *source;  /* all that shapes modules, but the kernel and its toolchain */
    const char *variant; /* the source and the settings: all that the user chose */
    const char *driver;  /* the files, the agent and the variant: a build without its kernels */
    LIST(struct modules_id) modules;
};

/* NULL if it has none for this kernel. */
const char *part_ids_modules(const struct part_ids *ids, const char *kernel);

/* The id of the build that has just this driver and these modules, given with spaces between. */
const char *build_id_of(struct arena *arena, const char *driver, const char *modules);

/* For names: the start of an id, and of the signer's SHA-256, which is NULL if there is none. */
const char *short_id(struct arena *arena, const char *id, const char *signer);

/* A set of bits. A variable that is called `flavor` holds one of them at most. */
enum flavors {
    FLAVORS_UNSET,
    FLAVORS_OPEN,
    FLAVORS_PROPRIETARY,
    FLAVORS_BOTH,
};

#define FLAVOR_CHOICES "open proprietary"
#define MODULES_CHOICES FLAVOR_CHOICES " both"

/* One flavor's name is also that of its directory in an artifact. NULL for FLAVORS_UNSET. */
const char *flavors_name(enum flavors flavors);

/* FLAVORS_UNSET for NULL, and for any other name. */
enum flavors flavors_named(const char *name);

/* The set's first flavor after this one, which may be FLAVORS_UNSET; else FLAVORS_UNSET. */
enum flavors flavors_next(enum flavors set, enum flavors after);

#define flavors_each(flavor, set)                                                                  \
    for (enum flavors(flavor) = FLAVORS_UNSET; ((flavor) = flavors_next(set, flavor));)
