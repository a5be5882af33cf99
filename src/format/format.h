/*
 * The output formats. Each is a file of this directory, NAME.c, that defines NAME_format; the
 * Makefile lists them. The stages know a format through this interface alone.
 */
#pragma once

#include "base/base.h"

struct artifact;
struct hash;
struct indexer;
struct inspection;
struct lock;
struct native_package;
struct pack_job;
struct packing;
struct payload_entry;
struct planning;
struct sidecars;
struct writer_entry;

enum container {
    CONTAINER_DIRECTORY,
    CONTAINER_TAR,
    CONTAINER_SQUASHFS,
    CONTAINER_OCI,
    CONTAINER_DEB,
    CONTAINER_RPM,
};

struct format {
    const char *name, *suffix;
    enum container container;
    const char *media_type;         /* as a registry's layer; NULL if it cannot be pushed */
    const char *metadata_directory; /* each package has one of its own */

    /* Where an entry goes; NULL leaves it out. */
    const char *(*place)(struct arena *arena, const struct lock *lock,
                         const struct payload_entry *entry);

    /* Gets the entries sorted by path, with every parent directory. */
    int (*write)(const struct packing *packing, int fd, const char *name);

    /* All that follows is optional. */

    const char *root_prefix;    /* stands before each path of the node's root */
    const char *node_traits;    /* `trait` lines for the agent's index */
    const char *image_config;   /* the `config` member of an image's configuration, as JSON */
    bool needs_runtime;         /* it brings its own C library and shell */
    const char *unused_runtime; /* a prefix of the runtime's packages that it leaves out */
    bool allows_verity;
    bool lacks_kmod; /* its system loads only the modules that the kernel itself can read */
    bool mock_only;  /* the system that consumes it has never run it */

    /* For one that makes several packages: each one's file name, without the suffix. */
    const char *(*package_file)(struct arena *arena, const struct native_package *package);

    /* With that: the hash of a package's relations and scripts, for its manifest to vouch for. */
    int (*hash_control)(const struct packing *packing, struct hash *ret);

    /* With that too: what makes a repository of them. */
    const struct indexer *indexer;

    /* Adds what its consumer reads of an entry beside its mode, such as a label. */
    void (*add_attributes)(const struct lock *lock, struct writer_entry *entry);

    /* Refuses what it cannot pack, or cannot on this host. */
    int (*check)(const struct lock *lock);

    /* Adds its own files and links to the placed payload. `nvbuild sign` keeps them as they are. */
    int (*add_files)(struct packing *packing);

    /* Adds metadata that depends on the output's name. */
    int (*add_metadata)(struct packing *packing);

    const char *sidecar_suffixes; /* of the text files that the next one adds */
    void (*add_sidecars)(const struct pack_job *job, struct sidecars *sidecars);

    /* The tags that its consumer looks for. Without this, the tag is made of the build's name. */
    struct strings (*tags)(struct arena *arena, const struct lock *lock);

    /* If those name only the driver's branch: the same with its whole version. */
    struct strings (*version_tags)(struct arena *arena, const struct lock *lock);

    /* Adds a fault for each thing that its consumer would refuse. */
    void (*verify)(struct inspection *inspection);

    /* Lists what `install` puts into a root. Without this, it cannot be installed. */
    int (*plan_install)(struct planning *planning);

    /* Puts one that `install` does not take into a test's guest. With neither, it is not booted. */
    int (*deploy)(const struct artifact *artifact, int root_fd);
    const char *boot_refusal; /* the message in that case */
    bool needs_large_guest;
};

DEFINE_LIST(formats, const struct format *);

/* The first is the default, and NULL follows the last. */
extern const struct format *const all_formats[];

/* NULL if there is none of that name. */
const struct format *format_find(const char *name);

/* Those of all_formats, with spaces between them. */
const char *format_choices(struct arena *arena);

struct strings formats_names(struct arena *arena, const struct formats *formats);
void formats_add_once(struct arena *arena, struct formats *formats, const struct format *format);
