/* Every option, in one table that the flags, the variables, --config and --help all read. */
#pragma once

#include "base/base.h"

enum option_id {
    OPT_KERNEL,
    OPT_DRIVER,
    OPT_REQUIRE_SUPPORTED,
    OPT_RUNFILE,
    OPT_KERNEL_TREE,
    OPT_TOOLCHAIN,
    OPT_FROM_ROOT,
    OPT_OS,
    OPT_KERNEL_FLAVOR,
    OPT_ARCH,
    OPT_MODULES,
    OPT_GPU,
    OPT_PROFILE,
    OPT_FORMAT,
    OPT_VERITY,
    OPT_PACKAGE_REVISION,
    OPT_PATCH,
    OPT_WITH,
    OPT_FABRIC_MANAGER,
    OPT_EXTRA_MODULE,
    OPT_SYMVERS,
    OPT_SET,
    OPT_STOCK_BUILD,
    OPT_BTF,
    OPT_DEBUG_SYMBOLS,
    OPT_REBUILD,
    OPT_KEEP_WORK,
    OPT_LOCK,
    OPT_WRITE_LOCK,
    OPT_KEY,
    OPT_CERT,
    OPT_PASSPHRASE_FILE,
    OPT_NO_SIGN,
    OPT_SIGN,
    OPT_BUILDER_ID,
    OPT_REQUIRE_EVIDENCE,
    OPT_DIGEST,
    OPT_NAME,
    OPT_OUTPUT,
    OPT_JOBS,
    OPT_SANDBOX,
    OPT_LOG,
    OPT_ROOT,
    OPT_HOLD_KERNEL,
    OPT_FORCE,
    OPT_GPUS,
    OPT_JUNIT,
    OPT_TIMEOUT,
    OPT_NO_KVM,
    OPT_SCRIPT,
    OPT_BARE,
    OPT_ALLOW_SKIP,
    OPT_PLAIN_HTTP,
    OPT_URL,
    OPT_AS,
    OPT_SHARD,
    OPT_DRY_RUN,
    OPT_PUSH,
    OPT_RECIPES,
    OPT_MIRROR,
    OPT_MIRROR_CERT,
    OPT_MIRROR_KEY,
    OPT_MIRROR_CA,
    OPT_KEYRING,
    OPT_ALLOW_EXPIRED,
    OPT_OFFLINE,
    OPT_REFRESH,
    OPT_RETRIES,
    OPT_STALL_TIMEOUT,
    OPT_CACHE,
    OPT_OLDER_THAN,
    OPT_ALL,
    OPT_CONFIG,
    OPT_JSON,
    OPT_HELP,
    OPTION_COUNT,
};

enum option_trait {
    IS_LIST = 1 << 0,     /* repeatable */
    IS_PATH = 1 << 1,     /* in --config, relative to that file */
    IS_NUMBER = 1 << 2,   /* whole and not negative */
    IS_MERGED = 1 << 3,   /* flags add to the variable's and the file's values */
    FLAG_ONLY = 1 << 4,   /* no variable and no key in --config */
    NEVER_EMPTY = 1 << 5, /* an empty variable or key is a fault, and does not mean the default */
};

struct option_spec {
    const char *name;
    char letter;
    const char *argument; /* NULL for a switch */
    unsigned traits;
    const char *choices; /* space-separated, or NULL; see option_choices() */
    const char *help;    /* see option_help() */
};

extern const struct option_spec option_specs[OPTION_COUNT];

/* With spaces between them; NULL if any value will do. */
const char *option_choices(struct arena *arena, const struct option_spec *spec);
const char *option_help(struct arena *arena, const struct option_spec *spec);
