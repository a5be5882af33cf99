/* The verify stage: everything that can be known, offline, about whether an artifact will load. */
#pragma once

#include "artifact/artifact.h"

/* What verify has found. */

struct fault {
    /* signature, files, architecture, vermagic, symbols, version, completeness or format */
    const char *check;
    const char *path;
    const char *message;
};

struct verdict {
    LIST(struct fault) faults;
    struct strings not_checked; /* each says what could not be checked, and why */
    size_t modules, symbols;
};

/*
 * Finds every fault. With a `trusted` certificate all must be signed by it; else by the artifact's
 * own, which shows that it is intact but not who made it. Fails only if it cannot look.
 */
int verify_artifact(struct arena *arena, const struct artifact *artifact, X509 *trusted,
                    struct verdict *ret);

/* Prints what was not checked, and each fault. With a fault, it fails with STATUS_INPUT. */
int verdict_report(const struct verdict *verdict, const char *name);

/* Opens a private copy of the artifact, and fails unless that copy passes. */
int verify_open(struct arena *arena, const char *path, X509 *trusted, struct artifact *artifact);

/* The parts of verify. Each adds what it finds to the verdict, and goes on. */

struct inspection {
    struct arena *arena;
    const struct artifact *artifact;
    const struct manifest *manifest;
    X509 *certificate; /* to check signatures with; NULL if there is none */
    struct verdict verdict;
};

void add_fault(struct inspection *inspection, const char *check, const char *path,
               const char *format, ...) printf_like(4);

void check_architecture(struct inspection *inspection, const char *path,
                        const struct elf_facts *elf);

/* The file with this role whose path ends in this name, if it is listed and there. */
const struct manifest_file *find_by_name(const struct inspection *inspection, enum role role,
                                         const char *name);

int check_files(struct inspection *inspection);
int check_modules(struct inspection *inspection);
int check_userland(struct inspection *inspection);
