/* The commands. main.c has their table. */
#pragma once

#include "cli/settings.h"
#include "engine/build/build.h"
#include "engine/build/matrix.h"
#include "engine/registry/registry.h"
#include "repository/repository.h"

struct invocation {
    struct arena *arena;
    const struct settings *settings;
    const char *operand; /* NULL for a command that takes none; the last, for one that takes more */
    struct strings leading_operands;
    struct strings further_operands; /* those that follow a choice */
    bool json;                       /* then print nothing on stdout; main() prints `result` */
    json_t *result;
};

struct command {
    const char *name;
    /* For --help: "A|B" are choices, "A B" is two, "A..." more, "[A]" optional; or NULL. */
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
#define REGISTRY_OPTIONS "plain-http retries stall-timeout"
#define REPOSITORY_OPTIONS "gpg-key keep url"
#define BUILD_OPTIONS "key cert passphrase-file no-sign output jobs sandbox rebuild"

extern const struct command build_command, resolve_command, fetch_command, list_command,
    keygen_command, sign_command, inspect_command, verify_command, test_command, push_command,
    pull_command, promote_command, publish_command, diff_command, install_command,
    uninstall_command, bootstrap_command, image_command, matrix_command, fleet_command,
    cache_command;

/* What a file is, so that a command can say so when it is given another than it takes. */

enum file_kind {
    KIND_UNKNOWN,
    KIND_ARTIFACT,
    KIND_DISK,
    KIND_LOCK,
    KIND_MATRIX,
    KIND_DEFINITION,
    KIND_OTHER, /* no command takes it as its argument */
};

struct file_description {
    enum file_kind kind;
    const char *id;     /* a word for programs, such as "sbom" */
    const char *title;  /* follows "FILE is" */
    const char *advice; /* a sentence on what to do with it */
};

/* By its content or its name, without checking it. What is no regular file is unknown. */
struct file_description file_describe(struct arena *arena, const char *path);

/* From the settings to the engine's options, and from its results to JSON. */

int read_context_options(struct arena *arena, const struct settings *settings,
                         struct context_options *ret);
struct push_options read_push_options(const struct settings *settings, const char *reference);

int read_pull_options(struct arena *arena, const struct settings *settings, const char *reference,
                      struct pull_options *ret);
int read_repository_options(const struct settings *settings, const char *directory,
                            struct repository_options *ret);

/* All but `signing`, which a command that only plans has no use for. */
struct build_options read_build_options(const struct settings *settings);
int read_signing_options(const struct settings *settings, struct signing_options *ret);

/* The recipes, with what the last refresh left in the cache. Without --refresh, it makes no cache.
 */
int read_catalog(const struct invocation *invocation, struct recipes *ret);

/* What each target of a matrix file stands for today. A target's failure stays with its job. */
int resolve_matrix(const struct invocation *invocation, const char *path, struct matrix_jobs *ret);

/* Warns of each driver's advisories, and of a branch that has ended. Returns the same as JSON. */
json_t *report_support(const struct invocation *invocation, const struct strings *drivers);

/* Without the letter that people write in v6.12 and R550. NULL stays NULL. */
const char *plain_version(const char *text);

void report_build(json_t *object, const struct build_result *result);
void report_push(json_t *object, const struct push_report *report);
void report_publish(json_t *object, const struct repository_report *report);

/* Prints text from an artifact that nobody has verified, so that it cannot drive the terminal. */
void report_row(struct arena *arena, const char *label, const char *text);
#define report_printf(arena, label, ...) report_row(arena, label, arena_printf(arena, __VA_ARGS__))
