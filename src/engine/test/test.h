/* Booting an artifact or a node image in a VM: once for each of its kernels and flavors. */
#pragma once

#include "artifact/artifact.h"
#include "engine/context.h"
#include "vm/checklist.h"

struct test_options {
    const char *path;
    const char *certificate; /* that the nodes trust; NULL for the artifact's own */
    const char *script;      /* a file of the user's own checks, or NULL */
    const char *log;         /* NULL for one in the cache */
    const char *model;       /* of the GPUs; NULL for the default */
    int gpus;                /* negative for the default */
    int timeout_seconds;
    bool try_kvm;
    bool allows_skip; /* what cannot be booted is a skipped check, and no failure */
    bool bare;        /* a system extension gets only what systemd needs to merge it */
};

struct test_result {
    struct checklist checklist;
    const char *log; /* NULL if nothing was booted, as the artifact failed verify */
};

/* The request's OS and kernels choose the guests. A failed check is a result, and no failure. */
int test_run(struct arena *arena, const struct context_options *sources,
             const struct test_options *options, struct test_result *ret);
