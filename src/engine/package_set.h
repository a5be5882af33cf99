/* The packages that a node installs together, from any one of them. */
#pragma once

#include "artifact/artifact.h"

/* The metapackage beside `path` that has this package in its build; of several, the latest. */
int package_set_find_build(struct arena *arena, const char *path, const struct manifest *manifest,
                           const char **ret);

/* From a metapackage: the files of its build's parts, which must lie beside `path`. */
int package_set_find(struct arena *arena, const char *path, const struct manifest *manifest,
                     struct strings *ret);

/* Unpacks one into a scratch root, and does what its script would. */
int package_install(struct arena *arena, const struct artifact *package, const char *root);
