/* A target's repositories, opened by its kind of distro. */
#pragma once

#include "distro/index.h"
#include "distro/offers.h"

/* The answers of packages_closure(), for repositories that serve many targets. */
struct closure {
    const char *question;
    LIST(int) ids;
};

struct closures {
    struct arena *arena;
    LIST(struct closure) list;
};

struct repos {
    const struct distro *distro;
    const struct index_client *client;
    struct target target;
    struct kernel_offers offers; /* oldest first */
    bool checks_each_package;    /* by its own signature, as an index has none */
    void *state;                 /* the distro's */
    struct closures *closures;   /* only in a copy that shared_repos_lend() gave */
};

int repos_open(struct repos *repos, const struct index_client *client, const struct target *target);
void repos_close(struct repos *repos);
#define autorepos scoped(repos_close)
