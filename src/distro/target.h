/* One release of an operating system, for one architecture. */
#pragma once

#include "recipe/recipes.h"

struct target {
    const struct os_recipe *os;
    const struct os_release *release;
    const char *version; /* the release's, or one that it stands for */
    const struct arch *arch;
    bool inferred;                       /* the user named no release */
    const struct os_recipe *resembles;   /* another OS whose kind of kernel was named, or NULL */
    const struct flat_repository *extra; /* beside its suites; may be NULL */

    /* For a kernel that has left the archive. */
    const char *snapshot_time; /* YYYYMMDDTHHMMSSZ, or NULL */
    bool prefer_vaults;
};

/* Whether --os allows this system. */
bool os_matches(struct arena *arena, const char *wanted, const char *id, const char *version,
                const char *codename);

/* "Debian 13" */
const char *target_name(struct arena *arena, const struct target *target);

/* "debian:13" */
const char *target_id(struct arena *arena, const struct target *target);

/* Expands {arch}, {debian_arch}, {gnu_arch}, {version}, {major} and {codename}. */
const char *target_expand(struct arena *arena, const struct target *target, const char *template);

/* The mirrors that its indexes are read from. */
struct strings target_mirrors(struct arena *arena, const struct target *target);

/* Its OS's buildroot, with what its release adds, and `more` packages. */
struct root_recipe target_buildroot(struct arena *arena, const struct target *target,
                                    const struct strings *more);

/* The suites of its recipe that are for its architecture. */
DEFINE_LIST(suite_recipes, const struct suite_recipe *);
struct suite_recipes target_suites(struct arena *arena, const struct target *target);
