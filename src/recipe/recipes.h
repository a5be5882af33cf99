/* What differs between distributions and drivers, as data. docs/recipes.md describes the files. */
#pragma once

#include "protocol/gpus.h"
#include "recipe/os.h"

#define BRANCH_PATTERN "[1-9][0-9]*"
#define MONTH_PATTERN "[0-9]{4}-(0[1-9]|1[0-2])"
#define DATE_PATTERN MONTH_PATTERN "-[0-3][0-9]"

struct driver_branch {
    const char *name;        /* "580" */
    const char *type;        /* "lts", "production" or "new-feature" */
    const char *end_of_life; /* the last month of support, as YYYY-MM; or NULL */
    enum flavors modules;
    bool mock_only; /* nvbuild has never been tried on a real runfile of it */
};

/* From least to most. */
#define SEVERITIES "none low medium high critical"
#define CVE_PATTERN "CVE-[0-9]{4}-[0-9]+"

/* One of NVIDIA's security bulletins. */
struct advisory {
    const char *id, *date;
    struct strings fixed; /* the first release with the fix, for each branch that it names */
    struct strings cves;  /* those that it fixes in the Linux driver; empty if they are not known */
    const char *severity; /* the highest of theirs, or NULL */
};

struct lifecycle {
    LIST(struct driver_branch) branches;
    LIST(struct advisory) advisories;
};

/* Adds a map's `branches` and `advisories`, but for those that are listed already. */
void lifecycle_read(const struct value *map, struct lifecycle *lifecycle);

/* The branch of a version, or NULL. */
const struct driver_branch *lifecycle_branch(const struct lifecycle *lifecycle,
                                             const char *version);

/*
 * Whether the version's branch gets no more releases in this month (YYYY-MM). One that was never
 * promised a lifetime ends once a later one is out.
 */
bool lifecycle_has_ended(const struct lifecycle *lifecycle, const char *version, const char *month);

/* "580" of "580.95.05". */
const char *branch_name(struct arena *arena, const char *version);

struct kernel_arch {
    const char *pattern;
    const struct arch *arch;
};

/* Kernels that no built-in recipe offers. */
struct foreign_kernels {
    const char *pattern;
    const char *what;   /* completes "it is a kernel of" */
    const char *advice; /* or NULL */
    bool unless_listed; /* it yields to --os, and to a release's own `kernels` patterns */
};

/* In each list, the first match counts. */
struct kernel_names {
    LIST(struct kernel_arch) architectures;
    LIST(struct foreign_kernels) others;
};

void kernel_names_read(const struct value *root, struct kernel_names *names);

/* A kind of GPU, or some PCI ids. */
struct gpu_recipe {
    const char *name;
    const char *id;           /* a model's PCI device id; NULL for a range */
    struct strings ranges;    /* of ids, as "1e00-1fff" */
    enum flavors modules;     /* set if only one flavor drives it */
    const char *since, *last; /* the first driver, and the last branch; each may be NULL */
    const struct arch *arch;  /* the only one that it comes with, or NULL */
    struct strings needs;     /* the components without which its usual board does not work */
    bool is_vgpu, avoids_gsp;
};

/* Instance types that match the pattern have this GPU; NULL if they have none of NVIDIA's. */
struct instance_recipe {
    const char *pattern, *gpu;
    const struct arch *arch;     /* NULL leaves it to the GPU */
    const struct strings *needs; /* likewise */
    bool is_vgpu, avoids_gsp;
};

struct driver_tree {
    const char *name;
    struct place place;
};

/* A tar that holds a runfile. */
struct driver_archive {
    struct place place, snapshot;
    const char *sha256;
    int64_t size;
};

struct driver_release {
    const char *version;
    const struct arch *arch;
    bool data_center;
    const char *edition; /* of a vGPU guest driver, such as "grid-aws"; else NULL */
    struct place place;  /* of such a driver, with {file} */
    const char *tree;    /* the one to try first, or NULL */
    const char *sha256;  /* NULL if none is published */
    int64_t size;
    LIST(struct driver_archive) archives;
};

DEFINE_LIST(driver_releases, struct driver_release);

/* Where a component's later releases are listed. */
struct component_listing {
    struct place place;      /* a text that has the names of the files */
    const char *file;        /* such a name, with {version}; NULL if there is no listing */
    struct strings versions; /* the ranges that may take the pinned one's place; empty for all */
};

/* A release of a component whose versions are not the driver's. */
struct component_release {
    const char *name, *version;
    struct strings drivers; /* the ranges that it is for; empty for all */
    struct place place;     /* with {version}, {arch}, {debian_arch} and {nvidia_arch} */

    /* One of these is set. */
    const struct value *hashes; /* a SHA-256 or a SHA-512 for each architecture */
    const char *checksums;      /* the path of a list, as sha256sum writes one */

    struct component_listing listing;
    const char *newest; /* a later version that a refresh has found, or NULL */
};

struct diagnosis {
    const char *id, *cause;
    const char *remedy;      /* may be NULL */
    const char *log_pattern; /* may be NULL */
    bool another_driver;     /* a later driver may not have this fault */

    bool refuses; /* when all that follows holds; an empty list always does */
    struct strings drivers, kernels, kernel_flavors;
    enum flavors modules;
    struct conditions conditions; /* on the kernel's headers */
    const char
        *since; /* the first mainline version in which those hold whatever its .config, or NULL */
};

struct recipes {
    LIST(struct mirror_recipe) mirrors;
    LIST(struct os_recipe) systems;
    size_t own_systems; /* how many of the first are from the user's directories */
    struct kernel_names kernel_names;
    LIST(struct driver_tree) trees;
    struct driver_releases drivers, guests;
    struct lifecycle lifecycle;
    const char *open_since, *open_leaves_out;
    const char *redist_mirror; /* of NVIDIA's redist archives, which have the components */
    LIST(struct component_release) components;
    struct place release_index; /* NVIDIA's list of data-center releases */
    struct {
        const char *mirror;
        long since; /* the first year that a refresh reads */
    } bulletins;
    LIST(struct gpu_recipe) gpus;
    LIST(struct instance_recipe) instances;
    struct fixes fixes;
    LIST(struct diagnosis) diagnoses;
};

/*
 * Reads every .yaml and .yml file below the directories, then the built-in recipes. Of two things
 * with one name, the first read is kept.
 */
int recipes_load(struct arena *arena, const struct strings *directories, struct recipes *ret);
/* Reads one file of any kind. */
int recipes_add(struct arena *arena, const char *name, const char *text, size_t size,
                struct recipes *recipes);

/* A model by its name or PCI device id, else the generation that has that id; or NULL. */
const struct gpu_recipe *gpu_find(const struct recipes *recipes, const char *name);

/* Whether the driver no longer supports the GPU, and whether it does not yet. */
bool gpu_is_dropped(const struct gpu_recipe *gpu, const char *driver);
bool gpu_is_too_new(const struct gpu_recipe *gpu, const char *driver);

/* "ID[:VERSION]" with the id that an alias stands for. NULL stays NULL. */
const char *recipes_canonical_os(struct arena *arena, const struct recipes *recipes,
                                 const char *os);

/* Replaces each {name} in the template: recipe_expand(arena, template, "arch", "x86_64", ...). */
#define recipe_expand(arena, template, ...) recipe_expand_pairs(arena, template, TEXTS(__VA_ARGS__))
const char *recipe_expand_pairs(struct arena *arena, const char *template,
                                const char *const *pairs);
