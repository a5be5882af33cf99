/* What the installer checks before it changes anything. */
#pragma once

#include "installer/plan.h"

/*
 * Refuses a root of another system or architecture, or with another NVIDIA driver. Returns 1, or 0
 * for an extension that is staged for another version of the system.
 */
int plan_check(const struct sysroot *root, const struct plan *plan);

/* Refuses to leave the running or the next kernel without a driver. The store has the artifact. */
int plan_check_kernels(const struct sysroot *root, const struct situation *situation,
                       const struct plan *plan, const struct plan_options *options);

/* Refuses files that the disk has no room for. It follows plan_claim(). */
int plan_check_space(const struct sysroot *root, const struct plan *plan,
                     const struct import *import);

/*
 * Refuses an artifact that would replace a file that is not ours. A link that enables or masks a
 * unit, and that the user has made already, is dropped from the plan and stays theirs.
 */
int plan_claim(struct sysroot *root, const struct store *store, struct plan *plan);

/*
 * Refuses a root whose newest or running kernel lacks a module that the driver cannot load without.
 * It warns of any other module that is missing, and adds that to the root's report.
 */
int plan_check_dependencies(struct sysroot *root, const struct plan *plan);
