/*
 * The kinds of archive that kernels and toolchains come from. Each is a directory here that defines
 * NAME_distro; the Makefile lists them. An OS's recipe names one as its `kind`.
 */
#pragma once

#include "base/base.h"

struct kernel_offer;
struct lock;
struct lock_kernel;
struct value;
struct os_recipe;
struct repos;
struct root_recipe;
struct suite_recipe;
struct target;

/* One that has no archive sets only its name. */
struct distro {
    const char *name;

    /* What a recipe's suites and its `kernel` may have beyond the common keys. */
    const char *suite_keys, *kernel_keys;
    void (*read_suite)(const struct value *value, struct suite_recipe *suite);
    void (*read_kernel)(const struct value *value, struct os_recipe *os);

    bool flavors_name_packages; /* each of a recipe's kernel flavors needs a `package` */
    bool makes_images;
    bool has_channels; /* each release has one kernel, and a suite's name stands for its newest */

    /* Reads the indexes, and fills `offers`. */
    int (*open)(struct repos *repos);

    /* Adds the kernel's headers, its toolchain and `more` packages to the lock and to `kernel`. */
    int (*lock_kernel)(struct repos *repos, const struct kernel_offer *offer,
                       const struct strings *more, struct lock_kernel *kernel, struct lock *lock);

    /* The same for the headers alone, only to be read. NULL where they cannot be had so. */
    int (*lock_headers)(struct repos *repos, const struct kernel_offer *offer,
                        struct lock_kernel *kernel, struct lock *lock);

    /*
     * Adds the recipe's packages to the lock and to `names`; with `closure`, all that they depend
     * on too. STATUS_TARGET leaves the lock as it was. NULL where there are no packages.
     */
    int (*lock_packages)(struct repos *repos, const struct root_recipe *recipe, bool closure,
                         const char *role, struct lock *lock, struct strings *names);

    /*
     * Makes a package's file a candidate before all others, and gives its name and version.
     * lock_packages() leaves the locking of it to the caller. Needed where `makes_images` is set.
     */
    int (*offer_file)(struct repos *repos, const char *path, const char **ret_name,
                      const char **ret_version);

    /*
     * Looks for a kernel that `repos` lacks in the snapshots or vaults. Returns 1 with the target
     * that has it, or 0 with one that was searched, if any was. NULL where nothing ever leaves.
     */
    int (*find_retired)(const struct repos *repos, const char *wanted, const char *flavor,
                        struct target *ret);

    /* Also called after a failed open. May be NULL. */
    void (*close)(struct repos *repos);
};

/* NULL follows the last. */
extern const struct distro *const all_distros[];
