/* Reading a finished artifact of any format, or a directory that it was unpacked into. */
#pragma once

#include "archive/packages.h"
#include "artifact/manifest.h"
#include "artifact/module.h"
#include "cache/cache.h"
#include "disk/disk.h"
#include "oci/registry.h"

/* These hand their built-in version to the kernel module, which refuses any other. */
#define VERSIONED_LIBRARIES "libcuda.so.1 libnvidia-ml.so.1"

/* known_layers.c stores those that `verify` asks of a file that is no module. */
struct file_facts {
    struct hash sha256;
    int64_t size;
    bool is_elf, is_script;
    bool holds_version; /* of VERSIONED_LIBRARIES: it has the one that its name ends with */
    struct elf_facts elf;
};

struct artifact_entry {
    const char *path;
    mode_t mode; /* type and permissions; a hard link in an archive has no type */
    int64_t size;
    const char *target;
    off_t offset;             /* in the spool */
    struct file_facts *facts; /* zeroed until it has been examined */
};

/* Something in the container itself that nvbuild would not have written. */
struct artifact_flaw {
    const char *path, *text;
};

struct artifact {
    const char *name;
    enum container container;
    int file_fd; /* what was read: the file, its private copy, or a directory */
    int fd;      /* the spool: a nameless file that holds the content unpacked */
    LIST(struct artifact_entry) entries;
    LIST(struct artifact_flaw) flaws;
    struct manifest manifest;
    const char *metadata_directory;
    struct oci_image image;       /* of CONTAINER_OCI */
    struct strings layer_sha256s; /* of that image's layers, decompressed */
    struct hash control_sha256;   /* of a package */
    struct rpm_package rpm;       /* of CONTAINER_RPM */
    struct verity_seal verity;    /* its root hash is NULL without verity */
};

DEFINE_LIST(artifacts, struct artifact);

#define ARTIFACT_INIT ((struct artifact){.file_fd = -1, .fd = -1})

enum artifact_depth {
    ARTIFACT_METADATA, /* the manifest alone, with as little as possible read or checked */
    ARTIFACT_FACTS,    /* all files can be examined, and all but libraries mapped */
    ARTIFACT_CONTENT,  /* all, from a private copy: what is verified cannot change afterward */
};

/* An image whose digests or verity hashes do not hold is bad input. */
int artifact_open(struct arena *arena, const char *path, enum artifact_depth depth,
                  struct artifact *artifact);

/*
 * What a manifest in this directory lists, as it is now below `top_fd`, among other files. For a
 * directory of a store, `held` has the files that belong there; else it is NULL.
 */
int artifact_open_installed(struct arena *arena, int top_fd, const char *metadata_directory,
                            const struct manifest_files *held, const char *name,
                            struct artifact *artifact);

/* Whether it came from one file, which `file_fd` then is. */
bool artifact_is_file(const struct artifact *artifact);

/* For a file that has no name yet. `spool_fd` is an empty file, which this takes over. */
int artifact_open_file(struct arena *arena, int fd, const char *name, int spool_fd,
                       enum artifact_depth depth, struct artifact *artifact);

/* The same to ARTIFACT_FACTS, for a build's own output. `cache` may be NULL. */
int artifact_open_output(struct arena *arena, int fd, const char *name, int spool_fd,
                         const struct cache *cache, struct artifact *artifact);
void artifact_close(struct artifact *artifact);
#define autoartifact scoped(artifact_close)

const struct artifact_entry *artifact_find(const struct artifact *artifact, const char *path);

/* Returns 1 with a regular file's content, or 0 if the artifact has no such regular file. */
int artifact_map(const struct artifact *artifact, const char *path, struct mapping *ret);

/* artifact_map() of a file, by its name in the metadata directory. */
int artifact_map_metadata(const struct artifact *artifact, const char *name, struct mapping *ret);

/* Returns 1 with what is known of a regular file, or 0 if the artifact has no such regular file. */
int artifact_examine(struct arena *arena, const struct artifact *artifact, const char *path,
                     const struct file_facts **ret);

/* Returns a descriptor for a module's content, decompressed. */
int artifact_plain_module(const char *path, const struct mapping *stored);

/*
 * What reading an image's first layer found, kept in the cache under that layer's digest. It is the
 * same for every kernel, and reading it is most of verifying an image.
 */

/* Returns 1 with that layer's entries added, which can be examined and not mapped. */
int layer_recall(struct arena *arena, const struct cache *cache, struct artifact *artifact);

/* When it has been read to ARTIFACT_FACTS, and no other yet. */
int layer_remember(const struct cache *cache, const struct artifact *artifact);

/* Whether the target has Fedora's policy, or one that comes from it. */
bool selinux_is_usual(const struct lock *lock);

/* The label that this policy gives the path. `verify` holds stored extensions to it. */
const char *selinux_label(const char *path, mode_t mode);

/* How an artifact is known in a registry. */

/* The tags to push under when the user names none: one for each kernel, or one for all. */
struct strings artifact_tags(struct arena *arena, const struct manifest *manifest);

/* The same with the whole driver version, so that no later release takes them. */
struct strings artifact_version_tags(struct arena *arena, const struct manifest *manifest);

/* The tag that no other build shares; NULL for an artifact without a build id. */
const char *artifact_build_tag(struct arena *arena, const struct manifest *manifest);

/* What an image in a registry says of its build. */
const char *member_version(struct arena *arena, const struct tag_member *member);
struct identity member_identity(struct arena *arena, const struct tag_member *member);

/* For its OCI manifest. */
json_t *artifact_annotations(struct arena *arena, const struct manifest *manifest);

/* Stands for the `config` member of an image's configuration: what a runtime will execute. */
struct hash image_config_hash(const json_t *config);
