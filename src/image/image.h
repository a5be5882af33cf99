/* The image stage: from a lock, a definition and the driver's artifact to a bootable disk. */
#pragma once

#include "artifact/artifact.h"
#include "image/disk.h"
#include "installer/sysroot.h"
#include "recipe/definition.h"
#include "sandbox/sandbox.h"

/* Every image carries its lock here. */
#define IMAGE_LOCK_PATH METADATA_DIRECTORY "/image.lock.json"

struct image_job {
    struct arena *arena;
    const struct definition *definition;
    const struct lock *lock;
    const struct artifacts *drivers;
    const struct cache *cache;
    const struct work_directory *work;
    struct sandbox sandbox;      /* without a base */
    const struct signer *signer; /* for Secure Boot */
    bool force;                  /* as for an install into the base */
    bool rebuild;                /* the packages are installed anew */
    int log_fd;
    const char *log_path;
};

/* The work on a whole system that goes on beside the caller's. Zeroed, it has none. */
struct image_tasks {
    struct task providing, staging, tidying;
};

void image_tasks_cancel(struct image_tasks *tasks);

/*
 * Starts on all that needs no driver yet. The installed packages come from the cache, if an earlier
 * image had the same.
 */
int image_start(const struct image_job *job, struct image_tasks *tasks);

/* Makes a whole system after image_start(), and returns its raw disk's path. */
int image_assemble(const struct image_job *job, struct image_tasks *tasks, const char **ret_path);

/* Refuses a base that image_extend() could not serve. */
int image_check_base(const struct disk *base);

/* Puts the driver, files and units into the working copy of a base. */
int image_extend(const struct image_job *job, struct disk *base);

/* Refuses a key that cannot sign a kernel. `signer` is NULL for --no-sign. */
int image_check_signer(struct arena *arena, const struct signer *signer);

/* Installs each of the drivers. The report is the last one's. */
int image_install_drivers(const struct image_job *job, const char *root,
                          struct install_report *ret);

/* Writes the definition's files and the lock, below a root. */
int image_write_files(const struct image_job *job, int root_fd);

/* The hash of all that a definition puts on the disk, and that its lock does not have. */
int image_hash_definition(struct arena *arena, const struct definition *definition,
                          struct hash *ret);
