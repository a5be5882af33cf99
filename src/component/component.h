/*
 * What rides with the driver: each is an entry of recipes/components.yaml. The stages know one
 * through this interface alone.
 */
#pragma once

#include "protocol/node_index.h"

struct cache;
struct fetcher;
struct lock;
struct payload;
struct recipes;

#define COMPONENTS_FILE "recipes/components.yaml"

/* For --with: whatever the boards of the --gpu options need. */
#define COMPONENTS_AUTO "auto"

/* The files whose paths start with `from`: in a package, or below an archive's top directory. */
struct component_files {
    const char *from;
    enum role role;
    const char *to; /* replaces `from` in their names in the payload */
};

struct component {
    const char *name;    /* for --with, and the role of its input in a lock */
    const char *title;   /* for messages */
    const char *label;   /* in the outputs' name */
    const char *redist;  /* its key in NVIDIA's index for a driver, or NULL */
    const char *cpe;     /* NVD's name of the product, or NULL */
    const char *package; /* how the name of the deb in its archive starts, or NULL */
    const char
        *edition; /* how those of the runfiles start that hold it; NULL if it has an archive */
    LIST(struct component_files) files;
    const char *program;
    struct strings also_runs; /* programs, and libraries that they open, less their versions */
    struct strings runtime;   /* packages that an image may need for it, beyond the recipe's */
    struct strings not_in;    /* formats */
    struct shipped_daemons daemons;
};

DEFINE_LIST(components, struct component);

const struct components *all_components(void) __attribute__((returns_nonnull));

/* NULL if there is none of that name. */
const struct component *component_find(const char *name);

/* Their names, with spaces between them. */
const char *component_choices(struct arena *arena);

bool component_fits(const struct component *component, const char *format);

/* Adds the archive for the lock's driver to the lock's inputs. */
int component_lock(struct arena *arena, const struct component *component,
                   const struct recipes *recipes, const struct fetcher *fetcher, struct lock *lock);

/* Unpacks each of the lock's below the payload's root, checks its version, and adds its files. */
int components_unpack(struct arena *arena, const struct cache *cache, const struct lock *lock,
                      struct payload *payload);
