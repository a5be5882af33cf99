/* What differs between distributions and drivers, as data. docs/recipes.md describes the files. */
#pragma once

#include "lock/lock.h"

struct mirror_recipe {
    const char *name, *url;
    const char *os_id;       /* of the recipe that defines it, or NULL */
    struct strings host_apt; /* patterns that find the same archive in the host's apt sources */
};

/* A place on a mirror; the path may be a template. The mirror is NULL where there is none. */
struct place {
    const char *mirror, *path;
};

struct suite_recipe {
    const char *name, *mirror;
    struct strings components;
    bool optional;    /* a mirror may lack it */
    bool last_resort; /* its packages are used only where no other suite's will do */
    struct place snapshot;
};

struct flavor_recipe {
    const char *name, *suffix;
};

struct root_recipe {
    struct strings packages, omit;
    struct skeleton skeleton;
};

struct os_release {
    const char *version, *codename;
    const char *also; /* a pattern for further versions that this release stands for, or NULL */
    bool is_default;
    struct strings kernel_patterns, fingerprints;
};

struct os_recipe {
    const char *id, *name, *kind;
    const char *format;     /* the default one, or NULL for tar */
    const char *no_headers; /* for the kind "tree": what to tell a user who gives none */
    struct strings architectures;
    struct layout layout;
    struct strings keyrings;
    const char *keyring_package;
    LIST(struct suite_recipe) suites;
    struct {
        const char *headers_package, *build_dir, *source_dir, *abi_pattern;
        struct strings image_packages;
        LIST(struct flavor_recipe) flavors;
    } kernel;
    struct root_recipe buildroot, guest;
    struct strings runtime; /* packages; empty if this OS lends none */
    struct {
        struct strings packages, gcc, clang; /* beside the buildroot's; {major} is the compiler's */
    } tree_toolchain;
    LIST(struct os_release) releases;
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
    const char *redist_mirror; /* of NVIDIA's redist archives, which have the fabric manager */
    struct fixes fixes;
    LIST(struct diagnosis) diagnoses;
};

/*
 * Reads every .yaml and .yml file below the folders, then the built-in recipes. Of two things with
 * one name, the first read is kept.
 */
int recipes_load(struct arena *arena, const struct strings *folders, struct recipes *ret);

/* Replaces each {name} in the template: recipe_expand(arena, template, "arch", "x86_64", ...). */
#define recipe_expand(arena, template, ...)                                                        \
    recipe_expand_pairs(arena, template, (const char *const[]){__VA_ARGS__, NULL})
const char *recipe_expand_pairs(struct arena *arena, const char *template,
                                const char *const *pairs);
