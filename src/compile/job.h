/* One kernel's compile. */
#pragma once

#include "artifact/manifest.h"
#include "artifact/module.h"
#include "artifact/payload.h"
#include "recipe/recipes.h"
#include "sandbox/sandbox.h"

struct compile_job {
    struct arena *arena;
    const struct recipes *recipes; /* only to explain a failure */
    const struct lock *lock;
    const struct lock_kernel *kernel;
    struct sandbox *sandbox; /* on this kernel's buildroot */
    int driver_fd;           /* the unpacked runfile */
    struct strings modules;
    int jobs;
    bool keeps_work; /* each flavor's /build stays, as /build-FLAVOR */
    int log_fd;
    const char *log_path;

    /* Set by compile_inspect_kernel(). */
    struct toolchain {
        const char *compiler, *linker, *objdump, *strip; /* commands */
        struct strings variables;                        /* more for make */
    } tools;
    bool versions_from_dwarf; /* kbuild reads exported symbols' types from debug information */
};

/* Records the kernel's own entry for each of the named symbols that it exports. */
int kernel_record_symbols(const struct compile_job *job, const struct strings *names,
                          struct kernel_record *record);

/* Reads the headers, and checks that the buildroot's compiler is the kernel's. */
int compile_inspect_kernel(struct compile_job *job, struct kernel_record *ret);

/* A program's path in the buildroot, or NULL. */
const char *toolchain_locate(const struct compile_job *job, const char *name);
