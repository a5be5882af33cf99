/* The parts of a build, and the ids that say when two are the same. */
#pragma once

#include "base/text.h"
#include "protocol/role.h"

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
