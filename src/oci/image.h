/* OCI images, and their layout as a directory or as a tar of that directory. */
#pragma once

#include "crypto/digest.h"
#include "document/json.h"
#include "document/value.h"

#define OCI_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define OCI_INDEX "application/vnd.oci.image.index.v1+json"
#define OCI_CONFIG "application/vnd.oci.image.config.v1+json"
#define OCI_LAYER "application/vnd.oci.image.layer.v1.tar+gzip"
#define OCI_TAG_ANNOTATION "org.opencontainers.image.ref.name"

struct oci_blob {
    const char *media_type;
    const char *digest; /* "sha256:HEX" */
    int64_t size;
    const char *text;  /* the content, or NULL for... */
    int fd;            /* ...that of this whole file */
    const char *title; /* the name to save it under, or NULL */
};

enum {
    OCI_LAYER_LIMIT = 4
};

struct oci_image {
    const struct arch *arch;
    struct strings tags;
    struct oci_blob manifest, config, layers[OCI_LAYER_LIMIT];
    size_t layer_count;
};

/* Closes the layers' descriptors. */
void oci_image_close(struct oci_image *image);

struct oci_blob oci_blob_of_text(struct arena *arena, const char *media_type, const char *text);
struct oci_blob oci_blob_of_json(struct arena *arena, const char *media_type, const json_t *value);

/* The descriptor stays the caller's. */
int oci_blob_of_file(struct arena *arena, const char *media_type, int fd, struct oci_blob *ret);
struct oci_blob oci_blob_of_hashed(struct arena *arena, const char *media_type, int fd,
                                   const char *sha256);

/* With a `platform` unless `arch` is NULL. */
json_t *oci_descriptor(const struct oci_blob *blob, const struct arch *arch);
struct oci_blob oci_descriptor_from_value(const struct value *element);

/* The configuration of an image. It takes over `runtime`, which is what a container executes. */
json_t *oci_config(const struct arch *arch, json_t *runtime, const struct strings *plain_sha256s);

/* The manifest that lists the image's config and layers. It takes over `annotations`. */
json_t *oci_manifest(const struct oci_image *image, json_t *annotations);

/* It takes over `descriptors`. */
json_t *oci_index(json_t *descriptors);

/* A layout as a tar: its index, which takes over `descriptors`, and then each blob. */
struct writer;
int oci_layout_start(struct arena *arena, struct writer *writer, json_t *descriptors, int fd,
                     const char *name);
int oci_layout_add(struct arena *arena, struct writer *writer, const struct oci_blob *blob);

int oci_layout_write(struct arena *arena, const struct oci_image *image, int fd, const char *name);

/* Whether a directory or a file is a layout. */
bool oci_layout_detect(int fd);

/*
 * Opens at most that many of the last layers, and checks each blob that it opens against its
 * digest. Even after a failure, the caller closes the image.
 */
int oci_layout_read(struct arena *arena, int fd, const char *name, size_t last_layers,
                    struct oci_image *ret);
