/* What a format is given to pack with. */
#pragma once

#include "archive/writer.h"
#include "artifact/artifact.h"
#include "builtin/builtin.h"
#include "pack/packages.h"

/* What is packed, and what comes out beside it. */

struct pack_job {
    struct arena *arena;
    const char *name;         /* of the outputs, without a suffix */
    struct manifest manifest; /* with the lock and the kernels; packing fills in the rest */
    struct payload payload;
    const struct signer *signer; /* NULL for --no-sign */
    int threads;
    const struct cache *cache; /* for what several builds pack alike; may be NULL */
};

/* Text files that go beside an artifact, such as Helm values. */
struct sidecar {
    const char *suffix;
    const char *text; /* {sha256} in it becomes the artifact's; NULL makes a link to the artifact */
};

DEFINE_LIST(sidecars, struct sidecar);

/* A payload entry at its place; or, with neither source nor target, a directory. */
struct placed_entry {
    const char *path;
    struct payload_entry entry;
};

struct packing {
    struct arena *arena;
    const struct pack_job *job;
    const struct format *format;
    const struct lock *lock;
    struct manifest manifest;
    struct native_package package; /* of a format that makes packages */
    int root_fd;                   /* the payload's */
    LIST(struct placed_entry) entries;
};

/* Where an entry goes in an ordinary system with a merged /usr. */
const char *place_in_system(struct arena *arena, const struct lock *lock,
                            const struct payload_entry *entry);

/* The entry's name below its role's directory, from arguments like [ROLE_TOOL] = "bin". */
#define place_by_role(arena, entry, ...)                                                           \
    place_in_directories(arena, entry, (const char *const[ROLE_COUNT]){__VA_ARGS__})
const char *place_in_directories(struct arena *arena, const struct payload_entry *entry,
                                 const char *const *directories);

/* For add_files() and add_metadata(). */
int packing_add_file(struct packing *packing, enum role role, const char *path, const void *data,
                     size_t size);
int packing_add_text(struct packing *packing, const char *path, const char *text);

/* Adds a relative link, if there is an entry at or below `to`. Both are whole paths. */
void packing_add_link(struct packing *packing, const char *path, const char *to);

/* A built-in file of builder/formats/, with each {name} replaced: pairs of name and text. */
#define format_template(arena, name, ...) format_template_pairs(arena, name, TEXTS(__VA_ARGS__))
const char *format_template_pairs(struct arena *arena, const char *name, const char *const *pairs);

/* Tells the agent where things are. The entries must still be in the payload's order. */
const char *node_index_text(const struct packing *packing);

/* Adds ROOT + etc/ld.so.conf and its cache, for the libraries in ROOT + `directory`. */
int packing_add_loader_cache(struct packing *packing, const char *root, const char *directory);

/* Adds the entry to `files`, with its size and its hash. */
int packing_describe(const struct packing *packing, const struct placed_entry *placed,
                     struct manifest_files *files);

const char *packing_metadata_path(const struct packing *packing, const char *name);

/* Its entries, led by the manifest, so that a reader can stop early. */
struct packing packing_manifest_first(const struct packing *packing);

/* For write(). `ret_plain` gets the hash before compression, and may be NULL. */
int packing_write_tar(const struct packing *packing, const char *compression, int fd,
                      const char *name, struct hash *ret_plain);
int packing_write_entry(const struct packing *packing, const struct placed_entry *placed,
                        struct writer *writer);
int packing_write_tarball(const struct packing *packing, int fd, const char *name);
int packing_write_image(const struct packing *packing, int fd, const char *name);

/* For deploy(), of a tarball or a package. */
int deploy_by_unpacking(const struct artifact *artifact, int root_fd);

/* The word of protocol/offer.h; NULL for a package without a kernel. */
const char *package_offer(const struct packing *packing);
