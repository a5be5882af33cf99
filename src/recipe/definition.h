/* A node image's definition. docs/definitions.md describes the file. */
#pragma once

#include "document/value.h"
#include "oci/reference.h"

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

struct definition {
    const char *path, *name;
    const struct value *options; /* of the driver's build */
    const char *base;            /* a disk image on this host, or NULL */
    int64_t size;                /* of the disk; 0 for as small as will do */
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
