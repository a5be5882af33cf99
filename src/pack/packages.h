/*
 * What deb and rpm share. A package holds one part of a build, and has that part's id in its name,
 * so parts go side by side and are downloaded once. Its script has the agent take the part into the
 * node's store. Two metapackages name the newest build of a release, and of a branch.
 */
#pragma once

#include "artifact/manifest.h"

DEFINE_LIST(parts, struct part);

/* One for each file that the format makes. */
struct parts parts_of(struct arena *arena, const struct lock *lock, const struct format *format);

#define UNSIGNED_SUFFIX "-unsigned"

/* Of the manifest's format, part and signer. `name` is that of the build's other outputs. */
const char *part_file_name(struct arena *arena, const struct manifest *manifest, const char *name);

struct native_package {
    struct part part;
    const struct arch *arch;
    const char *name, *version, *summary, *driver_version;
    const char *revision;      /* of a metapackage: it rises with each other build */
    const char *file_revision; /* the same without what only orders builds */
    const char *description;   /* lines, each with its newline */

    const char *directory, *metadata_directory; /* in the store */
    const char *signer;                         /* NULL if it is unsigned */

    /* For its relations. Each is NULL if the part does not know it. */
    const char *plain_name; /* without an id */
    const char *driver_name, *agent_name, *modules_name, *release_name;
    const char *any_agent_name; /* that every agent provides which can use these modules */
    const struct lock_input *kernel_package;
};

/* The lock must have passed packages_check(). `key_time` is when the signer's key became valid. */
struct native_package native_package_of(struct arena *arena, const struct manifest *manifest,
                                        int64_t key_time);

/* Refuses a lock whose kernels do not come in packages of this type. */
int packages_check(const struct lock *lock, const char *format, enum file_type type);

/* Refuses a package whose manifest lacks an id that names it or its relations. */
int package_check_ids(const struct manifest *manifest, const char *name);

/* Shell commands for the scripts, which work in the root $DPKG_ROOT. */
const char *package_check_command(struct arena *arena, const struct native_package *package);
const char *package_add_command(struct arena *arena, const struct native_package *package);
const char *package_remove_command(struct arena *arena, const struct native_package *package);
