/* --gpu: from models, PCI ids and instance types to what they need of a driver. */
#pragma once

#include "resolve/target.h"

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

/* Refuses a vGPU, unless the user brings a runfile, which may be the guest driver. */
int gpus_check_vgpu(const struct gpu_list *gpus, bool has_runfile);

/* The components that `asked` stands for. Warns of each that a GPU's board needs beyond those. */
int gpus_components(struct arena *arena, const struct gpu_list *gpus, const struct strings *asked,
                    struct strings *ret);

/* Fails if the driver is too old or too new for one of them. */
int gpus_check_driver(const struct gpu_list *gpus, const char *driver);
