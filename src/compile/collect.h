/* The modules that a compile has made. */
#pragma once

#include "artifact/manifest.h"
#include "artifact/payload.h"
#include "compile/job.h"
#include "compile/transcript.h"

/* One flavor's compile, and where its results go. */
struct collector {
    const struct compile_job *job;
    struct transcript *transcript;
    int build_fd;
    struct module_build *build;
    struct payload *payload;
    struct strings *imports;
};

/* Copies a module out of the sandbox's reach, and notes what it imports. */
int collect_unstripped(const struct collector *collector, const char *path);

/* collect_unstripped(), after stripping the module unless the lock asks for debug symbols. */
int collect_module(const struct collector *collector, const char *path);

/* Returns 1 with the record, and the modules in the payload; or 0 if any part is missing. */
int modules_recall(struct arena *arena, const struct cache *cache, const struct lock *lock,
                   const struct lock_kernel *kernel, struct payload *payload,
                   struct kernel_record *ret);

int modules_remember(const struct compile_job *job, const struct cache *cache,
                     const struct payload *payload, const struct kernel_record *record);

/* Sets the name and the dependencies in the payload's entry of each of this kernel's companions. */
int depends_derive(struct arena *arena, const struct kernel_record *kernel,
                   struct payload *payload);

/* Companion modules, which are built after the driver. */

/* Builds each of the lock's, and adds its modules to the collector. */
int compile_extras(const struct collector *collector);

/* As a kernel module, unsigned. */
int compile_own_module(const struct compile_job *job, const char *source, struct buffer *ret);

/* As a static program with no C library, since a buildroot may have none to link. */
int compile_own_program(const struct compile_job *job, const char *source, struct buffer *ret);
