/* Package URLs, with the qualifiers by which scanners find a package's advisories. */
#pragma once

#include "lock/lock.h"

const char *purl_of(struct arena *arena, const struct lock *lock, const struct lock_input *input);

/* What an input is called in its package URL and in an SBOM. */
const char *purl_name(struct arena *arena, const struct lock_input *input);

/* "ID:VERSION" of the distribution whose package an input is; NULL if it is none's. */
const char *purl_os(struct arena *arena, const struct lock *lock, const struct lock_input *input);
