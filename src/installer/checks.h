/* What the installer checks before it changes anything. */
#pragma once

#include "installer/plan.h"

/*
 * Refuses a root of another system or architecture, or with another NVIDIA driver. Returns 1, or 0
 * for an extension that is staged for another version of the system.
 */
int plan_check(const struct sysroot *root, const struct plan *plan);

/* Refuses to leave the running or the default kernel without a driver. */
int plan_check_kernels(const struct sysroot *root, const struct store *store,
                       const struct plan *plan, const struct plan_options *options);

/* Refuses files that the disk has no room for. It follows plan_claim(). */
int plan_check_space(const struct sysroot *root, const struct plan *plan);

/* Refuses an artifact whose signer is not the installed driver's, if that has one. */
int plan_check_signer(const struct sysroot *root, const struct plan *plan, struct strings signers);

/*
 * Refuses a plan that would replace a file that is not ours. A link that enables or masks a unit,
 * and that the user has made already, is dropped from the plan and stays theirs. Unless it is an
 * extension, the artifact's own files get their paths in the store.
 */
int plan_claim(struct sysroot *root, const struct store *store, struct plan *plan);

/* A text file of the artifact; "" if it has none. */
const char *plan_text_file(struct arena *arena, const struct plan *plan, const char *path);

/*
 * Refuses a root whose newest or running kernel lacks a module that the driver cannot load without.
 * It warns of any other module that is missing, and adds that to the root's report.
 */
int plan_check_dependencies(struct sysroot *root, const struct plan *plan);
