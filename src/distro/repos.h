/* A target's repositories, opened by its kind of distro. */
#pragma once

#include "distro/index.h"
#include "distro/target.h"

struct kernel_offer {
    const char *release; /* uname -r */
    const char *version; /* upstream's */
    const char *flavor;
    const char *origin;      /* the suite that has it */
    int handle;              /* the distro's */
    const char *also_flavor; /* the one that its flavor is a part of, or NULL */
    const char *os_version;  /* of the systems that run it, where that is finer than the target's */
    bool is_backport;        /* a later release's kernel, though it is in an ordinary suite */
};

DEFINE_LIST(kernel_offers, struct kernel_offer);

/* As --kernel: the newest of the release's own, so no backport unless its flavor has only those. */
#define KERNEL_LATEST "latest"

/* Whether --kernel allows this kernel: as a series, a version, an ABI name or the whole release. */
bool kernel_matches(const char *wanted, const char *release, const char *version);

/* The newest offer that fits, or NULL. `wanted` and `flavor` may be NULL. */
const struct kernel_offer *kernel_find(const struct target *target,
                                       const struct kernel_offers *offers, const char *wanted,
                                       const char *flavor);

/* The offer as a lock has it, with no input yet. */
struct lock_kernel offer_to_lock(struct arena *arena, const struct target *target,
                                 const struct kernel_offer *offer);

bool kernel_has_flavor(const struct kernel_offer *offer, const char *flavor);

/* "6.12" of a kernel's version or release. */
const char *kernel_series(struct arena *arena, const char *kernel);

/* The answers of packages_closure(), for repositories that serve many targets. */
struct closure {
    const char *question;
    LIST(int) ids;
};

struct closures {
    struct arena *arena;
    LIST(struct closure) solved;
};

struct repos {
    const struct distro *distro;
    const struct index_client *client;
    struct target target;
    struct kernel_offers offers; /* oldest first */
    bool checks_each_package;    /* by its own signature, as an index has none */
    void *state;                 /* the distro's */
    struct closures *closures;   /* only in one that is borrowed from shared_repos */
};

int repos_open(struct repos *repos, const struct index_client *client, const struct target *target);
void repos_close(struct repos *repos);
#define autorepos scoped(repos_close)

/*
 * Passes a result on. If that says that the target lacks something, and one of its mirrors is off,
 * the message then begins with that cause.
 */
int repos_explain(const struct index_client *client, const struct target *target, int result);

/*
 * Repositories that stay open for the many targets of a matrix, so that each index is fetched,
 * verified and read once. repos_open() borrows from here when its client has `shared` set.
 */
struct shared_repos {
    struct index_client client; /* its arena, fetcher and recipes must outlive all targets */
    LIST(struct shared_entry *) entries; /* the one used last comes last */
};

/* Closes all but those used last. Call it between targets, as a lock points into them. */
void shared_repos_trim(struct shared_repos *shared);

void shared_repos_close(struct shared_repos *shared);
