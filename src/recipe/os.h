/* An operating system's recipe. */
#pragma once

#include "distro/distro.h"
#include "lock/lock.h"

/* The servers that recipes name, and places on them. */

struct mirror_recipe {
    const char *name, *url;
    const char *os_id;       /* of the recipe that defines it, or NULL */
    const char *credentials; /* the name of a variable that holds USER:PASSWORD, or NULL */
    struct strings host_apt; /* patterns that find the same archive in the host's apt sources */
    int connections;         /* how many it allows, if it limits its clients; else 0 */

    /* For a server that wants a client certificate: where hosts keep theirs, and its CA's. */
    struct strings certificates, authorities;
    const char *tls_advice; /* how to get them, or NULL */
};

/* A place on a mirror; the path may be a template. The mirror is NULL where there is none. */
struct place {
    const char *mirror, *path;
};

DEFINE_LIST(places, struct place);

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
    int64_t x86_64_level;
    struct strings buildroot_packages; /* beside the OS's */
    struct root_recipe guest;          /* what it adds to the OS's `packages` and `omit` */
};

/* An apt repository with no suites: its InRelease, Packages and packages share one directory. */
struct flat_repository {
    struct place directory, key;
    struct strings fingerprints;
    struct strings packages;
};

/* Where a project publishes its programs as a .tar.gz. */
struct program_source {
    const char *name;
    struct place place;   /* with {program_version} */
    const char *checksum; /* added to the path, for the file with its SHA-256 */
};

/* What a node image is made of, as names of packages. */
struct image_recipe {
    struct strings releases; /* the versions that it holds for; empty if the OS has no images */
    struct root_recipe essential, tools;
    struct strings packages;
    struct flat_repository toolkit;
    struct place kubernetes; /* with {kubernetes} and {program} */
    LIST(struct program_source) programs;
};

/* Versions of a disk-image system that nothing can be built for. */
struct os_exclusion {
    struct strings architectures, versions; /* empty for all; ranges */
    const char *reason;
};

struct os_recipe {
    const char *id, *name;
    const struct distro *distro;
    struct strings aliases;
    const struct format *format; /* the default one */
    bool mock_only;              /* nvbuild has never been tried on its real packages */
    const char *notice;          /* to print at resolve, or NULL */
    const char *no_headers;      /* for the kind "tree": what to tell a user who gives none */
    struct strings architectures;
    struct layout layout;
    struct quirks quirks;
    bool has_quirks;
    struct strings keyrings;
    struct places keys; /* where to download keyrings */
    const char *keyring_package;
    bool signs_packages_only;
    bool may_sign_packages_only; /* a repository whose index has no signature is then accepted */
    LIST(struct os_exclusion) exclusions;
    LIST(struct suite_recipe) suites;
    struct {
        const char *headers_package, *build_dir, *source_dir, *abi_pattern;
        const char *backports;     /* a pattern for the source packages of such kernels, or NULL */
        const char *release;       /* a template, where the package's name does not give it */
        const char *minor_pattern; /* finds the OS's minor version in a release, or NULL */
        struct strings image_packages;
        struct module_packages module_packages;
        struct strings compiler; /* packages; empty if the headers depend on theirs */
        LIST(struct flavor_recipe) flavors;
    } kernel;
    struct {
        struct strings compiler; /* packages; empty if the OS cannot cross-compile */
        const char *host_tools;  /* a pattern for the headers' packages that must be the host's */
        struct strings extra_module_packages;
    } cross;
    struct root_recipe buildroot, guest;
    struct mok_route mok;
    struct strings mok_packages;
    struct image_recipe image;
    struct strings extra_module_packages;
    struct strings runtime;           /* packages; empty if this OS lends none */
    struct strings component_runtime; /* more of them, for an image with a component */
    struct {
        struct strings packages, gcc, clang; /* beside the buildroot's; {major} is the compiler's */
    } tree_toolchain;
    LIST(struct os_release) releases;
};

/* Whether one of its releases is the one to take when nothing names another. */
bool os_is_default(const struct os_recipe *os);

/* A copy with more packages. */
struct root_recipe root_recipe_with(struct arena *arena, const struct root_recipe *recipe,
                                    const struct strings *more);
