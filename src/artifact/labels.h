/* How an artifact is known in a registry. */
#pragma once

#include "artifact/manifest.h"
#include "oci/registry.h"

/* The tags to push under when the user names none: one for each kernel, or one for all. */
struct strings artifact_tags(struct arena *arena, const struct manifest *manifest);

/* The same with the whole driver version, so that no later release takes them. */
struct strings artifact_version_tags(struct arena *arena, const struct manifest *manifest);

/* The tag that no other build shares; NULL for an artifact without a build id. */
const char *artifact_build_tag(struct arena *arena, const struct manifest *manifest);

/* What an image in a registry says of its build. */
const char *member_version(struct arena *arena, const struct tag_member *member);
struct identity member_identity(struct arena *arena, const struct tag_member *member);

/* For its OCI manifest. */
json_t *artifact_annotations(struct arena *arena, const struct manifest *manifest);

/* Stands for the `config` member of an image's configuration: what a runtime will execute. */
struct hash image_config_hash(const json_t *config);
