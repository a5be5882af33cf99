/* The sign and pack stages: a payload becomes an artifact. */
#pragma once

#include "pack/packing.h"

/* Refuses a key that the kernel could not check. Cheap, so it can come before the compile. */
int sign_check_key(const struct signer *signer, const struct kernel_record *kernel);

/* Adds the agent, its data and the units to the payload. */
int pack_add_node_files(struct pack_job *job);

/* Chooses xz for a kernel that decompresses nothing, as the agent and kmod then do it. */
void pack_choose_compression(struct pack_job *job);

/* Replaces each module in the payload with its signed and compressed form. */
int sign_modules(struct pack_job *job);

/* Hashes each file once for all formats. None may change afterward. */
int pack_hash_payload(struct pack_job *job);

/* Refuses a lock that one of its formats cannot serve, and looks for the packers. */
int pack_check(const struct lock *lock);

/* The manifest of one file of a format, before it lists anything. */
struct manifest pack_manifest(const struct pack_job *job, const struct format *format,
                              struct part part);

/* Writes one file of a format, with its own signed manifest. */
int pack_write(const struct pack_job *job, const struct format *format, struct part part, int fd,
               const char *name);

/*
 * Makes a verified artifact the job's payload, in the empty directory that the payload's root is.
 * Its modules lose their signatures, and each entry's name is its whole path.
 */
int pack_reopen(struct pack_job *job, const struct artifact *artifact);

/* pack_write() for such a payload. With the same key, it gives the same bytes. */
int pack_rewrite(const struct pack_job *job, int fd, const char *name);

struct sidecars pack_sidecars(const struct pack_job *job, const struct format *format);

/* What is said of an artifact to others: its SBOM and its provenance. */

/* The SBOM: all that was shipped, applied or built with, and how each relates to the artifact. */

/* A file that nvbuild has made: `driver` itself, or with an image's lock the disk that holds it. */
struct subject {
    const struct lock *lock;
    const struct artifact *driver;
    struct identity identity;
    const char *name, *sha256;
    struct artifacts more_drivers;    /* that a node image has beside `driver` */
    struct lock_inputs base_packages; /* installed in a node image's base */
};

/* An SPDX 2.3 document. */
json_t *sbom_make(struct arena *arena, const struct subject *subject);

/* What a document says of its subject's build. It has no build id if it says nothing. */
struct identity sbom_identity(struct arena *arena, const char *text);

/* The predicate. `builder` is a URI for the system that ran the build, or NULL. */
json_t *provenance_make(struct arena *arena, const struct subject *subject, const X509 *certificate,
                        const char *builder);

/* What it claims; NULL where it does not say. `provenance` may be NULL. */
X509 *provenance_certificate(json_t *provenance);
const char *provenance_driver(struct arena *arena, json_t *provenance);
