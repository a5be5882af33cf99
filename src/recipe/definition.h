/* The files that users write: a node image's definition, and a matrix. docs/definitions.md has
 * both. */
#pragma once

#include "oci/registry.h"
#include "recipe/request.h"

/* A node image's definition. docs/definitions.md describes the file. */

#define KUBERNETES_PROGRAMS "kubeadm kubelet"
#define RELEASED_PROGRAMS "containerd crictl"

struct defined_file {
    const char *path;        /* relative to the image's root */
    const char *text, *from; /* one of them; the second is a path on this host */
    mode_t mode;
};

/* Programs that come as a .tar.gz, from their project's releases or from this host. */
struct defined_release {
    const char *name;
    const char *version, *path; /* one of them */
    const char *sha256;         /* or NULL */
};

/* A container image to preload. */
struct defined_image {
    const char *path;               /* of an archive on this host; or NULL, and then... */
    const char *name;               /* ...the whole reference */
    struct oci_reference reference; /* its `tag` may be a digest */
};

/* A finished tarball, to install in place of a build. */
struct defined_artifact {
    const char *path, *sha256;
};

struct definition {
    const char *path, *name;
    const struct value *options; /* of the driver's build */
    LIST(struct defined_artifact) artifacts;
    const char *base; /* a disk image on this host, or NULL */
    int64_t size;     /* of the disk; 0 for as small as will do */
    struct strings formats;
    LIST(struct defined_file) files; /* the units among them */
    struct strings enabled_units;

    /* Without a base. */
    struct strings packages, kernel_arguments;
    struct strings local_packages; /* paths */
    LIST(struct defined_release) releases;
    LIST(struct defined_image) images;
    bool container_toolkit, secure_boot;
    struct {
        const char *version, *directory; /* one of them */
        const struct value *hashes;      /* by program; it may lack any */
    } kubernetes;
};

int definition_read(struct arena *arena, const char *path, struct definition *ret);

/* A matrix file, expanded into its targets. docs/definitions.md describes it. */

struct matrix_target {
    const char *os, *kernel_flavor; /* either may be NULL */
    const char *kernel;             /* the set in words; NULL if it is empty */
    struct kernel_set kernels;
    const char *driver; /* a version, or the path of a runfile */
    const struct arch *arch;
    bool names_arch; /* else it is the host's, unless the kernel or a GPU says otherwise */
    const struct value *options; /* its system's, which go before the file's */
    const char *image;           /* the path of a node image's definition, which says all else */
};

struct matrix {
    const struct value *options;
    LIST(struct matrix_target) targets; /* those that can share a buildroot are neighbors */
};

/* The file alone decides the targets and their order, so every shard sees the same list. */
int matrix_read(struct arena *arena, const char *path, struct matrix *ret);

const char *matrix_target_name(struct arena *arena, const struct matrix_target *target);
