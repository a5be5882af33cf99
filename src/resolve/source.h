/* Where kernels and toolchains come from: one back end for each kind of source that recipes name.
 */
#pragma once

#include "resolve/target.h"

struct source {
    const struct backend *backend;
    const struct resolver *resolver;
    const struct target *target;
    struct kernel_offers offers; /* oldest first */
    void *state;                 /* the back end's */
};

struct backend {
    const char *kind;

    /* Reads the indexes, and fills `offers`. */
    int (*open)(struct source *source);

    /* Adds the kernel's packages to the lock, and names them in `kernel`. */
    int (*lock_kernel)(struct source *source, const struct kernel_offer *offer,
                       struct lock_kernel *kernel, struct lock *lock);

    /*
     * Adds the recipe's packages to the lock and to `names`; with `closure`, all that they depend
     * on too. STATUS_TARGET leaves the lock as it was.
     */
    int (*lock_packages)(struct source *source, const struct root_recipe *recipe, bool closure,
                         const char *role, struct lock *lock, struct strings *names);

    /* Also called after a failed open. */
    void (*close)(struct source *source);
};

extern const struct backend apt_backend;

int source_open(struct source *source, const struct resolver *resolver,
                const struct target *target);
void source_close(struct source *source);
#define autosource scoped(source_close)
