/* The steps of the resolve stage: the driver, the GPUs and the kernels. */
#pragma once

#include "import/kernel_tree.h"
#include "resolve/target.h"

/* Whether --driver names a kind of branch: lts, production or latest. */
bool driver_is_alias(const char *wanted);

/* Whether --driver allows this version. An alias moves on, so it allows any branch of its kind. */
bool driver_matches(const struct recipes *recipes, const char *wanted, const char *version);

/*
 * An exact version if there is one, else the newest with that prefix. For a whole branch, that is
 * its newest data-center release. `wanted` may also be an alias. An error lists the nearest
 * versions.
 */
int driver_choose(struct arena *arena, const struct recipes *recipes, const char *wanted,
                  const struct arch *arch, const struct driver_release **ret);

/* The lock's input for a release; its hash is NULL if the catalog has none. */
struct lock_input driver_input(struct arena *arena, const struct recipes *recipes,
                               const struct driver_release *release);

/* Checks a local runfile and caches it. If the catalog knows it, so does the input. */
int driver_import(const struct resolver *resolver, const char *path, const struct arch *arch,
                  struct lock_input *ret);

/* For a release with no published hash: downloads the runfile, and sets its hash and size. */
int driver_learn_hash(const struct resolver *resolver, struct blob *blob);

/* --gpu: from models, PCI ids and instance types to what they need of a driver. */

DEFINE_LIST(gpu_list, struct gpu_recipe); /* each with its id */

int gpus_find(struct arena *arena, const struct recipes *recipes, const struct strings *wanted,
              struct gpu_list *ret);

/* The first of them that comes with only one architecture, or NULL. Fails if two disagree. */
int gpus_find_arch(const struct gpu_list *gpus, const struct gpu_recipe **ret);

/* Sorted, each once. */
struct strings gpus_ids(struct arena *arena, const struct gpu_list *gpus);

/*
 * Refuses a driver that cannot run one of them, and `*modules` if that does not serve them all.
 * Sets an unset `*modules` where they need something other than the default.
 */
int gpus_check(const struct gpu_list *gpus, const char *driver, enum flavors *modules);

/* Whether --driver could mean this runfile. It need not name the edition. */
bool driver_input_matches(struct arena *arena, const struct recipes *recipes, const char *wanted,
                          const struct lock_input *input);

/* Its version, and its edition if it has one. */
const char *release_name(struct arena *arena, const struct driver_release *release);

#define GUEST_ADVICE                                                                               \
    "Give your cloud's or NVIDIA's *-grid*.run to --runfile, or name Google's, as in --driver "    \
    "580-grid-gcp."

/* Refuses a vGPU, unless the driver is a guest driver. */
int gpus_check_vgpu(const struct gpu_list *gpus, bool is_guest);

/* The components that `asked` stands for. Warns of each that a GPU's board needs beyond those. */
int gpus_components(struct arena *arena, const struct gpu_list *gpus, const struct strings *asked,
                    struct strings *ret);

/* Fails if the driver is too old or too new for one of them. */
int gpus_check_driver(const struct gpu_list *gpus, const char *driver);

/* Also sets the lock's OS version, which a kernel may make more exact. */
int kernels_lock(const struct resolver *resolver, const struct request *request,
                 const struct target *target, struct lock *lock);

int kernels_lock_tree(const struct resolver *resolver, const struct request *request,
                      const struct target *target, const struct kernel_tree *tree,
                      struct lock *lock);

/* As resolve_kernel_set(), for a target that is chosen. */
int kernels_of_set(const struct resolver *resolver, const struct target *target,
                   const struct kernel_set *set, struct request *request);

/*
 * Refuses a lock whose driver is known not to build for one of its kernels, and says which driver
 * or kernel to take. With a patch in the lock, it only warns. `repos` has the kernels to advise,
 * and may be NULL.
 */
int forecast_check(const struct resolver *resolver, struct repos *repos, const struct lock *lock);
