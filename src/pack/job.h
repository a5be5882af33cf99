/* What is packed, and what comes out beside it. */
#pragma once

#include "artifact/artifact.h"
#include "crypto/key.h"

struct pack_job {
    struct arena *arena;
    const char *name;         /* of the outputs, without a suffix */
    struct manifest manifest; /* with the lock and the kernels; packing fills in the rest */
    struct payload payload;
    const struct signer *signer; /* NULL for --no-sign */
    int threads;
};

/* Text files that go beside an artifact, such as Helm values. */
struct sidecar {
    const char *suffix;
    const char *text; /* {sha256} in it becomes the artifact's; NULL makes a link to the artifact */
};

struct sidecars {
    LIST(struct sidecar) list;
};
