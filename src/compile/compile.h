/* The compile stage: the driver's source becomes stripped, unsigned modules for one kernel. */
#pragma once

#include <regex.h>

#include "artifact/manifest.h"
#include "artifact/module.h"
#include "patch/patch.h"
#include "recipe/recipes.h"
#include "sandbox/sandbox.h"

/* One kernel's compile. */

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

/* Checks that the runfile has the source of each flavor that the lock asks for. */
int compile_check_driver(const struct lock *lock, int driver_fd);

/* Compiles each flavor. Adds the modules to the payload, and what was derived to the record. */
int compile_modules(const struct compile_job *job, struct kernel_record *record,
                    struct payload *payload);

/* A compile's output: written whole to the log, counted for progress, and read for a diagnosis. */

struct transcript {
    const struct compile_job *job;
    enum flavors flavor;
    size_t source_files, objects, precompiled, probes, objtool_warnings, other_warnings;
    int status;            /* negative once the log could not be written */
    struct strings errors; /* the first few */
    bool blames_source;    /* for one of all the errors */
    struct buffer last_line;
    regex_t *patterns; /* one for each diagnosis of the recipes */
    size_t diagnosis;  /* the first of them that a line matched; their count if none */
    const char *diagnosed_line;
};

void transcript_open(struct transcript *transcript, const struct compile_job *job,
                     enum flavors flavor, size_t source_files);
void transcript_close(struct transcript *transcript);
#define autotranscript scoped(transcript_close)

/* Prints one line for all the warnings, if there were any. */
void transcript_report_warnings(const struct transcript *transcript);

/* Runs a command in the sandbox, with its output in the transcript. It must exit 0. */
int transcript_run(const struct compile_job *job, struct transcript *transcript,
                   struct strings argv);

/* A change to conftest.sh, after which each probe's messages go to a file of their own. */
extern const struct fix_edit probes_keep_messages;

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
