/* A registry's credentials, from where `docker login` and `podman login` keep them. */
#pragma once

#include "base/base.h"

struct credentials {
    const char *basic;          /* base64 of "USER:PASSWORD", or NULL */
    const char *identity_token; /* an OAuth refresh token, or NULL */
    const char *origin;         /* the file or helper that had them; NULL if there are none */
};

/* No failure's message holds any part of a file's content or of a helper's answer. */
int credentials_find(struct arena *arena, const char *registry, const char *repository,
                     struct credentials *ret);
