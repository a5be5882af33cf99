/* The runfile's content in a build's work directory. */
#pragma once

#include "archive/runfile.h"
#include "lock/lock.h"

#define DRIVER_MANIFEST ".manifest"

/* Unpacks the runfile into an empty directory, if it is the driver that the lock names. */
int driver_unpack(const struct cache *cache, const struct lock *lock, int root_fd);

/* Reads the .manifest of the unpacked runfile. */
int driver_read_manifest(struct arena *arena, const struct lock *lock, int root_fd,
                         struct runfile_manifest *ret);

/* Keeps these files of the unpacked runfile: those that the lock's profile packs. */
int driver_remember(const struct cache *cache, const struct lock *lock, int root_fd,
                    const struct strings *paths);

/*
 * Puts them in the directory, and returns 1 with a map from each path to its SHA-256; or returns 0
 * if the cache lacks one.
 */
int driver_recall(struct arena *arena, const struct cache *cache, const struct lock *lock,
                  int root_fd, const struct value **ret);

struct early_unpack {
    struct work_directory work;
    struct task task;
};

#define EARLY_UNPACK_INIT ((struct early_unpack){.work = WORK_DIRECTORY_INIT})

/* Does nothing unless a build of this lock would have to unpack the cached runfile. */
void early_unpack_start(struct arena *arena, struct early_unpack *early, const struct cache *cache,
                        const struct lock *lock);

/* False for NULL. */
bool early_unpack_is_running(const struct early_unpack *early);

/*
 * Waits, and returns 1 with the runfile's content in place of an empty directory. Returns 0 if it
 * failed; unpacking in the usual way then reports why.
 */
int early_unpack_take(struct early_unpack *early, int parent_fd, const char *directory);

void early_unpack_drop(struct early_unpack *early);
