/* The parts of verify. Each adds what it finds to the verdict, and goes on. */
#pragma once

#include "artifact/artifact.h"
#include "crypto/key.h"
#include "verify/verdict.h"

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
