/*
 * The builds that a root has side by side, in directories of STORE_DIRECTORY. A driver's has all
 * that serves every kernel, and a set's has one kernel's modules. A set serves each driver of its
 * source and signer, through a link in that driver's directory. Equal files are hard links.
 *
 * CURRENT_LINK leads to the driver in use, and the usual paths go through it while they change, so
 * one rename changes them all. A directory counts once it has its manifest, which is written last.
 * No other file is needed to read the store. docs/formats.md describes the stored form.
 */
#pragma once

#include "installer/inventory.h"
#include "installer/sysroot.h"

/* In a driver's directory: the metadata of the package that NVIDIA's files came in. */
#define FILES_METADATA METADATA_DIRECTORY "/driver"

/* Marks at the top of a directory. */
#define RAN_MARK "ran"
#define PACKAGE_MARK "package" /* it names the directory of the package that brought it */

/* An agent for drivers whose own cannot read this store. */
#define SPARE_AGENT_DIRECTORY STORE_DIRECTORY "/agent"

#define SET_NAME_START "modules-"
#define UNSIGNED_NAME "none"

/* One directory. An earlier release put a driver and its sets into the same one. */
struct stored_part {
    const char *name;
    const char *directory; /* "." for one that the first release wrote to the usual paths */
    struct inventory inventory;
    struct manifest_files files; /* of all its manifests */
    struct strings metadata;     /* the directories of those */
    size_t order;                /* its place in the list, from 1; 0 if that is lost */
    const char *package;         /* NULL if it came in a tarball */
    bool is_released;            /* that package has been removed */
    const char *damage;          /* a file that it has lost; NULL if it is whole */
};

struct module_set {
    struct stored_part *part;
    const char *kernel, *id, *source;
    const char *place; /* the usual path of the directory that holds just these modules */
    enum flavors flavors;
    struct shipped_modules modules;
    struct kernel_packages packages;
    bool is_whole;
};

enum fitness {
    FITNESS_UNKNOWN,
    FITS_NOT,
    FITS_PARTLY, /* its table lacks one of the GPUs, or it has dropped one */
    FITS_WHOLLY,
};

struct stored_driver {
    struct stored_part *part;
    const char *version;
    const char *id, *source, *variant; /* as in struct part_ids; without those, the part's name */
    bool has_ids;
    bool is_whole, has_run;
    const char *gpu_table;
    struct node_settings defaults;
    LIST(struct module_set *) bound; /* the sets that its directory leads to */

    /* For the node's GPUs. The policy fills these in when it first needs them. */
    enum fitness fitness;
    enum flavors flavor;
};

DEFINE_LIST(stored_drivers, struct stored_driver *);

DEFINE_LIST(stored_parts, struct stored_part *);

struct rejection {
    const char *id;     /* a driver's id or variant, or for one without ids its version */
    const char *target; /* the name of the driver that the rollback went back to */
};

struct store {
    struct stored_parts parts;
    struct stored_drivers drivers;
    LIST(struct module_set *) sets;
    struct stored_driver *current; /* NULL if none is in use */
    struct strings history;        /* every name that it has had, in the order of first arrival */
    bool is_outdated;              /* an earlier release wrote it */

    /* The operator's word. */
    const char *signer; /* NULL if its drivers are unsigned */
    LIST(struct rejection) rejections;
};

/* It needs only the root's arena, path and descriptor, and fails only for a later release's. */
int store_read(const struct sysroot *root, struct store *ret);

/* Writes the list, the signer and the rejections, or removes them with the last driver. */
int store_save(const struct sysroot *root, const struct store *store);

/* Notes that the node has run it, which makes it one to go back to. */
int store_mark_run(const struct sysroot *root, struct stored_driver *driver);

/* Whether a set's directory gets this file too, which is no module. */
bool goes_with_modules(const struct manifest_file *file);

/* These change the store in memory only. */

/* Adds a part with these files, and the driver and the sets that they hold. */
struct stored_part *store_add(struct arena *arena, struct store *store, const char *name,
                              const struct inventory *inventory, struct manifest_files files,
                              const struct source *source);

/* Gives it its place in the order of arrival: its earlier one, or with `is_latest` the last. */
void store_set_order(struct arena *arena, struct store *store, struct stored_part *part,
                     bool is_latest);

/* Forgets it, with its driver and its sets. `current` stays. */
void store_drop(struct store *store, const struct stored_part *part);

struct stored_part *store_find(const struct store *store, const char *name);

/* The driver that a part holds; NULL if it holds only modules. */
struct stored_driver *store_driver_of(const struct store *store, const struct stored_part *part);

/* The best set that the driver can use with this kernel; NULL if there is none. */
struct module_set *store_set_for(const struct store *store, const struct stored_driver *driver,
                                 const char *kernel);

/* The kernels for which it has one. With a NULL driver, those of all sets. */
struct strings store_kernels(struct arena *arena, const struct store *store,
                             const struct stored_driver *driver);

/* The set that its directory leads to for this kernel; NULL if there is none. */
struct module_set *driver_bound_set(const struct stored_driver *driver, const char *kernel);

/* The text of the index below a directory, with the lines of each package of modules. */
const char *stored_index_text(struct arena *arena, const struct source *source);
