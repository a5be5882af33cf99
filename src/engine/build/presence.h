/* Whether a matrix's target has been built before, and if not, what is new. */
#pragma once

#include "crypto/key.h"
#include "lock/identity.h"
#include "oci/registry.h"

struct wanted_build {
    const struct lock *lock;
    struct identity identity; /* with no signer, any will do */
    bool is_unsigned;         /* then an unsigned one will do too */
    bool needs_evidence;      /* in a registry */
    const X509 *certificate;  /* the signer's, or NULL */
    struct strings names;     /* patterns for its files in a directory, or its tags in a registry */
    struct strings metapackages; /* patterns for their files, whatever the build */
};

struct presence {
    bool is_absent;         /* nothing has any of its names */
    struct strings changes; /* empty if it is there; else aspects, "key", "signature" or "copy" */
    const char *reason;     /* those in words, or NULL */
};

int presence_in_directory(struct arena *arena, const char *directory,
                          const struct wanted_build *wanted, struct presence *ret);

/* `tags` are all that the repository has. They only sharpen the reason. */
int presence_in_registry(struct registry *registry, const struct strings *tags,
                         const struct wanted_build *wanted, struct presence *ret);
