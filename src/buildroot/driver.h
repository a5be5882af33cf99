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

/* Whether the cache has the runfile, and a build would have to unpack it. It checks no content. */
bool driver_awaits_unpacking(const struct cache *cache, const struct lock *lock);

/* Puts them in the directory and returns 1, or returns 0 if the cache lacks one. */
int driver_recall(const struct cache *cache, const struct lock *lock, int root_fd);
