/* The commands. main.c has their table. */
#pragma once

#include "cli/file_kind.h"
#include "cli/settings.h"
#include "document/json.h"

struct invocation {
    struct arena *arena;
    const struct settings *settings;
    const char *operand; /* NULL for a command that takes none; the last, for one that takes more */
    struct strings leading_operands;
    bool json; /* then print nothing on stdout; main() prints `result` */
    json_t *result;
};

struct command {
    const char *name;
    /* For --help: "A|B" are choices, "A B" is two, "A... B" more, "[A]" optional; or NULL. */
    const char *operand;
    const char *summary;
    const char *options; /* space-separated, beside COMMON_OPTIONS */
    const char *example; /* what follows "nvbuild " */
    unsigned takes;      /* the kinds of file that its arguments may be, or 0 for no check */
    int (*run)(const struct invocation *invocation);
};

#define TAKES(kind) (1U << (kind))

#define COMMON_OPTIONS "config json help"
#define SOURCE_OPTIONS                                                                             \
    "recipes mirror mirror-cert mirror-key mirror-ca keyring allow-expired offline retries "       \
    "stall-timeout cache"
#define DRIVER_OPTIONS                                                                             \
    "kernel-flavor modules profile patch gpu extra-module symvers with fabric-manager set "        \
    "stock-build "                                                                                 \
    "btf debug-symbols require-supported"
#define REQUEST_OPTIONS                                                                            \
    "kernel driver runfile kernel-tree toolchain from-root os arch format verity "                 \
    "package-revision refresh " DRIVER_OPTIONS
/* What a node image's definition may set; the rest belongs to the machine that runs it. */
#define DEFINITION_OPTIONS "os kernel driver runfile arch " DRIVER_OPTIONS
#define BUILD_OPTIONS "key cert passphrase-file no-sign output jobs sandbox rebuild"

extern const struct command build_command, resolve_command, fetch_command, list_command,
    keygen_command, sign_command, inspect_command, verify_command, test_command, push_command,
    pull_command, diff_command, install_command, uninstall_command, bootstrap_command,
    image_command, matrix_command, cache_command;
