/* What differs between distributions and drivers, as data. docs/recipes.md describes the files. */
#pragma once

#include "lock/lock.h"

struct mirror_recipe {
    const char *name, *url;
    const char *os_id;       /* of the recipe that defines it, or NULL */
    const char *credentials; /* the name of a variable that holds USER:PASSWORD, or NULL */
    struct strings host_apt; /* patterns that find the same archive in the host's apt sources */
};

/* A place on a mirror; the path may be a template. The mirror is NULL where there is none. */
struct place {
    const char *mirror, *path;
};

struct places {
    LIST(struct place) list;
};

/* An apt suite, an rpm repository, or a channel of disk images. */
struct suite_recipe {
    const char *name, *mirror;
    const char *path;             /* of a repository, or of a channel's image */
    struct strings architectures; /* empty for all of the OS's */
    struct strings components;
    bool optional;    /* a mirror may lack it */
    bool last_resort; /* its packages are used only where no other suite's will do */
    bool mirror_list; /* the path is that of a file which names the repository */
    struct place snapshot;
    struct places vaults;
    struct place feed; /* a channel's list of releases */
};

struct flavor_recipe {
    const char *name, *suffix;
    const char *package; /* a pattern for the headers' package (apt: its source), or NULL */
};

struct root_recipe {
    struct strings packages, omit;
    struct skeleton skeleton;
};

/* A time at which the snapshot service is known to have had some kernels. */
struct snapshot_hint {
    const char *kernels, *time;
};

struct os_release {
    const char *version, *codename;
    const char *also;  /* a pattern for further versions that this release stands for, or NULL */
    const char *since; /* YYYYMMDD: from when the snapshot service has it; or NULL */
    bool is_default;
    struct strings kernel_patterns, fingerprints;
    struct strings ships; /* kernel series */
    LIST(struct snapshot_hint) hints;
};

/* An apt repository with no suites: its InRelease, Packages and packages share one folder. */
struct flat_repository {
    struct place folder, key;
    struct strings fingerprints;
    struct strings packages;
};

/* What a node image is made of, as names of packages. */
struct image_recipe {
    struct strings releases; /* the versions that it holds for; empty if the OS has no images */
    struct root_recipe essential, tools;
    struct strings packages;
    struct flat_repository toolkit;
    struct place kubernetes; /* with {kubernetes} and {program} */
};

struct os_recipe {
    const char *id, *name, *kind;
    struct strings aliases;
    const char *format;     /* the default one, or NULL for tar */
    const char *notice;     /* to print at resolve, or NULL */
    const char *no_headers; /* for the kind "tree": what to tell a user who gives none */
    struct strings architectures;
    struct layout layout;
    struct strings keyrings;
    struct places keys; /* where to download keyrings */
    const char *keyring_package;
    bool signs_packages_only;
    LIST(struct suite_recipe) suites;
    struct {
        const char *headers_package, *build_dir, *source_dir, *abi_pattern;
        const char *release;       /* a template, where the package's name does not give it */
        const char *minor_pattern; /* finds the OS's minor version in a release, or NULL */
        struct strings image_packages;
        struct strings compiler; /* packages; empty if the headers depend on theirs */
        LIST(struct flavor_recipe) flavors;
    } kernel;
    struct {
        struct strings compiler; /* packages; empty if the OS cannot cross-compile */
        const char *host_tools;  /* a pattern for the headers' packages that must be the host's */
    } cross;
    struct root_recipe buildroot, guest;
    struct image_recipe image;
    struct strings extra_module_packages;
    struct strings runtime; /* packages; empty if this OS lends none */
    struct {
        struct strings packages, gcc, clang; /* beside the buildroot's; {major} is the compiler's */
    } tree_toolchain;
    LIST(struct os_release) releases;
};

/* A kind of GPU, or some PCI ids. */
struct gpu_recipe {
    const char *name;
    const char *id;           /* a model's PCI device id; NULL for a range */
    struct strings ranges;    /* of ids, as "1e00-1fff" */
    const char *modules;      /* "open" or "proprietary" if only those drive it, else NULL */
    const char *since, *last; /* the first driver, and the last branch; each may be NULL */
};

/* Instance types that match the pattern have this GPU; NULL if they have none of NVIDIA's. */
struct instance_recipe {
    const char *pattern, *gpu;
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
    const char *tree;   /* the one to try first, or NULL */
    const char *sha256; /* NULL if none is published */
    int64_t size;
    LIST(struct driver_archive) archives;
};

struct diagnosis {
    const char *id, *cause, *remedy;
    const char *log_pattern; /* may be NULL */
    bool refuses;            /* when all three lists hold; an empty one always does */
    struct strings drivers, kernels, kernel_flavors;
};

struct recipes {
    LIST(struct mirror_recipe) mirrors;
    LIST(struct os_recipe) systems;
    LIST(struct driver_tree) trees;
    LIST(struct driver_release) drivers;
    const char *open_since, *open_leaves_out;
    const char *redist_mirror;  /* of NVIDIA's redist archives, which have the fabric manager */
    struct place release_index; /* NVIDIA's list of data-center releases */
    LIST(struct gpu_recipe) gpus;
    LIST(struct instance_recipe) instances;
    struct fixes fixes;
    LIST(struct diagnosis) diagnoses;
};

/*
 * Reads every .yaml and .yml file below the folders, then the built-in recipes. Of two things with
 * one name, the first read is kept.
 */
int recipes_load(struct arena *arena, const struct strings *folders, struct recipes *ret);
/* Reads one file of any kind. */
int recipes_add(struct arena *arena, const char *name, const char *text, size_t size,
                struct recipes *recipes);

/* A copy with more packages. */
struct root_recipe root_recipe_with(struct arena *arena, const struct root_recipe *recipe,
                                    const struct strings *more);

/* "ID[:VERSION]" with the id that an alias stands for. NULL stays NULL. */
const char *recipes_canonical_os(struct arena *arena, const struct recipes *recipes,
                                 const char *os);

/* Replaces each {name} in the template: recipe_expand(arena, template, "arch", "x86_64", ...). */
#define recipe_expand(arena, template, ...)                                                        \
    recipe_expand_pairs(arena, template, (const char *const[]){__VA_ARGS__, NULL})
const char *recipe_expand_pairs(struct arena *arena, const char *template,
                                const char *const *pairs);
