/* The sign and pack stages: a payload becomes an artifact. */
#pragma once

#include "artifact/manifest.h"
#include "artifact/payload.h"
#include "crypto/key.h"

struct pack_job {
    struct arena *arena;
    struct manifest manifest; /* with the lock and the kernels; packing fills in the rest */
    struct payload payload;
    const struct signer *signer; /* NULL for --no-sign */
    int threads;
};

/* Refuses a key that the kernel could not check. Cheap, so it can come before the compile. */
int sign_check_key(const struct signer *signer, const struct kernel_record *kernel);

/* Adds the agent, its data and the units to the payload. */
int pack_add_node_files(struct pack_job *job);

/* Replaces each module in the payload with its signed and compressed form. */
int sign_modules(struct pack_job *job);

/* ".tar.zst" for "tar". */
const char *pack_suffix(const char *format);

/* Writes one format, with its own signed manifest. */
int pack_write(const struct pack_job *job, const char *format, int fd, const char *name);
