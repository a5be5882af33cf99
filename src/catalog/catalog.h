/* NVIDIA's releases: their support, the news of them, and why one fails to compile. */
#pragma once

#include "distro/index.h"
#include "document/json.h"

/* Whether NVIDIA still supports a driver, by the catalog and today's date. */

struct exposure {
    const struct advisory *advisory;
    const char *fixed_in; /* the release of the same branch */
};

struct support {
    const struct driver_branch *branch; /* NULL if the catalog does not have it */
    bool ended;
    LIST(struct exposure) exposures; /* oldest first */
};

struct support support_of(struct arena *arena, const struct recipes *recipes, const char *version);

/*
 * Warns of an ended branch and of advisories. If `required`, it fails for those, and for a branch
 * of which nothing is known.
 */
int support_check(struct arena *arena, const struct recipes *recipes, const char *version,
                  bool required);

/* Whether the catalog expects this version to have modules of this flavor. */
bool driver_has_modules(const struct recipes *recipes, const char *version, enum flavors flavor);

/* Says which of the lock's system, formats and driver branch nvbuild has met only as mocks. */
void support_note_mocks(struct arena *arena, const struct recipes *recipes,
                        const struct lock *lock);

const char *advisory_url(struct arena *arena, const struct advisory *advisory);

json_t *exposure_to_json(struct arena *arena, const struct exposure *exposure);

/* "ended", "until YYYY-MM", "no end date" or "unknown". */
const char *support_lifetime(struct arena *arena, const struct support *support);

/* This month in UTC, as YYYY-MM. */
const char *current_month(struct arena *arena);

/*
 * Adds NVIDIA's data-center releases and their branches to the catalog: from its index as it is
 * now, with `refresh`, or else as the last refresh left it in the cache, if there was one.
 */
int drivers_extend(const struct index_client *client, bool refresh, struct recipes *recipes);

/*
 * Sets `newest` of each component release that has a listing: from that as it is now, with
 * `refresh`, or else as the last refresh left it in the cache. One that cannot be read is a
 * warning.
 */
int listings_extend(const struct index_client *client, bool refresh, struct recipes *recipes);

/*
 * Adds the bulletins about the Linux driver to the catalog: as they are now, with `refresh`, or
 * else as the last refresh left them in the cache. If they cannot be read, that is a warning,
 * unless they are `required`.
 */
int bulletins_extend(const struct index_client *client, bool refresh, bool required,
                     struct recipes *recipes);

/* What the recipes' diagnoses say of a driver and a kernel, and which driver to take instead. */

/* What is known of a kernel. */
struct kernel_traits {
    const struct lock_kernel *kernel;
    bool is_read;           /* else its version has to stand in for its headers */
    struct strings changes; /* the ids of the diagnoses whose `when` holds in its headers */
};

DEFINE_LIST(kernels_traits, struct kernel_traits);

/* Reads the kernel's headers, which are unpacked below the root. */
int traits_read(struct arena *arena, const struct recipes *recipes, int root_fd,
                const struct lock_kernel *kernel, struct kernel_traits *ret);

/* Whether anything in a kernel's headers could speak against the lock's driver. */
bool diagnoses_need_headers(const struct recipes *recipes, const struct lock *lock);

/* The causes for which this driver, with the lock's modules, is known not to build. */
DEFINE_LIST(diagnoses, const struct diagnosis *);
struct diagnoses diagnoses_against(struct arena *arena, const struct recipes *recipes,
                                   const struct lock *lock, const char *driver,
                                   const struct kernel_traits *kernel);

/*
 * A sentence that names the newest release of each supported branch that has no advisory, serves
 * the lock's architecture, modules and GPUs, and that no diagnosis refuses for any of the kernels.
 * With `must_be_newer`, only releases after the lock's count. NULL if there is none.
 */
const char *diagnoses_advise_driver(struct arena *arena, const struct recipes *recipes,
                                    const struct lock *lock, const struct kernels_traits *kernels,
                                    bool must_be_newer);
