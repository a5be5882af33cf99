/* The stages from a lock to published artifacts, for `build`, `image` and `matrix`. */
#pragma once

#include "cli/context.h"
#include "crypto/key.h"

#define PIPELINE_OPTIONS "key cert passphrase-file no-sign output jobs sandbox rebuild"

/* Keeps the latest buildroot for the next build. The caller makes and removes the folder. */
struct shelf {
    struct work_folder work;
    struct hash key;
};

/* Reports in the invocation's result. `signer` is NULL for --no-sign; `shelf` may be NULL. */
int pipeline_run(const struct invocation *invocation, const struct context *context,
                 const struct lock *lock, const struct signer *signer, struct shelf *shelf);
