/* Whether a root file system has the kernel's own modules that an artifact's modules need. */
#pragma once

#include "protocol/node_index.h"

/* Paths are relative to the root. */
struct module_root {
    struct arena *arena;
    int fd;

    /*
     * What modinfo gives as the module's "depends"; none if it cannot be read. modules.dep is not
     * enough, as depmod leaves out a dependency that was missing when it ran.
     */
    struct strings (*depends)(const void *context, const char *path);
    const void *context;
};

/* Whether the kernel lists built-in modules, and whether it has loadable ones. */
bool kernel_lists_modules(const struct module_root *root, const char *kernel);
bool kernel_has_modules(const struct module_root *root, const char *kernel);

struct missing_module {
    const char *kernel, *name;
    const char *user;    /* the artifact's module that needs it, maybe through others */
    const char *package; /* NULL if the artifact does not know it */
    bool is_wanted;      /* `start` loads the user */
    bool is_on_disk;     /* but modprobe cannot find it until depmod has run */
};

DEFINE_LIST(missing_modules, struct missing_module);

/* What decides which modules a node needs. */
struct module_needs {
    const struct shipped_modules *modules;
    const struct kernel_packages *packages;
    const struct node_settings *settings;
};

/* Each missing module once, with those of the modules that `start` loads first. */
struct missing_modules dependencies_missing(const struct module_root *root,
                                            const struct module_needs *needs, const char *kernel,
                                            enum flavors flavor);

/* A sentence that says what to do. */
const char *missing_module_cure(struct arena *arena, const struct missing_module *missing);
