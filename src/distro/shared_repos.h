/*
 * Repositories that stay open for the many targets of a matrix, so that each index is fetched,
 * verified and read once. repos_open() lends from here when its client has `shared` set.
 */
#pragma once

#include "distro/repos.h"

struct shared_repos {
    struct index_client client; /* its arena, fetcher and recipes must outlive all targets */
    LIST(struct shared_entry *) entries; /* the one used last comes last */
};

/* Whether it is a release's current archive, which nothing changes once it is open. */
bool shared_repos_serve(const struct target *target);

/* Gives a copy that needs no closing. A failure to open is also remembered, and given again. */
int shared_repos_lend(struct shared_repos *shared, const struct target *target, struct repos *ret);

/* Closes all but those used last. Call it between targets, as a lock points into what was lent. */
void shared_repos_trim(struct shared_repos *shared);

void shared_repos_close(struct shared_repos *shared);
