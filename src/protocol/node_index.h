/* The index of an artifact's files for the agent. protocol/node_files.h has its format. */
#pragma once

#include "protocol/node_files.h"
#include "protocol/parts.h"

struct shipped_module {
    const char *path, *kernel;
    enum flavors flavor;
    const char *name; /* as the kernel spells it, with '_' */
    struct strings depends, soft_depends;
};

struct shipped_library {
    const char *path;
    const char *soname; /* NULL for a link, and for a file that the linker cache need not show */
};

DEFINE_LIST(shipped_modules, struct shipped_module);

DEFINE_LIST(shipped_libraries, struct shipped_library);

/* A file that tells a loader, such as OpenCL's, of the driver. */
struct shipped_file {
    const char *path, *usual_path;
};

DEFINE_LIST(shipped_files, struct shipped_file);

/* The distribution's package that has those of a kernel's own modules that the pattern matches. */
struct kernel_package {
    const char *kernel, *modules, *name;
};

DEFINE_LIST(kernel_packages, struct kernel_package);

/* What a node can have that calls for a daemon. */
enum hardware {
    HARDWARE_GPU,
    HARDWARE_NVSWITCH, /* on the board: on the PCI bus, or behind a bridge */
    HARDWARE_BRIDGE,   /* an InfiniBand adapter that stands for them, from HGX B200 on */
    HARDWARE_RACK,     /* NVLink to other nodes, through switches that the rack manages */
    HARDWARE_COUNT
};

extern const char *const hardware_names[HARDWARE_COUNT + 1];

enum daemon_start {
    DAEMON_FREE,
    DAEMON_HOLDS,  /* kubelet, until its unit is active */
    DAEMON_MANUAL, /* the agent never starts it */
};

extern const char *const daemon_start_names[];

/*
 * One that the node may need. The artifact has it if its tools have the program. In `config` and
 * `arguments`, {share} is the artifact's /usr/share; in the latter, {config} is the agent's copy of
 * that file, and {port} the bridge's port. Without a bridge, {port} goes, with the flag before it.
 */
struct shipped_daemon {
    const char *program, *unit;
    enum hardware runs_with;
    enum daemon_start start;
    const char *component, *title;
    struct strings arguments;
    const char *packaged_at, *ready_at; /* each may be NULL */
    struct strings config;              /* the file, then the lines to set in it */
};

DEFINE_LIST(shipped_daemons, struct shipped_daemon);

const char *daemon_lines(struct arena *arena, const struct shipped_daemon *daemon);

/* The values of the TRAIT_ lines; NULL for each that the index lacks. */
struct node_traits {
    const char *own_libraries, *firmware_directory, *loaded_by, *load_advice;
};

struct node_index {
    const char *version; /* NULL if the text lacks it */
    struct node_traits traits;
    struct shipped_daemons daemons;
    struct shipped_modules modules;
    struct shipped_libraries libraries;
    struct strings tools, firmware;
    struct shipped_files files;
    struct kernel_packages packages;
};

/* Passes over the lines that it does not know, so that an index can gain new kinds. */
struct node_index node_index_parse(struct arena *arena, const char *text);

/* The kernels that have modules, and the flavors that one of them has. */
struct strings shipped_kernels(struct arena *arena, const struct shipped_modules *modules);
enum flavors shipped_flavors(const struct shipped_modules *modules, const char *kernel);

/* Whether `start` loads the module. */
bool shipped_module_is_wanted(const struct shipped_module *module,
                              const struct node_settings *settings);
